"""Installs the package, then builds and runs an outside project against it.

Usage: python3 test_package.py CMAKE BUILD_DIRECTORY [arguments for configuring the outside project]
"""

import errno
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

OUTSIDE_PROJECT = Path(__file__).resolve().parent / "outside"
APP_ADDRESS = ("127.0.0.1", 4793)
SKIPPED = 77


def run(*argv, seconds=400):
    subprocess.run(argv, check=True, timeout=seconds)


def app_address_is_taken():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as trial:
        try:
            trial.bind(APP_ADDRESS)
        except OSError as error:
            return error.errno == errno.EADDRINUSE
    return False


def main(cmake, our_build, *configure_arguments):
    with tempfile.TemporaryDirectory(prefix="uet package ") as scratch:
        staging, prefix, build = (Path(scratch) / name for name in ("staging", "prefix", "build"))
        run(cmake, "--install", our_build, "--prefix", staging)
        staging.rename(prefix)  # Packagers install in one place for use in another.
        run(prefix / "bin" / "uet", "--version", seconds=30)
        run(cmake, "-S", OUTSIDE_PROJECT, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", *configure_arguments)
        run(cmake, "--build", build)
        if app_address_is_taken():
            print("skipped: the program was built but not run, as another holds {}:{}".format(*APP_ADDRESS))
            return SKIPPED
        run(build / "app", seconds=30)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
