"""Making a key and using it, as a user types it."""

import json
import stat
import unittest

from programs import Running, run, scratch_directory


class KeyTest(unittest.TestCase):
    def setUp(self):
        directory = scratch_directory(self)
        self.key, self.other = directory / "a key", directory / "other"
        for file in (self.key, self.other):
            self.assertEqual(run("uet", "keygen", file).returncode, 0)

    def assert_fails(self, phrase, *argv):
        done = run("uet", *argv)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn(phrase, done.stderr)

    def test_keygen_makes_a_private_file_and_replaces_none(self):
        content = self.key.read_text()
        self.assertRegex(content, r"\A[0-9a-f]{64}\n\Z")
        self.assertEqual(stat.S_IMODE(self.key.stat().st_mode), 0o600)
        self.assert_fails("File exists", "keygen", self.key)
        self.assertEqual(self.key.read_text(), content)

    def test_only_the_same_key_reaches_a_server(self):
        with Running("uet", "perf", "--listen", "127.0.0.1:0", "--key-file", self.key) as server:
            self.assert_fails("same key file", "ping", server.address, "-W", 30)
            self.assert_fails("same key file", "ping", server.address, "-W", 30, "--key-file", self.other)
            self.other.write_bytes(self.key.read_bytes().upper().replace(b"\n", b"\r\n"))
            done = run("uet", "perf", server.address, "--key-file", self.other, "--test", "bandwidth", "--size", "2MiB",
                       "--seconds", 0.05, "--verify", "--json")
            self.assertEqual(json.loads(done.stdout)["errors"], 0, done.stderr)

    def test_a_short_key_is_refused_by_name(self):
        self.other.write_text("abcd\n")
        self.assert_fails(f'"{self.other}": the key on line 1 is too short', "perf", "--listen", "127.0.0.1:0",
                          "--key-file", self.other)


if __name__ == "__main__":
    unittest.main()
