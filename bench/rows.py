"""What is compared, with whom, and the goal for each."""

from bed import LOSSY, MTU_1500
from encrypted_rows import ENCRYPTED_ROWS
from measurement import BANDWIDTH, MEAN_ROUND_TRIP, MESSAGE_RATE, OPERATION_RATE, P99_ROUND_TRIP
from row import Goal, Row
from runners.asio_tcp import AsioTcp
from runners.bare_udp import BareUdp
from runners.iperf import Iperf
from runners.libfabric import Libfabric
from runners.ucx import Ucx
from runners.uet_perf import UetPerf
from runners.zeromq import ZeroMq

KIB = 1 << 10
MIB = 1 << 20

# Where a peer has two ways to do the same work, both run and the better one counts.
TCP_STREAMING = (Iperf("bbr"), Iperf("cubic"))
UCX_PING_PONG = (Ucx("tag_lat"), Ucx("ucp_am_lat"))
UCX_STREAMING = (Ucx("tag_bw"), Ucx("ucp_am_bw"))
LIBFABRIC_TCP = (Libfabric("libfabric tcp msg", "tcp", "msg"), Libfabric("libfabric tcp rdm", "tcp", "rdm"))
LIBFABRIC_RXD = Libfabric("libfabric rxd ping-pong", "udp;ofi_rxd", "rdm")
PING = BareUdp(streaming=False)
FLOOD = BareUdp(streaming=True)

# Each `uet perf` test, and the message size at which it is verified under loss.
VERIFIED_SIZES = {"latency": 64, "rate": 64, "bandwidth": MIB, "stream": 64, "call": 64, "write": MIB, "read": MIB,
                  "atomic": 8}

ROWS = (
    Row("latency", "64 B round trip, mean", 64, MEAN_ROUND_TRIP, UetPerf("latency"),
        peers=(*UCX_PING_PONG, *LIBFABRIC_TCP, LIBFABRIC_RXD, AsioTcp()),
        goals=(Goal(1.25), Goal(2.8, "Asio TCP")), ceiling=PING),
    Row("rate", "64 B sends, ours each acknowledged", 64, MESSAGE_RATE, UetPerf("rate"),
        peers=UCX_STREAMING,
        goals=(Goal(15, "UCX"),), ceiling=FLOOD),
    Row("4k", "4 KiB messages", 4 * KIB, BANDWIDTH, UetPerf("bandwidth"),
        peers=UCX_STREAMING,
        goals=(Goal(4, "UCX"),), ceiling=FLOOD),
    Row("1m", "1 MiB messages", MIB, BANDWIDTH, UetPerf("bandwidth"),
        peers=(*TCP_STREAMING, *UCX_STREAMING, LIBFABRIC_RXD),
        goals=(Goal(1.05), Goal(11, "libfabric rxd")), ceiling=FLOOD),
    Row("stream", "64 B ordered stream", 64, MESSAGE_RATE, UetPerf("stream"),
        peers=(ZeroMq(),),
        goals=(Goal(2, "ZeroMQ"),), ceiling=FLOOD),
    Row("call", "64 B call and reply, mean", 64, MEAN_ROUND_TRIP, UetPerf("call"),
        peers=(Ucx("ucp_am_lat"), AsioTcp()),
        goals=(Goal(1, "UCX"),), ceiling=PING),
    # Our tests keep four operations of this size in flight.
    Row("write", "1 MiB remote write", MIB, BANDWIDTH, UetPerf("write"),
        peers=(Ucx("ucp_put_bw"),),
        goals=(Goal(1, "UCX"),), ceiling=FLOOD),
    Row("read", "1 MiB remote read", MIB, BANDWIDTH, UetPerf("read"),
        peers=(Ucx("ucp_get"), Ucx("ucp_get", in_flight=4)),
        goals=(Goal(2.5, "UCX"),), ceiling=FLOOD),
    Row("atomic", "8 B fetch-and-add, mean", 8, MEAN_ROUND_TRIP, UetPerf("atomic"),
        peers=(Ucx("ucp_fadd", in_flight=1),),
        goals=(Goal(1.25, "UCX"),), ceiling=PING),
    # TCP manages only a few hundred round trips a second here, and a 99th percentile needs a thousand.
    Row("lossy-p99", "64 B round trip, 1% loss, 99th percentile", 64, P99_ROUND_TRIP, UetPerf("latency"),
        peers=(AsioTcp(),),
        goals=(Goal(1000, "Asio TCP"),), link=LOSSY, least_seconds=5),
    Row("lossy-1m", "1 MiB messages, 1% loss", MIB, BANDWIDTH, UetPerf("bandwidth"),
        peers=(*TCP_STREAMING, *UCX_STREAMING, LIBFABRIC_RXD),
        goals=(Goal(1.1),), link=LOSSY, ceiling=FLOOD),
    Row("mtu1500-1m", "1 MiB messages, MTU 1500", MIB, BANDWIDTH, UetPerf("bandwidth"),
        peers=TCP_STREAMING,
        goals=(Goal(0.8, "TCP"),), link=MTU_1500, ceiling=BareUdp(streaming=True, payload=1408)),
    *ENCRYPTED_ROWS,
    *(Row(f"verify-{test}", f"{size} B with contents checked, 1% loss", size, OPERATION_RATE,
          UetPerf(test, verify=True), link=LOSSY)
      for test, size in VERIFIED_SIZES.items()),
)
