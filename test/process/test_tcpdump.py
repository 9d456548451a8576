"""`uet dump` on what tcpdump records, GSO batches and all, in a network namespace of this test's own."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import unittest

from captures import contents, dump
from programs import PATIENCE_SECONDS, Running, run, scratch_directory, wait_until

SKIPPED = 77
INSIDE = "UET_IN_NAMESPACE"
MARKER = b"the end of the capture"


@contextlib.contextmanager
def tcpdump(path, *options):
    # It gives up root before it opens a file, so it is handed one.
    argv = ["tcpdump", "-n", "-U", "--immediate-mode", "-B", "65536", "-w", "-", *options, "udp"]
    with open(path, "wb") as file, subprocess.Popen(argv, stdout=file, stderr=subprocess.PIPE, text=True) as child:
        try:
            while "listening on" not in (line := child.stderr.readline()):
                assert line, "tcpdump did not start"
            yield
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as last:
                last.bind(("127.0.0.1", 9))
                last.sendto(MARKER, last.getsockname())
            wait_until("tcpdump to catch up", lambda: MARKER in path.read_bytes(), period=0.02)
        finally:
            child.send_signal(signal.SIGINT)
            child.wait(PATIENCE_SECONDS)


class RealCaptures(unittest.TestCase):
    def setUp(self):
        directory = scratch_directory(self)
        self.theirs, self.ours = directory / "tcpdump.pcap", directory / "own.pcap"

    def record(self, where, options, test, size, *flags):
        """The packets that the client sent, as tcpdump and as its own endpoint saw them."""
        with Running("uet", "perf", "--listen", where, *flags) as server, tcpdump(self.theirs, *options):
            done = run("uet", "perf", server.address, "--test", test, "--size", size, "--in-flight", 8, "--seconds", 0.001,
                       "--verify", "--capture", self.ours, *flags)
            self.assertEqual(done.returncode, 0, done.stderr)
        dumps = (dump(path, *({"--crc"} & set(flags))) for path in (self.theirs, self.ours))
        return [[each for each in packets if each["udp.dport"] == 4793] for packets in dumps]

    def test_batches_split_into_the_very_packets_that_were_sent(self):
        cooked = ("-i", "any", "-y", "LINUX_SLL")
        for case in (("127.0.0.1", ("-i", "lo"), "rate", 100), ("::1", ("-i", "any"), "bandwidth", 50_000),
                     ("127.0.0.1", cooked, "call", 3000, "--crc"), ("::1", ("-i", "lo"), "atomic", 8, "--crc"),
                     ("127.0.0.1", ("-i", "lo"), "read", 20_000), ("127.0.0.1", ("-i", "lo"), "write", 20_000),
                     ("127.0.0.1", ("-i", "lo"), "stream", 8)):
            with self.subTest(case):
                theirs, ours = self.record(*case)
                self.assertGreater(max(each["batch.count"] for each in theirs), 1)
                self.assertEqual([each["note"] for each in theirs if "note" in each], [])
                self.assertEqual(len(theirs), len(ours))
                self.assertTrue(contents(theirs) == contents(ours))

    def test_encrypted_batches_split_too(self):
        key = self.ours.with_name("key")
        run("uet", "keygen", key)
        if "back end unavailable" in run("uet", "ping", "127.0.0.1", "-W", 0.001, "--key-file", key).stderr:
            self.skipTest("this build has no encryption")
        theirs, ours = self.record("127.0.0.1", ("-i", "lo"), "bandwidth", 50_000, "--key-file", key)
        self.assertGreater(max(each["batch.count"] for each in theirs), 1)
        self.assertTrue(all("tss.counter" in each and "pds.type" not in each for each in theirs))
        self.assertTrue(contents(theirs) == contents(ours))

    def test_short_snapshot_still_shows_the_headers(self):
        theirs, ours = self.record("127.0.0.1", ("-i", "lo", "-s", "128"), "bandwidth", 50_000)
        shown = {each["pds.psn"] for each in theirs if "pds.psn" in each}
        self.assertTrue(shown)
        self.assertLessEqual(shown, {each.get("pds.psn") for each in ours})
        self.assertTrue(any("more of this batch not captured" in each.get("note", "") for each in theirs))

    def test_tcpdump_finds_the_checksums_of_our_own_capture_right(self):
        for where in ("127.0.0.1", "::1"):
            self.record(where, ("-i", "lo"), "latency", 33)
            with open(self.ours, "rb") as file:
                listing = subprocess.run(["tcpdump", "-nvvr", "-"], stdin=file, capture_output=True, text=True).stdout
            self.assertTrue(0 < listing.count("udp sum ok") == len(dump(self.ours)), listing)
            self.assertNotIn("bad cksum", listing)


def main():
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if INSIDE in os.environ:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        unittest.main()
    if not shutil.which("tcpdump") or subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode != 0:
        print("skipped: this needs tcpdump, and the right to make a network namespace")
        sys.exit(SKIPPED)
    os.execvpe("unshare", ["unshare", "--net", sys.executable, "-B", *sys.argv], {**os.environ, INSIDE: "1"})


if __name__ == "__main__":
    main()
