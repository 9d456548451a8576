"""The ring all-reduce under Open MPI's launcher, on one host and on two network namespaces."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from programs import PATIENCE_SECONDS, command, run

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))
from bed import CLEAN, DEVICE, BedUnavailable, open_bed  # noqa: E402

# PMIx does not free all that it allocates.
ENVIRONMENT = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
ON_LOOPBACK = ("--mca", "oob_tcp_if_include", "lo")


def mpirun(ranks, *arguments, before=(), options=ON_LOOPBACK):
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    argv = [*before, "mpirun", *as_root, "--oversubscribe", "--bind-to", "none", "--timeout", str(2 * PATIENCE_SECONDS),
            "-n", str(ranks), *options, *command("ring_allreduce", *arguments)]
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=ENVIRONMENT)


class Ring(unittest.TestCase):
    def hosts_of(self, done, ranks, count):
        """Checks every rank's result, and gives their IP addresses."""
        self.assertEqual(done.returncode, 0, done.stderr)
        last = count * sum(range(1, ranks + 1))
        found = re.findall(rf"rank (\d+) of {ranks} at (\S+):\d+: {count} sums are right, the last is {last}\n", done.stdout)
        self.assertEqual(sorted(int(rank) for rank, _ in found), list(range(ranks)), done.stdout)
        return {host for _, host in found}

    def test_eight_ranks_on_one_host_stay_on_loopback(self):
        self.assertEqual(self.hosts_of(mpirun(8, 1_200_003), 8, 1_200_003), {"127.0.0.1"})

    def test_one_rank_and_fewer_values_than_ranks(self):
        self.hosts_of(mpirun(1, 5, "lo"), 1, 5)
        self.hosts_of(mpirun(3, 2, "127.0.0.0/8"), 3, 2)

    def test_without_a_launcher_it_says_what_to_do(self):
        done = run("ring_allreduce")
        self.assertEqual(done.returncode, 1)
        self.assertIn("srun --mpi=pmix", done.stderr)

    def test_wrong_network_is_named(self):
        for network, complaint in (("nosuch0", 'no address on the network "nosuch0"'), ("127.0.0.0/33", "not a subnet")):
            done = mpirun(1, 8, network)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(complaint, done.stderr)

    def test_eight_ranks_on_two_hosts_find_each_other(self):
        try:
            with open_bed(CLEAN) as bed, tempfile.TemporaryDirectory() as scratch:
                # In place of ssh. Open MPI tells hosts apart by their names.
                agent = Path(scratch) / "agent"
                agent.write_text(f'#!/bin/sh\nshift\nexec ip netns exec {bed.client.namespace} unshare --uts '
                                 'sh -c "hostname second; $*"\n')
                agent.chmod(0o700)
                options = ("--mca", "plm_rsh_agent", agent, "--mca", "oob_tcp_if_include", DEVICE,
                           "--host", f"{bed.server.address}:4,{bed.client.address}:4")
                done = mpirun(8, 100_000, before=("ip", "netns", "exec", bed.server.namespace), options=options)
        except BedUnavailable as reason:
            self.skipTest(str(reason))
        self.assertEqual(self.hosts_of(done, 8, 100_000), {bed.server.address, bed.client.address})


if __name__ == "__main__":
    unittest.main()
