"""Where the measured programs are, and which versions."""

import os
import platform
import re
import subprocess
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
PROGRAMS = BUILD / "bin"
CONDA_PEERS = BUILD / "peers"


def ucx_program(name):
    from_conda = CONDA_PEERS / "bin" / name
    return [from_conda if from_conda.exists() else name]


def libfabric_program(name):
    # conda-forge ships the library without its tools, so Debian's tools run on it.
    libraries = CONDA_PEERS / "lib"
    return ["env", f"LD_LIBRARY_PATH={libraries}", name] if (libraries / "libfabric.so.1").exists() else [name]


def versions():
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "machine": f"{cpu[1] if cpu else platform.machine()}, {len(os.sched_getaffinity(0))} cores",
        "Linux": platform.release(),
        "Default TCP congestion control": Path("/proc/sys/net/ipv4/tcp_congestion_control").read_text().strip(),
        "UCX": _version([*ucx_program("ucx_info"), "-v"], r"[Vv]ersion[:= ]+([\d.]+)"),
        "libfabric": _version([*libfabric_program("fi_info"), "--version"], r"libfabric: (\S+)"),
        "iperf3": _version(["iperf3", "--version"], r"iperf (\S+)"),
        "ZeroMQ": _version(["pkg-config", "--modversion", "libzmq"], r"(\S+)"),
        "Asio": _version(["dpkg-query", "--show", "libasio-dev"], r"(\d+\.[\d.]+)"),
    }


def _version(argv, pattern):
    try:
        found = re.search(pattern, subprocess.run(argv, capture_output=True, text=True, timeout=10).stdout)
    except (OSError, subprocess.TimeoutExpired):
        return "unavailable"
    return found[1] if found else "unknown"
