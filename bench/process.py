"""Runs a server and a client on a bed, each with a time limit."""

import contextlib
import itertools
import signal
import subprocess
import tempfile
import time

from bed import TOOL_ENVIRONMENT

STARTUP_SECONDS = 10
SLACK_SECONDS = 20
TIMED_OUT = 124  # the exit status of timeout(1)
CLEAN_STOPS = (0, -signal.SIGTERM, 128 + signal.SIGTERM)

_ports = itertools.cycle(range(20000, 30000))


class RunFailed(Exception):
    """A run gave no trustworthy figure; the message says why."""


def fresh_port():
    """A port that no recent run has left in TIME_WAIT."""
    return next(_ports)


def run_pair(bed, port, server_argv, client_argv, seconds, strict_server=False):
    """Returns the output of a client that should run for about `seconds`, started once the server has bound `port`.

    With `strict_server`, the run also fails unless the server stops cleanly.
    """
    with serving(bed, port, server_argv, seconds, strict_server), start_client(bed, client_argv, seconds) as client:
        return client.result()


@contextlib.contextmanager
def serving(bed, port, argv, seconds, strict=False):
    with _Process("server", bed.server, argv, STARTUP_SECONDS + _limit(seconds)) as server:
        _await_bound(bed.server, port, server)
        try:
            yield
        finally:
            if strict and server.stop() not in CLEAN_STOPS:
                raise server.failure()


def start_client(bed, argv, seconds):
    """A context manager whose `result` waits for the client's output."""
    return _Process("client", bed.client, argv, _limit(seconds))


def _limit(seconds):
    return 3 * seconds + SLACK_SECONDS


def _await_bound(host, port, server):
    deadline = time.monotonic() + STARTUP_SECONDS
    while not host.run("ss", "--no-header", "--listening", "--numeric", "--tcp", "--udp", f"sport = :{port}"):
        if server.status() is not None:
            raise server.failure()
        if time.monotonic() > deadline:
            raise RunFailed(f"server did not listen within {STARTUP_SECONDS} s")
        time.sleep(0.02)


class _Process:
    def __init__(self, role, host, argv, limit):
        self._role = role
        self._limit = limit
        # Files, since a pipe that nobody drains would stall a talkative program.
        self._stdout = tempfile.TemporaryFile("a+", errors="replace")
        self._stderr = tempfile.TemporaryFile("a+", errors="replace")
        # timeout(1) holds the limit even if this script is killed, and follows an ignored SIGTERM with SIGKILL.
        command = host.command("timeout", "--foreground", "--kill-after=10", limit, *argv)
        self._child = subprocess.Popen(command, env=TOOL_ENVIRONMENT, stdin=subprocess.DEVNULL,
                                       stdout=self._stdout, stderr=self._stderr)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self._stdout.close()
        self._stderr.close()

    def status(self):
        return self._child.poll()

    def wait(self):
        return self._child.wait()

    def stop(self):
        self._child.terminate()
        return self.wait()

    def result(self):
        if self.wait() != 0:
            raise self.failure()
        return self.output()

    def output(self):
        return _contents(self._stdout)

    def failure(self):
        if self.status() == TIMED_OUT:
            return RunFailed(f"{self._role} timed out after {self._limit:g} s")
        said = _contents(self._stderr) or self.output() or "no output"
        return RunFailed(f"{self._role} exited with status {self.status()}: {said}")


def _contents(file):
    file.seek(0)
    return file.read().strip()
