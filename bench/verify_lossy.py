#!/usr/bin/env python3
"""Runs each `uet perf` test with --verify over a link that drops 1% of packets, on each back end."""

import argparse
import contextlib
import ctypes
import errno
import sys
from pathlib import Path

from bed import LOSSY, BedUnavailable, open_bed, unwind_on_signals
from process import RunFailed
from rows import VERIFIED_SIZES
from runners.uet_perf import UetPerf

SECONDS = 0.5
SKIPPED = 77  # CTest's SKIP_RETURN_CODE
SYS_IO_URING_SETUP = 425


def kernel_allows_io_uring():
    # Asking the kernel rather than uet keeps a broken back end from passing as an absent one.
    ctypes.CDLL(None, use_errno=True).syscall(SYS_IO_URING_SETUP, 1, None)
    return ctypes.get_errno() not in (errno.ENOSYS, errno.EPERM, errno.EACCES)


def verify(bed, program, backend, test, size):
    try:
        sample = UetPerf(test, verify=True, backend=backend, program=program).run(bed, size, SECONDS)
    except RunFailed as failure:
        print(f"{backend} {test}: FAILED: {failure}", flush=True)
        return False
    print(f"{backend} {test}: no errors at {sample.ops_per_s:,.0f} op/s", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("uet", type=Path, help="path of the uet program")
    parser.add_argument("backends", nargs="*", default=["uring", "socket"], help="default: uring socket")
    arguments = parser.parse_args()
    backends = arguments.backends
    if "uring" in backends and not kernel_allows_io_uring():
        print("uring: skipped, as the kernel refuses io_uring")
        backends.remove("uring")
    if not backends:
        return SKIPPED
    unwind_on_signals()
    with contextlib.ExitStack() as cleanup:
        try:
            bed = cleanup.enter_context(open_bed(LOSSY))
        except BedUnavailable as reason:
            print(f"skipped: cannot set up the network namespaces: {reason}")
            return SKIPPED
        passed = [verify(bed, arguments.uet.resolve(), backend, test, size)
                  for backend in backends for test, size in VERIFIED_SIZES.items()]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
