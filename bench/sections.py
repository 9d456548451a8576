"""What is measured against limits."""

import contextlib

import costs
import fabric_scenarios
import sharing
from installation import PROGRAMS
from process import fresh_port, run_pair
from routed_bed import open_routed_bed
from section import Figure, Section

# For the restarts, and for the idle peers to connect and go quiet.
PREPARATION_SECONDS = 15
# For touching and moving some gigabytes.
TRANSFER_SECONDS = 10


def _run_peer_costs(bed, seconds):
    port = fresh_port()
    fresh_port()  # The server takes the next one too.
    address = bed.server.at(port)
    return run_pair(bed, port, [PROGRAMS / "peer_costs_server", address],
                    [PROGRAMS / "peer_costs_client", address, seconds], PREPARATION_SECONDS + 2 * seconds,
                    strict_server=True)


def _run_mixed_traffic(bed, _seconds):
    port = fresh_port()
    program, address = PROGRAMS / "mixed_traffic", bed.server.at(port)
    return run_pair(bed, port, [program, "listen", address], [program, "connect", address], TRANSFER_SECONDS,
                    strict_server=True)


@contextlib.contextmanager
def _open_bottleneck():
    with open_routed_bed(paths=1) as bed:
        bed.narrow(sharing.LINK_BITS_PER_SECOND, sharing.QUEUE_BYTES)
        yield bed


SECTIONS = (
    Section("peers", "connecting, noticing a restart, and 10,000 idle peers", _run_peer_costs, (
        Figure("waking_round_trip_us", "round trip (RT), asleep", "us"),
        Figure("connect_us", "connect", "us"),
        Figure("connect_round_trips", "connect", "RT", limit=5),
        Figure("restart_us", "restart noticed", "us"),
        Figure("restart_round_trips", "restart noticed", "RT", limit=5),
        Figure("heap_per_peer_kib", "heap per idle peer", "KiB", limit=4),
        Figure("resident_per_peer_kib", "resident per idle peer", "KiB", limit=4),
        Figure("idle_cpu_percent", "CPU for all idle peers", "%", limit=1),
        Figure("alone_us", "busy round trip, alone", "us"),
        Figure("crowded_us", "among the idle peers", "us"),
        Figure("crowded_slowdown_percent", "slower by", "%", limit=10),
    )),
    Section("mixed", "64 B calls during a 1 GiB transfer to the same peer, and 100,000 pieces of 4 KiB",
            _run_mixed_traffic, (
        Figure("idle_us", "idle call round trip (RT)", "us"),
        *(figure for transfer in ("write", "read", "send") for figure in (
            Figure(f"{transfer}_p50", f"call during {transfer}, median", "RT", limit=20),
            Figure(f"{transfer}_p99", f"call during {transfer}, p99", "RT"),
            Figure(f"{transfer}_rate", f"that {transfer}", "GB/s"))),
        *(Figure(f"{shape}_{transfer}", f"{transfer} as {name}", "GB/s") for transfer in ("write", "read")
          for shape, name in (("block", "one block"), ("pieces", "strided pieces"))),
    )),
    Section("costs", "opening an endpoint, and compiling the echo server", costs.run, (
        Figure("open_us", "to open an endpoint", "us"),
        Figure("resident_kib", "resident per endpoint", "KiB"),
        Figure("compile_s", "compiling on uet", "s"),
        Figure("tcp_compile_s", "compiling on Asio TCP", "s"),
        Figure("compile_ratio", "ratio", "x", limit=1.3),
    ), contextlib.nullcontext),
    Section("congestion", "the slowest flow on a simulated fabric, and its ratio to the published NSCC time",
            fabric_scenarios.run, fabric_scenarios.FIGURES, contextlib.nullcontext, repeats=False),
    Section("bottleneck", "16 senders behind 1 Gbit/s with a 256 KiB queue, and one flow beside TCP's",
            sharing.run_bottleneck, (
        Figure("uet_link", "uet, share of the link", "%", least=90),
        Figure("uet_fairness", "uet, Jain's fairness", "", least=0.95),
        Figure("uet_resends", "uet, resends", "%", limit=2),
        *(Figure(f"{tcp}_{key}", f"TCP {tcp}, {name}", unit) for tcp in ("cubic", "bbr") for key, name, unit in (
            ("link", "share of the link", "%"), ("fairness", "Jain's fairness", ""), ("resends", "resends", "%"))),
        *(Figure(f"share_beside_{tcp}", f"our share beside {tcp}", "%") for tcp in ("cubic", "bbr")),
    ), _open_bottleneck),
    Section("paths", "a checked transfer over two routed paths, one of which is cut", sharing.run_two_paths, tuple(
        figure for cut in (0, 1) for figure in (
            Figure(f"lesser_share_{cut}", "share on the less used path", "%"),
            Figure(f"before_{cut}", "on both", "GB/s"),
            Figure(f"after_{cut}", f"with path {cut} cut", "GB/s"))
    ), lambda: open_routed_bed(paths=2)),
)
