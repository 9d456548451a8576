"""Rows beyond the goals, in search of cliffs and of cells where a peer wins. Each should be within 10% of the best."""

import random

from bed import CLEAN, MTU_1500, Link
from measurement import BANDWIDTH, CPU_PER_OPERATION, MEAN_ROUND_TRIP, MEDIAN_ROUND_TRIP, MESSAGE_RATE
from row import Goal, Row
from rows import KIB, MIB
from runners.asio_tcp import AsioTcp
from runners.iperf import Iperf
from runners.ucx import Ucx
from runners.uet_perf import UetPerf
from runners.workload import Workload

LATENCY_SIZES = (0, 64, 1001, 8193, 32 * KIB + 1, 256 * KIB, MIB + 1, 16 * MIB)
THROUGHPUT_SIZES = (1, 64, 1001, 8193, 64 * KIB + 1, MIB, MIB + 1, 16 * MIB, 256 * MIB)
LEVEL = (Goal(0.9),)
ONE_CORE = Link(CLEAN.mtu, one_core=True)
IPV6 = Link(CLEAN.mtu, ipv6=True)
PING_PONG = (Ucx("tag_lat"), AsioTcp())
SMALL_STREAM = (Ucx("tag_bw"),)
LARGE_STREAM = (Ucx("tag_bw"), Iperf("cubic"))
MIXED_SIZES = "--sizes 16 70 300 64 1500 9000 33 128 4000 70000"


def _row(name, title, size, metric, ours, peers, link=CLEAN):
    # Touching a large buffer for the first time takes a while, and so does getting 1,000 peers going.
    least_seconds = 2 if size >= 16 * MIB or name == "peers-1000" else 0
    return Row(f"sweep-{name}", title, size, metric, ours, peers, LEVEL if peers else (), link, least_seconds)


def _random_sizes(most):
    return " ".join(map(str, random.Random(1).choices(range(most + 1), k=499)))


def _both_sizes(name, title, link=CLEAN, backend="auto", ping_pong=PING_PONG, stream=LARGE_STREAM):
    return (_row(f"{name}-64", f"64 B round trip, {title}", 64, MEAN_ROUND_TRIP, UetPerf("latency", backend=backend),
                 ping_pong, link),
            _row(f"{name}-1m", f"1 MiB messages, {title}", MIB, BANDWIDTH, UetPerf("bandwidth", backend=backend),
                 stream, link))


SWEEP = (
    *(_row(f"latency-{size}", f"{size} B round trip", size, MEAN_ROUND_TRIP, UetPerf("latency"), PING_PONG)
      for size in LATENCY_SIZES),
    *(_row(f"throughput-{size}", f"{size} B messages", size, BANDWIDTH, UetPerf("bandwidth"), SMALL_STREAM)
      for size in THROUGHPUT_SIZES),
    *_both_sizes("socket", "without io_uring", backend="socket"),
    # UCX's benchmark takes no IPv6 address, and on one core its two sides spin out their time slices.
    *_both_sizes("ipv6", "IPv6", IPV6, ping_pong=(AsioTcp(),), stream=(Iperf("cubic"),)),
    *_both_sizes("one-core", "both sides on one core", ONE_CORE, ping_pong=(AsioTcp(),), stream=(Iperf("cubic"),)),
    _row("mtu1500-4k", "4 KiB round trip, MTU 1500", 4 * KIB, MEAN_ROUND_TRIP, UetPerf("latency"), PING_PONG, MTU_1500),
    *(_row(f"mtu1500-stream-{size}", f"{size} B messages, MTU 1500", size, BANDWIDTH, UetPerf("bandwidth"), SMALL_STREAM,
           MTU_1500) for size in (4 * KIB, 4099)),
    *(_row(f"peers-{count}", f"64 B round trips, one with each of {count} peers", 64, MESSAGE_RATE,
           Workload(f"--peers {count}"), (AsioTcp(connections=count),)) for count in (1, 16, 1000)),
    *(_row(f"sparse-{key}", f"a request every millisecond: {title}", 64, metric, Workload("--pause-us 1000"),
           (AsioTcp(pause_us=1000),))
      for key, title, metric in (("latency", "median round trip", MEDIAN_ROUND_TRIP),
                                 ("cpu", "the client's CPU time for each", CPU_PER_OPERATION))),
    _row("calls-1000", "64 B calls, 1000 in flight", 64, MESSAGE_RATE, UetPerf("call", in_flight=1000), SMALL_STREAM),
    *(_row(name, f"64 B sends, {title}", 64, MESSAGE_RATE, Workload(f"--in-flight 1024 {options}"), SMALL_STREAM)
      for name, title, options in (("coroutines", "by coroutines", ""), ("callbacks", "by callbacks", "--callbacks"),
                                   ("owned-64", "of owned messages", "--owned"),
                                   ("posted-10", "10 receives posted", "--posted 10"),
                                   ("posted-100000", "100,000 receives posted", "--posted 100000"),
                                   ("small-socket-64", "208 KiB socket limit", "--socket-buffer 212992"))),
    *(_row(name, f"1 MiB messages, {title}", MIB, BANDWIDTH, Workload(f"--in-flight 4 {options}"), LARGE_STREAM)
      for name, title, options in (("owned-1m", "each copied into an owned message", "--owned"),
                                   ("small-socket-1m", "208 KiB socket limit", "--socket-buffer 212992"))),
    *(_row(f"mixed-{most}", f"sends of random sizes up to {most} B; UCX sends their mean", most // 2, MESSAGE_RATE,
           Workload(f"--in-flight 1024 --sizes {_random_sizes(most)}"), SMALL_STREAM) for most in (128, 1000, 8000)),
    _row("mixed", "sizes from 16 B to 70 kB; UCX sends their mean", 8511, BANDWIDTH,
         Workload(f"--in-flight 256 {MIXED_SIZES}"), SMALL_STREAM),
)
