"""The server with an endpoint on each core."""

import concurrent.futures
import re
import unittest

from programs import BANNER, Running, run, wait_until


class Multicore(unittest.TestCase):
    def test_each_core_echoes_its_own_clients_and_reports_them(self):
        with Running("multicore_server", "127.0.0.1:0", 3) as server:
            wait_until("3 banners", lambda: len(server.lines()) >= 3)
            addresses = [line.removeprefix(BANNER) for line in server.lines()]
            texts = [[f"{core}.{i}" for i in range(10 * (core + 1))] for core in range(3)]
            with concurrent.futures.ThreadPoolExecutor(3) as pool:
                clients = list(pool.map(lambda address, sent: run("echo_client", address, *sent), addresses, texts))
            self.assertEqual([each.stdout.split() for each in clients], texts)
            self.assertEqual(server.stop(), 0)
            echoed = re.findall(r'uet_messages_sent_total\{core="(\d)"\} (\d+)', "\n".join(server.lines(ended_with=0)))
        self.assertEqual(echoed, [("0", "10"), ("1", "20"), ("2", "30")])

    def test_ports_must_not_run_out(self):
        done = run("multicore_server", "127.0.0.1:65535", 2)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("not enough ports", done.stderr)


if __name__ == "__main__":
    unittest.main()
