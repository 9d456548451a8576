"""Starts the built programs, found in the directory that UET_PROGRAMS names, and watches them."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

# Only a failing test waits this long, so it can be generous to a loaded machine.
PATIENCE_SECONDS = 30
BANNER = "listening on "


def command(program, *arguments):
    return [str(Path(os.environ["UET_PROGRAMS"]) / program), *map(str, arguments)]


def run(*argv):
    return subprocess.run(command(*argv), capture_output=True, text=True, timeout=PATIENCE_SECONDS)


def scratch_directory(test):
    """It is removed when the test ends."""
    directory = tempfile.TemporaryDirectory()
    test.addCleanup(directory.cleanup)
    return Path(directory.name)


@contextlib.contextmanager
def silent_socket():
    """Yields a socket that answers nothing, and its address."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        silent.settimeout(PATIENCE_SECONDS)
        yield silent, "{}:{}".format(*silent.getsockname())


def wait_until(what, condition, period=0.001):
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(period)
    return result


def wait_until_still(what, reading, seconds):
    """Waits for `reading` to stay the same for `seconds`."""
    def stays():
        before = reading()
        time.sleep(seconds)
        return reading() == before

    wait_until(what, stays)


class Running:
    """A program that has announced its address. Leaving the `with` block kills it."""

    def __init__(self, *argv, environment=None):
        self._name = " ".join(map(str, argv))
        # A file, since a full pipe would stall the program.
        self._output = tempfile.TemporaryFile("ab")
        self._lines = []
        self._bytes_read = 0
        self._child = subprocess.Popen(command(*argv), stdin=subprocess.DEVNULL, stdout=self._output,
                                       stderr=subprocess.STDOUT, env={**os.environ, **(environment or {})})
        try:
            banner = wait_until(f"`{self._name}` to start", self.lines)[0]
            if not banner.startswith(BANNER):
                raise AssertionError(f"`{self._name}` did not start: {banner}")
        except BaseException:
            self.__exit__()
            raise
        self.address = banner.removeprefix(BANNER)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.kill()
        self._child.wait()
        self._output.close()

    def lines(self, ended_with=-signal.SIGKILL):
        """All that it has printed. Fails if it has ended, unless by `kill` or with the given status."""
        status = self._child.poll()
        self._read_output()
        if status not in (None, ended_with):
            raise AssertionError(f"`{self._name}` ended with status {status}:\n" + "\n".join(self._lines[-40:]))
        return self._lines

    def await_end(self):
        """Returns its exit status, and the lines that it printed after its address."""
        self._child.wait(PATIENCE_SECONDS)
        self._read_output()
        return self._child.returncode, self._lines[1:]

    def _read_output(self):
        unread = os.fstat(self._output.fileno()).st_size - self._bytes_read
        text = os.pread(self._output.fileno(), unread, self._bytes_read)
        whole_lines = text[:text.rfind(b"\n") + 1]
        self._bytes_read += len(whole_lines)
        self._lines += whole_lines.decode(errors="replace").splitlines()

    def send_signal(self, number):
        self._child.send_signal(number)

    def kill(self):
        self.stop(signal.SIGKILL)

    def stop(self, number=signal.SIGTERM):
        """Returns its exit status."""
        self.send_signal(number)
        wait_until(f"`{self._name}` to end", lambda: self._child.poll() is not None)
        return self._child.returncode

    def peak_resident_bytes(self):
        return self._status_total("VmHWM", Path(f"/proc/{self._child.pid}/status")) << 10

    def cpu_use(self):
        """Context switches, which a timer adds to, and clock ticks, which spinning does."""
        process = Path(f"/proc/{self._child.pid}")
        switches = sum(self._status_total("ctxt_switches", status) for status in process.glob("task/*/status"))
        user_ticks, system_ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
        return switches, int(user_ticks) + int(system_ticks)

    @staticmethod
    def _status_total(key, status):
        return sum(map(int, re.findall(rf"{key}:\s*(\d+)", status.read_text())))
