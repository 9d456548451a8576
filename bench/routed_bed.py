"""A test bed with two routers between the client and the server, joined by one link or by several with ECMP."""

import contextlib
import json
from dataclasses import dataclass

from bed import CLEAN, Bed, Host, drop_arrivals, join, open_hosts


@dataclass(frozen=True)
class RoutedBed(Bed):
    near: Host  # The client's router.
    far: Host

    def narrow(self, bits_per_second, queue_bytes):
        """Makes the first trunk a bottleneck toward the server."""
        self.near.run("tc", "qdisc", "add", "dev", _trunk(0), "root", "tbf", "rate", f"{bits_per_second}bit",
                      "burst", "64k", "limit", queue_bytes)

    def cut(self, path):
        """The trunk drops everything in both directions, and stays in the routes."""
        for router in (self.near, self.far):
            drop_arrivals(router, _trunk(path), hook="forward")

    def heal(self):
        for router in (self.near, self.far):
            router.run("nft", "flush ruleset")

    def bytes_toward_server(self, path):
        link = json.loads(self.near.run("ip", "-json", "-statistics", "link", "show", _trunk(path)))[0]
        return link["stats64"]["tx"]["bytes"]


@contextlib.contextmanager
def open_routed_bed(paths):
    with open_hosts("198.18.1.1", "198.18.2.1", "198.18.1.2", "198.18.2.2") as (server, client, far, near):
        for host, router in ((server, far), (client, near)):
            join(host, router, "access", CLEAN.mtu)
            for end in (host, router):
                end.run("ip", "address", "add", f"{end.address}/24", "dev", "access")
            host.run("ip", "route", "add", "198.18.0.0/15", "via", router.address)
        for path in range(paths):
            join(near, far, _trunk(path), CLEAN.mtu)
        for router, own, other, beyond in ((near, 1, 2, server), (far, 2, 1, client)):
            # Hash policy 1 takes in the ports. A reply may come back by the other trunk.
            router.run("sysctl", "net.ipv4.ip_forward=1", "net.ipv4.fib_multipath_hash_policy=1",
                       "net.ipv4.conf.all.rp_filter=0")
            hops = []
            for path in range(paths):
                router.run("sysctl", f"net.ipv4.conf.{_trunk(path)}.rp_filter=0")
                router.run("ip", "address", "add", f"198.19.{path}.{own}/24", "dev", _trunk(path))
                hops += ["nexthop", "via", f"198.19.{path}.{other}"]
            router.run("ip", "route", "add", beyond.address, *hops)
        yield RoutedBed(server, client, near, far)


def _trunk(path):
    return f"trunk{path}"
