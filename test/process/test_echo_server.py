"""What the echo server costs its host, under a client that never reads and with no client at all."""

import os
import unittest

from programs import Running, run, wait_until, wait_until_still

MIB = 1 << 20
# A peer's default budget is 32 MiB of unexpected messages and as much again of echoes. The rest is for the allocator.
MOST_GROWTH = 96 * MIB
# AddressSanitizer would otherwise hold on to 256 MiB of freed memory.
SMALL_QUARANTINE = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"}


class EchoServer(unittest.TestCase):
    def assert_serves(self, server):
        client = run("echo_client", server.address, "still", "here")
        self.assertEqual((client.returncode, client.stdout, client.stderr), (0, "still\nhere\n", ""))

    def assert_withstands_client_that_never_reads(self, size):
        with Running("echo_server", "127.0.0.1:0", environment=SMALL_QUARANTINE) as server:
            self.assert_serves(server)
            limit = server.peak_resident_bytes() + MOST_GROWTH
            with Running("traffic_peer", "flood", "auto", size, "127.0.0.1:0", server.address) as flood:
                def progress():
                    self.assertLess(server.peak_resident_bytes(), limit)
                    return len(flood.lines())

                wait_until("the flood to begin", lambda: progress() > 1)
                self.assert_serves(server)
                wait_until_still("the flood to be pushed back", progress, seconds=0.5)
                self.assert_serves(server)
                progress()

    def test_memory_is_bounded_and_others_are_served_under_a_flood_of_small_messages(self):
        self.assert_withstands_client_that_never_reads(64)

    def test_memory_is_bounded_and_others_are_served_under_a_flood_of_many_packet_messages(self):
        self.assert_withstands_client_that_never_reads(70_000)

    def test_memory_is_bounded_and_others_are_served_under_a_flood_of_rendezvous(self):
        self.assert_withstands_client_that_never_reads(3 * MIB)

    def test_uses_no_cpu_once_its_client_has_left(self):
        with Running("echo_server", "127.0.0.1:0") as server:
            self.assert_serves(server)
            # Longer than any of the library's periodic timers.
            wait_until_still("the server to rest", server.cpu_use, seconds=2.5)
            self.assert_serves(server)
            self.assertEqual(server.stop(), 0)


if __name__ == "__main__":
    unittest.main()
