"""The uet command at a terminal: help, progress and Ctrl-C."""

import re
import shlex
import signal
import subprocess
import unittest

from programs import Running, command, run, silent_socket
from terminal import AtTerminal


class Help(unittest.TestCase):
    def test_version_is_one_line(self):
        self.assertRegex(run("uet", "--version").stdout, r"\Auet \d+\.\d+\.\d+\n\Z")

    def test_each_example_uses_only_options_that_its_command_has(self):
        helps = {name: run("uet", *name.split(), "--help").stdout for name in ("", "perf", "ping", "dump")}
        for name, text in helps.items():
            examples = re.findall(r"\buet (.*)", text.partition("Examples:")[2])
            self.assertTrue(examples, name)
            for verb, *words in map(shlex.split, examples):
                listed = re.findall(r"(?<![\w-])--?\w[\w-]*", helps[verb].partition("Examples:")[0])
                for option in (word for word in words if re.match(r"--?\w", word)):
                    self.assertIn(option, listed)

    def test_mistyped_command_is_named(self):
        done = run("uet", "pref")
        self.assertEqual(done.returncode, 2)
        self.assertIn("pref", done.stderr)

    def test_lost_output_is_a_failure(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run(command("uet", "info"), stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot write the output", done.stderr)


class CtrlC(unittest.TestCase):
    def test_perf_shows_progress_then_prints_what_it_measured(self):
        with Running("uet", "perf", "--listen", "127.0.0.1:0") as server:
            with AtTerminal("uet", "perf", server.address, "--size", "4KiB", "--seconds", 600) as client:
                client.await_screen(r"\r.*[\d.]+ s: \d+ ops/s")
                status, output = client.interrupt()
                client.await_screen(r"\r\x1b\[K\Z")
            self.assertEqual(status, 130)
            self.assertRegex(output, r"\Alatency of 4096 B .* 0 errors\n\Z")
            self.assertEqual(server.lines()[1:], [])
            self.assertEqual(server.stop(signal.SIGINT), 0)

    def test_ping_prints_its_summary(self):
        with Running("echo_server", "127.0.0.1:0") as server, \
                AtTerminal("uet", "ping", server.address, "-i", 600) as client:
            while "reply from" not in (line := client.read_line()):
                self.assertTrue(line)
            status, output = client.interrupt()
        self.assertEqual(status, 130)
        self.assertRegex(output, r"\A1 answered")

    def test_client_of_a_silent_server_ends_quietly(self):
        with silent_socket() as (silent, address), AtTerminal("uet", "ping", address, "-W", 600, "-v") as client:
            client.await_screen(r"info: open on (uring|socket)")
            silent.recv(1)
            self.assertEqual(client.interrupt(), (130, ""))


if __name__ == "__main__":
    unittest.main()
