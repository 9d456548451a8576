"""The key-value service, the replicated log and the file copy."""

import contextlib
import random
import re
import signal
import subprocess
import unittest

from programs import PATIENCE_SECONDS, Running, command, run, scratch_directory, silent_socket, wait_until
from terminal import AtTerminal

ANY_PORT = "127.0.0.1:0"


@contextlib.contextmanager
def started(*argv, stdout=subprocess.PIPE):
    with subprocess.Popen(command(*argv), stdin=subprocess.PIPE, stdout=stdout, stderr=subprocess.PIPE,
                          text=True) as child:
        try:
            yield child
        finally:
            child.kill()


class KeyValue(unittest.TestCase):
    def test_values_are_stored_replaced_and_read_back(self):
        with Running("kv_server", ANY_PORT) as server:
            for value, shown in (("x" * 100_000,) * 2, ("", ""), ("\x1b[2J", r"\x1b[2J")):
                self.assertEqual(run("kv_client", server.address, "put", "key", value).returncode, 0)
                self.assertEqual(run("kv_client", server.address, "get", "key").stdout, shown + "\n")
            missing = run("kv_client", server.address, "get", "other")
            self.assertEqual((missing.returncode, missing.stderr), (1, "kv_client: no such key\n"))

    def test_sigterm_under_load_loses_no_accepted_call(self):
        for _ in range(3):
            with Running("kv_server", ANY_PORT) as server, \
                    started("kv_client", server.address, "fill", 10**9) as client:
                wait_until("the load", lambda: run("kv_client", server.address, "get", "key1000").returncode == 0)
                server.send_signal(signal.SIGTERM)
                answered, complaint = client.communicate(timeout=PATIENCE_SECONDS)
                self.assertEqual(server.await_end(), (0, [answered.strip()]))
                self.assertIn("peer closed", complaint)


class ReplicatedLog(unittest.TestCase):
    def setUp(self):
        self.commits = scratch_directory(self) / "commits"
        self.stack = contextlib.ExitStack()
        self.addCleanup(self.stack.close)
        self.followers = [self.follower(ANY_PORT) for _ in range(2)]
        self.leader = self.stack.enter_context(
            started("replicated_log", "lead", *(each.address for each in self.followers),
                    stdout=self.stack.enter_context(self.commits.open("w"))))
        self.log = []

    def follower(self, address):
        return self.stack.enter_context(Running("replicated_log", "follow", address))

    def append(self, count):
        for number in range(len(self.log) + 1, len(self.log) + count + 1):
            self.log.append(f"{number} entry {number}")
            self.leader.stdin.write(f"entry {number}\n")
        self.leader.stdin.flush()

    def all_committed(self):
        return self.commits.read_text().endswith(f"committed {len(self.log)}\n")

    def await_log_at(self, follower):
        wait_until("a follower to hold the log", lambda: follower.lines()[1:] == self.log)

    def test_commits_carry_on_while_one_follower_is_stopped_and_it_catches_up(self):
        steady, stopped = self.followers
        self.append(100)
        self.await_log_at(stopped)
        stopped.send_signal(signal.SIGSTOP)
        self.append(1000)
        wait_until("the commits", self.all_committed)
        self.await_log_at(steady)
        self.assertEqual(len(stopped.lines()[1:]), 100)
        stopped.send_signal(signal.SIGCONT)
        self.await_log_at(stopped)
        self.leader.communicate(timeout=PATIENCE_SECONDS)
        self.assertEqual(self.leader.returncode, 0)
        self.assertEqual(steady.await_end(), (0, self.log))

    def test_nothing_commits_without_a_follower_and_a_restarted_one_is_refilled(self):
        self.append(10)
        for each in self.followers:
            self.await_log_at(each)
            each.kill()
        self.append(10)
        with self.assertRaises(subprocess.TimeoutExpired):
            self.leader.wait(0.2)
        self.assertFalse(self.all_committed())
        self.await_log_at(self.follower(self.followers[0].address))
        self.leader.communicate(timeout=PATIENCE_SECONDS)
        self.assertEqual(self.leader.returncode, 0)
        self.assertTrue(self.all_committed())


class FileCopy(unittest.TestCase):
    def setUp(self):
        directory = scratch_directory(self)
        self.source, self.copy = directory / "source", directory / "copy"

    def test_files_arrive_whole_with_matching_checksums(self):
        for content in (b"", b"123456789", random.Random(0).randbytes(20_000_001)):
            self.source.write_bytes(content)
            with Running("file_copy", "receive", ANY_PORT, self.copy) as receiver:
                sent = run("file_copy", "send", receiver.address, self.source)
                self.assertEqual((sent.returncode, sent.stderr), (0, ""))
                checksum = re.fullmatch(rf"copied {len(content)} bytes, CRC-64 (\w+)\n", sent.stdout)[1]
                self.assertEqual(receiver.await_end(), (0, [f"received {self.copy}, CRC-64 {checksum}"]))
            self.assertTrue(self.copy.read_bytes() == content)
            if content == b"123456789":
                self.assertEqual(checksum, "995dc9bbdf1939fa")  # The check value of CRC-64/XZ.

    def test_progress_shows_at_a_terminal(self):
        self.source.write_bytes(bytes(4 << 20))
        with Running("file_copy", "receive", ANY_PORT, self.copy) as receiver, \
                AtTerminal("file_copy", "send", receiver.address, self.source) as sender:
            sender.await_screen(r"\] 50%.*\[#{40}\] 100%")

    def test_a_copy_that_is_cut_short_never_gets_the_name(self):
        with self.source.open("wb") as sparse:
            sparse.truncate(1 << 30)
        with Running("file_copy", "receive", ANY_PORT, self.copy) as receiver, \
                started("file_copy", "send", receiver.address, self.source) as sender:
            wait_until("the first block", lambda: self.copy.with_suffix(".part").stat().st_size)
            self.source.write_bytes(b"")
            self.assertIn("cannot read all", sender.communicate(timeout=PATIENCE_SECONDS)[1])
            status, said = receiver.await_end()
        self.assertEqual(status, 1)
        self.assertIn("is incomplete", said[0])
        self.assertFalse(self.copy.exists())

    def test_missing_files_are_named(self):
        with silent_socket() as (_, address):
            for argv in (("send", address, self.source), ("receive", ANY_PORT, self.source / "below")):
                result = run("file_copy", *argv)
                self.assertEqual(result.returncode, 1)
                self.assertIn(str(self.source), result.stderr)


if __name__ == "__main__":
    unittest.main()
