"""The commands as a user types them: what they print, and how they fail."""

import concurrent.futures
import json
import re
import unittest

from programs import Running, run, silent_socket

BRIEFLY = ("--seconds", 0.05)

# None of these is a well-formed host name, so none is looked up.
MISTYPED_ADDRESSES = {
    "": "it is empty",
    "127.0.0.1:99999": "the port must be a number",
    "127.0.0.1:http": "the port must be a number",
    "127.0.0.256:PORT": "four numbers from 0 to 255",
    "PORT": "for a port alone",
    "[::1:PORT": "the ']' is missing",
    "udp://127.0.0.1:PORT": "no scheme",
    "127.0.0.1,PORT": "a host name has only",
}


def clients_of(address):
    return [("echo_client", address, "hello"), ("uet", "perf", address), ("uet", "ping", address)]


def servers_on(address):
    return [("echo_server", address), ("uet", "perf", "--listen", address)]


def available_backends():
    return re.findall(r"^(\w+) +available", run("uet", "info").stdout, re.MULTILINE)


class CommandTest(unittest.TestCase):
    def output_of(self, *argv):
        done = run(*argv)
        self.assertEqual((done.returncode, done.stderr), (0, ""), argv)
        return done.stdout

    def assert_all_fail(self, commands, *phrases, status=1):
        """They run side by side, since some take seconds to give up."""
        with concurrent.futures.ThreadPoolExecutor(len(commands)) as pool:
            results = list(pool.map(lambda argv: run(*argv), commands))
        for argv, done in zip(commands, results):
            with self.subTest(command=argv):
                self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
                self.assertNotIn("Sanitizer", done.stderr)  # It exits with 1 too.
                for phrase in phrases:
                    self.assertIn(phrase, done.stderr)


class Success(CommandTest):
    def test_echo_client_prints_each_reply_on_a_line(self):
        texts = ["hello", "", "two words", "x" * 100_000]
        with Running("echo_server", "127.0.0.1:0") as server:
            for address in (server.address, server.address.replace("127.0.0.1", "localhost")):
                self.assertEqual(self.output_of("echo_client", address, *texts).splitlines(), texts)
            self.assertEqual(server.stop(), 0)

    def test_perf_verifies_every_test_on_every_backend_and_reports_in_json(self):
        runs = (("latency", 0), ("latency", 64), ("latency", 2 << 20), ("rate", 64), ("bandwidth", 100_001),
                ("bandwidth", 2 << 20), ("stream", 0), ("stream", 100_001), ("call", 64), ("call", 2 << 20),
                ("write", 100_001), ("read", 100_001), ("atomic", 8))
        for backend in available_backends():
            with Running("uet", "perf", "--listen", "127.0.0.1:0", "--backend", backend) as server:
                for test, size in runs:
                    with self.subTest(backend=backend, test=test, size=size):
                        result = json.loads(self.output_of("uet", "perf", server.address, "--test", test, "--size", size,
                                                           "--backend", backend, "--verify", "--json", *BRIEFLY))
                        self.assertEqual((result["errors"], result["backend"]), (0, backend))
                        self.assertGreater(result["ops_per_s"], 0)
                        self.assertAlmostEqual(result["bytes_per_s"], result["ops_per_s"] * size, delta=size / 10)
                        self.assertTrue(0 < result["p50_us"] <= result["p99_us"], result)
                self.assertEqual(server.lines()[1:], [])
                self.assertEqual(server.stop(), 0)

    def test_perf_prints_one_line_for_people(self):
        with Running("uet", "perf", "--listen", "127.0.0.1:0") as server:
            self.assertRegex(self.output_of("uet", "perf", server.address, "--size", "4k", *BRIEFLY),
                             r"\Alatency of 4096 B .* ops/s.* 0 errors\n\Z")

    def test_ping_shows_the_version_and_each_round_trip(self):
        with Running("echo_server", "127.0.0.1:0") as server:
            output = self.output_of("uet", "ping", server.address, "-c", 3, "-i", 0, "-W", 20)
        heading, path, *replies, summary = output.splitlines()
        self.assertRegex(summary, r"^3 answered; round trip [\d.]+ us at least")
        self.assertRegex(path, r"^data goes over UDP: .+")
        self.assertRegex(heading, rf"{server.address}: protocol version [1-9]")
        self.assertEqual(len(replies), 3)
        for reply in replies:
            self.assertRegex(reply, r"round trip [\d.]+ us")

    def test_info_gives_each_backend_or_why_it_is_unavailable(self):
        output = self.output_of("uet", "info")
        self.assertRegex(output, r"(?m)^socket +available")
        self.assertRegex(output, r"(?m)^uring +(available|back end unavailable: .+)")
        self.assertIn(re.search(r"uses (\w+)", output)[1], available_backends())

    def test_matching_job_and_crc_are_accepted(self):
        settings = ("--job", 7, "--crc")
        with Running("uet", "perf", "--listen", "127.0.0.1:0", *settings) as server:
            self.output_of("uet", "perf", server.address, "--size", "100k", "--verify", *BRIEFLY, *settings)


class Failure(CommandTest):
    def test_mistyped_address_is_quoted_with_its_mistake(self):
        with silent_socket() as (silent, _):
            for pair in MISTYPED_ADDRESSES.items():
                address, mistake = (each.replace("PORT", str(silent.getsockname()[1])) for each in pair)
                commands = clients_of(address) + servers_on(address)
                self.assert_all_fail(commands, "invalid address", f'"{address}"', mistake)

    def test_port_zero_is_no_destination(self):
        self.assert_all_fail(clients_of("127.0.0.1:0"), "port cannot be 0")

    def test_address_of_another_host_cannot_be_bound(self):
        self.assert_all_fail(servers_on("192.0.2.1:4793"), "cannot bind 192.0.2.1:4793", "address of this host")

    def test_port_of_a_running_server_cannot_be_bound(self):
        with Running("echo_server", "127.0.0.1:0") as server:
            self.assert_all_fail(servers_on(server.address), f"cannot bind {server.address}", "in use")

    def test_server_that_never_answers_is_named(self):
        with silent_socket() as (_, address):
            self.assert_all_fail(clients_of(address), "timed out", "no answer from", address)

    def test_job_mismatch_names_both_jobs(self):
        with Running("uet", "perf", "--listen", "127.0.0.1:0", "--job", 7) as server:
            self.assert_all_fail(clients_of(server.address), "job mismatch", "we have job 0", "has job 7")

    def test_crc_at_the_server_alone_names_both_settings(self):
        with Running("uet", "perf", "--listen", "127.0.0.1:0", "--crc") as server:
            self.assert_all_fail(clients_of(server.address), "protection mismatch", "we have protection none",
                                 "has protection CRC")

    def test_crc_at_the_client_alone_names_both_settings(self):
        with Running("echo_server", "127.0.0.1:0") as server:
            self.assert_all_fail([("uet", name, server.address, "--crc") for name in ("perf", "ping")],
                                 "protection mismatch", "we have protection CRC", "has protection none")

    def test_bad_option_is_named(self):
        with silent_socket() as (_, address):
            for option, value in (("--test", "speed"), ("--size", "4GiB"), ("--size", "-1"), ("--seconds", "0"),
                                  ("--seconds", "nan"), ("--backend", "tcp"), ("--job", "many")):
                self.assert_all_fail([("uet", "perf", address, option, value)], option, status=2)

    def test_missing_arguments_are_asked_for(self):
        self.assert_all_fail([("echo_server",), ("echo_client",)], "usage:", status=2)
        self.assert_all_fail([("uet",), ("uet", "perf"), ("uet", "ping")], "required", status=2)


if __name__ == "__main__":
    unittest.main()
