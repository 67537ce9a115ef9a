"""The plugin in a running TensorBoard, with no browser."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import workloads
from harness import Result, Setup, linked_copies, tensorboard, timed
from tensorboard.compat.proto.event_pb2 import Event

from tb_plugin_graphtrace.formats.records import frame


def start_up(setup: Setup) -> Iterator[Result]:
    def until_tabs_are_listed(python: str) -> None:
        with tensorboard(workloads.flat_chain(10), python) as server:
            server.get("data/plugins_listing")

    def both() -> dict[str, float]:
        return {
            python: timed(lambda python=python: until_tabs_are_listed(python))
            for python in (sys.executable, setup.peer)
        }

    seconds = setup.median(both)
    yield Result(
        "TensorBoard starts and lists its tabs", seconds[sys.executable], "s", "without us", seconds[setup.peer]
    )


def listing(setup: Setup) -> Iterator[Result]:
    def runs(count: int) -> dict[str, float]:
        with tensorboard(workloads.many_runs(count)) as server:
            server.get("data/plugins_listing")
            return {"s": timed(lambda: server.ask("index"))}

    few, many = (setup.median(lambda count=count: runs(count))["s"] for count in (100, 1000))
    yield Result("List 1,000 runs", many, "s", "100 runs", few, 10)

    def reload() -> dict[str, float]:
        path = workloads.images(2000) / workloads.EVENT_FILE
        size = path.stat().st_size
        with tensorboard(path.parent) as server:
            first = timed(lambda: server.ask("index"))
            try:
                with path.open("ab") as stream:
                    stream.write(frame(Event(summary={"value": [{"tag": "x", "simple_value": 1}]}).SerializeToString()))
                return {"first": first, "again": timed(lambda: (server.ask("index"), server.ask("run", run=".")))}
            finally:
                os.truncate(path, size)

    seconds = setup.median(reload)
    yield Result("Reload the 2 GB event file after it grew", seconds["again"], "s", "its first read", seconds["first"])


def cache(setup: Setup) -> Iterator[Result]:
    logdir = workloads.densenet(setup.tensorflow)

    def at_once(requests: int) -> dict[str, float]:
        with linked_copies(logdir) as copy, tensorboard(copy) as server, ThreadPoolExecutor(requests) as pool:
            server.ask("index")
            before = server.cpu_seconds()
            list(pool.map(lambda _: server.ask("op", run=".", op="0"), range(requests)))
            return {"s": server.cpu_seconds() - before}

    one, eight = (setup.median(lambda count=count: at_once(count))["s"] for count in (1, 8))
    yield Result("Eight requests for one cold profile: server CPU", eight, "s", "one request", one)

    with linked_copies(logdir, 20) as copies, tensorboard(copies) as server:
        server.ask("index")
        peaks = []
        for number in range(20):
            server.ask("stats", run=f"run{number:02}")
            peaks.append(server.peak_megabytes())
    yield Result("Twenty large profiles in turn: the server's peak memory", peaks[-1], "MB", "after five", peaks[4])
