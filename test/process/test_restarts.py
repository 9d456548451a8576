"""One side is killed and started again at the same address, while the other carries on with the same handle."""

import collections
import os
import random
import time
import unittest

from conversation import ConversationTest

RESTARTS = 10 if os.environ.get("UET_SANITIZE") else 100  # A sanitized program is slow to start.
BACKENDS = ("auto", "socket")


class Restarts(ConversationTest):
    def restart_repeatedly(self, victim, survivor):
        chance = random.Random(0)
        for _ in range(RESTARTS):
            mark = len(survivor.events())
            # Some lives end while they are still saying hello.
            kills = chance.choice((1, 1, 1, 2))
            for _ in range(kills):
                time.sleep(chance.uniform(0, 0.003))
                victim.kill()
                victim.start(chance.choice(BACKENDS))
            self.await_traffic()
            failures = survivor.failures(since=mark)
            for count in collections.Counter(failure.tag for failure in failures).values():
                self.assertLessEqual(count, kills, f"the send after a failed one failed too: {failures}")

        self.assertEqual(victim.failures(), [])
        self.assertNotEqual(survivor.failures(), [], "no kill interrupted a send")
        for failure in survivor.failures():
            self.assertIn("peer restarted", failure.cause)
            self.assertEqual("may have been delivered" in failure.cause, failure.kind == "doubtful")
        self.assert_acknowledged_messages_arrive(victim, survivor)
        self.assert_whole_and_at_most_once()

    def test_client_outlives_its_server_under_traffic(self):
        self.begin("steady")
        self.restart_repeatedly(self.server, self.client)

    def test_server_outlives_its_client_under_traffic(self):
        self.begin("steady", backend="socket")
        self.restart_repeatedly(self.client, self.server)

    def test_client_outlives_its_server_while_pdcs_close_and_reopen(self):
        self.begin("reopening", backend="socket")
        self.restart_repeatedly(self.server, self.client)
        self.assertNotEqual(self.client.ids("idled"), [])

    def test_server_outlives_its_client_while_pdcs_close_and_reopen(self):
        self.begin("reopening")
        self.restart_repeatedly(self.client, self.server)
        self.assertNotEqual(self.server.ids("idled"), [])


if __name__ == "__main__":
    unittest.main()
