"""`graphtrace hosts` on 64 hosts, against asking each for its budget in turn."""

import sys
from collections.abc import Iterator
from pathlib import Path

import workloads
from harness import Result, Setup, command_cost

_HOSTS = 64
_GRAPHTRACE = Path(sys.executable).with_name("graphtrace")


def hosts(setup: Setup) -> Iterator[Result]:
    folder = workloads.many_hosts(_HOSTS)
    together = setup.median(lambda: command_cost(_GRAPHTRACE, "hosts", folder))
    alone = setup.median(lambda: command_cost(_GRAPHTRACE, "budget", folder))
    work = f"{_HOSTS} hosts of 300,000 events each"
    yield Result(f"{work}: time", together["s"], "s", f"{_HOSTS} times one budget", _HOSTS * alone["s"], 1 / 2)
    yield Result(f"{work}: memory of a process", together["MB"], "MB", "one budget", alone["MB"], 1.5)
