"""Runs a built program as if a person were watching it."""

import os
import pty
import re
import select
import signal
import subprocess

from programs import PATIENCE_SECONDS, command


class AtTerminal:
    """A command whose stderr is a terminal. Leaving the `with` block kills it."""

    def __init__(self, *argv):
        self._screen, terminal = pty.openpty()
        self._child = subprocess.Popen(command(*argv), stdout=subprocess.PIPE, stderr=terminal, text=True)
        os.close(terminal)
        self.shown = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.kill()
        self._child.communicate()
        os.close(self._screen)

    def await_screen(self, pattern):
        while not re.search(pattern, self.shown):
            if not select.select([self._screen], [], [], PATIENCE_SECONDS)[0]:
                raise AssertionError(f"the screen never matched {pattern}: {self.shown!r}")
            self.shown += os.read(self._screen, 4096).decode()

    def read_line(self):
        return self._child.stdout.readline()

    def interrupt(self):
        """Returns its exit status and the rest of its stdout."""
        self._child.send_signal(signal.SIGINT)
        return self._child.wait(PATIENCE_SECONDS), self._child.stdout.read()
