"""A process that is stopped for two seconds, as by a debugger, is not taken for dead."""

import signal
import time
import unittest

from conversation import ConversationTest


class Pauses(ConversationTest):
    def assert_pausing_either_side_fails_nothing(self):
        for paused in (self.server, self.client):
            paused.process.send_signal(signal.SIGSTOP)
            time.sleep(2)
            paused.process.send_signal(signal.SIGCONT)
            self.await_traffic()
            self.await_traffic()  # The first may have seen only what was under way before the pause.
        self.assertEqual(self.server.failures() + self.client.failures(), [])
        self.assert_acknowledged_messages_arrive(self.server, self.client)
        self.assert_acknowledged_messages_arrive(self.client, self.server)
        self.assert_whole_and_at_most_once()

    def test_pause_under_traffic_fails_nothing(self):
        self.begin("steady")
        self.assert_pausing_either_side_fails_nothing()

    def test_pause_far_longer_than_the_idle_timeout_fails_nothing(self):
        self.begin("reopening", backend="socket")
        self.assert_pausing_either_side_fails_nothing()


if __name__ == "__main__":
    unittest.main()
