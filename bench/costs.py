"""What a user pays apart from traffic: to open an endpoint, and to compile against the headers."""

import json
import resource
import subprocess

from installation import BUILD, PROGRAMS
from process import RunFailed

ROOT = BUILD.parent


def run(_bed, _seconds):
    ours = _compile_seconds(ROOT / "examples/echo_server.cpp")
    theirs = _compile_seconds(ROOT / "bench/tcp_echo_server.cpp")
    return json.dumps({**json.loads(_output(PROGRAMS / "endpoint_costs")),
                       "compile_s": ours, "tcp_compile_s": theirs, "compile_ratio": ours / theirs})


def _compile_seconds(source):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _output("g++", "-std=c++20", "-O2", "-I", ROOT / "include", "-c", source, "-o", "/dev/null")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _output(*argv):
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    if done.returncode != 0:
        raise RunFailed(done.stderr)
    return done.stdout
