"""Runs the echo server under test."""

import contextlib
import re
import select
import signal
import subprocess

PATIENCE_SECONDS = 5


@contextlib.contextmanager
def running_echo_server(program):
    """Yields the server's address. A crash, or a sanitizer's report, fails the run when the server is stopped."""
    with subprocess.Popen([program, "127.0.0.1:0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield _announced_address(process)
        finally:
            _stop(process)
    if process.returncode not in (0, -signal.SIGTERM):
        raise AssertionError(f"the echo server ended with status {process.returncode}")


def _announced_address(process):
    has_spoken = select.select([process.stdout], [], [], PATIENCE_SECONDS)[0]
    line = process.stdout.readline() if has_spoken else ""
    match = re.fullmatch(r"listening on (127\.0\.0\.1):(\d+)\n", line)
    if not match:
        raise AssertionError(f"the echo server announced no loopback address: {line!r}")
    return match[1], int(match[2])


def _stop(process):
    process.terminate()
    try:
        process.wait(PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
