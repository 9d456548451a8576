"""What is measured of uet alone."""

from installation import PROGRAMS
from process import fresh_port, run_pair
from section import Figure, Section

# For the restarts, and for the idle peers to connect and go quiet.
PREPARATION_SECONDS = 15
# For touching and moving some gigabytes.
TRANSFER_SECONDS = 10


def _run_peer_costs(bed, seconds):
    port = fresh_port()
    fresh_port()  # The server takes the next one too.
    address = f"{bed.server.address}:{port}"
    return run_pair(bed, port, [PROGRAMS / "peer_costs_server", address],
                    [PROGRAMS / "peer_costs_client", address, seconds], PREPARATION_SECONDS + 2 * seconds,
                    strict_server=True)


def _run_mixed_traffic(bed, _seconds):
    port = fresh_port()
    program, address = PROGRAMS / "mixed_traffic", f"{bed.server.address}:{port}"
    return run_pair(bed, port, [program, "listen", address], [program, "connect", address], TRANSFER_SECONDS,
                    strict_server=True)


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
)
