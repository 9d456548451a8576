"""Flows on real sockets that share a bottleneck, or two paths."""

import contextlib
import json
import math
import time

from installation import PROGRAMS
from process import RunFailed, fresh_port, serving, start_client
from runners.parsing import parsing

LINK_BITS_PER_SECOND = 10**9
QUEUE_BYTES = 256 << 10
SENDERS = 16
PAYLOAD = 8192
TCP_SEGMENT = 8948


class UetFlows:
    """Some `uet perf` clients, each a process, and their one server."""

    def __init__(self, stack, bed, count, seconds, *options, program=PROGRAMS / "uet"):
        port = fresh_port()
        address = bed.server.at(port)
        stack.enter_context(serving(bed, port, [program, "perf", "--listen", address], seconds, strict=True))
        argv = [program, "perf", address, "--test", "bandwidth", "--seconds", seconds, "--json", *options]
        self._clients = [stack.enter_context(start_client(bed, argv, seconds)) for _ in range(count)]
        self._seconds = seconds

    def result(self):
        """Each flow's bytes per second, and the share of packets that were resends."""
        outputs = [client.result() for client in self._clients]
        with parsing(outputs[0]):
            results = [json.loads(output) for output in outputs]
            rates = [result["bytes_per_s"] for result in results]
            return rates, sum(result["retransmissions"] for result in results) * PAYLOAD / (sum(rates) * self._seconds)


class TcpFlows:
    def __init__(self, stack, bed, count, seconds, congestion_control):
        port = fresh_port()
        stack.enter_context(serving(bed, port, ["iperf3", "--server", "--one-off", "--port", port], seconds))
        argv = ["iperf3", "--client", bed.server.address, "--port", port, "--parallel", count, "--time", seconds,
                "--congestion", congestion_control, "--json"]
        self._client = stack.enter_context(start_client(bed, argv, seconds))

    def result(self):
        output = self._client.result()
        with parsing(output):
            end = json.loads(output)["end"]
            rates = [stream["receiver"]["bits_per_second"] / 8 for stream in end["streams"]]
            return rates, end["sum_sent"]["retransmits"] * TCP_SEGMENT / end["sum_received"]["bytes"]


def _small_messages():
    # With little in flight, the clients stop together.
    return "--size", "64k", "--in-flight", 8


def run_bottleneck(bed, seconds):
    seconds = math.ceil(max(seconds, 5))
    starters = {"uet": lambda stack: UetFlows(stack, bed, SENDERS, seconds, *_small_messages()),
                "cubic": lambda stack: TcpFlows(stack, bed, SENDERS, seconds, "cubic"),
                "bbr": lambda stack: TcpFlows(stack, bed, SENDERS, seconds, "bbr")}
    figures = {}
    for name, start in starters.items():
        with contextlib.ExitStack() as stack:
            flows = start(stack)
            time.sleep(1)
            # Flows start and end at different times, so the sum of their own rates would be too high.
            carried = _rates(bed, seconds - 2, paths=1)[0]
            rates, resends = flows.result()
        figures |= {f"{name}_link": 100 * 8 * carried / LINK_BITS_PER_SECOND, f"{name}_resends": 100 * resends,
                    f"{name}_fairness": sum(rates) ** 2 / (len(rates) * sum(rate * rate for rate in rates))}
    for rival in ("cubic", "bbr"):
        with contextlib.ExitStack() as stack:
            flows = TcpFlows(stack, bed, 1, seconds, rival), UetFlows(stack, bed, 1, seconds, *_small_messages())
            theirs, ours = (each.result()[0][0] for each in flows)
        figures[f"share_beside_{rival}"] = 100 * ours / (ours + theirs)
    return json.dumps(figures)


def run_two_paths(bed, seconds, program=PROGRAMS / "uet"):
    """One checked transfer for each path, which is cut a third of the way through."""
    figures = {}
    for cut, kept in ((0, 1), (1, 0)):
        with contextlib.ExitStack() as stack:
            stack.callback(bed.heal)
            start = _carried(bed)
            flow = UetFlows(stack, bed, 1, 3 * seconds, "--size", "4MiB", "--verify", program=program)
            _await_traffic(bed, start)
            before = _rates(bed, seconds)
            bed.cut(cut)
            after = _rates(bed, seconds)
            flow.result()
        figures |= {f"lesser_share_{cut}": 100 * min(before) / sum(before), f"before_{cut}": sum(before) / 1e9,
                    f"after_{cut}": after[kept] / 1e9}
    return json.dumps(figures)


def _carried(bed, paths=2):
    return [bed.bytes_toward_server(path) for path in range(paths)]


def _await_traffic(bed, start):
    deadline = time.monotonic() + 10
    while sum(_carried(bed)) - sum(start) < 1 << 20:
        if time.monotonic() > deadline:
            raise RunFailed("the transfer did not start")


def _rates(bed, seconds, paths=2):
    before, began = _carried(bed, paths), time.monotonic()
    time.sleep(seconds)
    after = _carried(bed, paths)
    return [(end - start) / (time.monotonic() - began) for start, end in zip(before, after)]
