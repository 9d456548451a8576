"""Test beds: two network namespaces joined by a veth pair, with a core for each."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass

DEVICE = "wire0"
COMMAND_TIMEOUT = 20
LINK_TIMEOUT = 10
# Minimal PATHs lack the sbin directories, where Debian keeps nft and ethtool.
TOOL_ENVIRONMENT = {**os.environ, "PATH": os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"}


class BedUnavailable(Exception):
    """This machine or user cannot make the bed."""


@dataclass(frozen=True)
class Link:
    mtu: int
    drops_per_thousand: int = 0
    ipv6: bool = False
    one_core: bool = False


CLEAN = Link(mtu=9000)
LOSSY = Link(mtu=9000, drops_per_thousand=10)
MTU_1500 = Link(mtu=1500)


@dataclass(frozen=True)
class Host:
    namespace: str
    address: str
    core: int

    def at(self, port):
        return f"[{self.address}]:{port}" if ":" in self.address else f"{self.address}:{port}"

    def command(self, *argv):
        """The command line that runs `argv` on this host. Each wrapper execs, so the pid is the program's."""
        return ["ip", "netns", "exec", self.namespace, "taskset", "-c", str(self.core), *map(str, argv)]

    def run(self, *argv):
        return _run(*self.command(*argv))


@dataclass(frozen=True)
class Bed:
    server: Host
    client: Host


@contextlib.contextmanager
def open_bed(link):
    """Yields a `Bed` whose link is up, and removes it afterwards."""
    # These ranges are reserved for benchmarks, and the namespaces have no route out.
    subnet, prefix = ("2001:2::", 64) if link.ipv6 else ("198.18.0.", 24)
    with open_hosts(f"{subnet}1", f"{subnet}2", one_core=link.one_core) as (server, client):
        join(server, client, DEVICE, link.mtu)
        for host in (server, client):
            host.run("ip", "address", "add", f"{host.address}/{prefix}", "dev", DEVICE, *["nodad"] * link.ipv6)
            if link.drops_per_thousand:
                _make_lossy(host, link)
        yield Bed(server, client)


@contextlib.contextmanager
def open_hosts(*addresses, one_core=False):
    """Yields a `Host` in a namespace of its own for each address. They take the cores in turn."""
    prefix = f"uet-{uuid.uuid4().hex[:12]}"
    cores = sorted(os.sched_getaffinity(0))[:1 if one_core else None]
    hosts = [Host(f"{prefix}-{i}", address, cores[i % len(cores)]) for i, address in enumerate(addresses)]
    with contextlib.ExitStack() as cleanup:
        for host in hosts:
            _run("ip", "netns", "add", host.namespace)
            cleanup.callback(_run, "ip", "netns", "delete", host.namespace)
            host.run("ip", "link", "set", "lo", "up")
        yield hosts


def join(one, other, device, mtu):
    """Joins two hosts by a veth pair, named `device` at both ends, and waits until it is up."""
    one.run("ip", "link", "add", device, "type", "veth", "peer", "name", device, "netns", other.namespace)
    for host in (one, other):
        host.run("ip", "link", "set", device, "mtu", mtu, "up")
    for host in (one, other):
        _await_link(host, device)


def drop_arrivals(host, device, condition="", hook="input"):
    host.run("nft", "add table inet loss; "
             f"add chain inet loss {hook} {{ type filter hook {hook} priority 0; }}; "
             f"add rule inet loss {hook} iifname {device} {condition} drop")


def unwind_on_signals():
    """Turns termination signals into an exception, so that processes are stopped and beds removed."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))


def _make_lossy(host, link):
    # With offloads on, veth carries a whole 64 KiB batch as one packet, and one drop would take all of it.
    host.run("ethtool", "-K", DEVICE, "tso", "off", "gso", "off", "tx-udp-segmentation", "off")
    drop_arrivals(host, DEVICE, f"numgen random mod 1000 < {link.drops_per_thousand}")


def _await_link(host, device):
    # The kernel reports the carrier up to a second late, and UCX skips a device that is not yet running.
    deadline = time.monotonic() + LINK_TIMEOUT
    while json.loads(host.run("ip", "-json", "link", "show", device))[0]["operstate"] != "UP":
        if time.monotonic() > deadline:
            raise BedUnavailable(f"the link in {host.namespace} did not come up")
        time.sleep(0.05)


def _run(*argv):
    try:
        done = subprocess.run(argv, env=TOOL_ENVIRONMENT, capture_output=True, text=True, timeout=COMMAND_TIMEOUT)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BedUnavailable(str(error)) from error
    if done.returncode != 0:
        raise BedUnavailable(f"`{' '.join(argv)}` failed: {done.stderr.strip()}")
    return done.stdout
