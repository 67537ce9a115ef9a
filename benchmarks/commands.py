"""`graphtrace ops` from cold files: against the Profile plugin's op table, and against itself on more work."""

import functools
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import workloads
from harness import Result, Setup, command_cost, disk_cache, linked_copies, ops_command, ops_cost

_OP_TABLE = """
import sys
from xprof.convert.raw_to_tool_data import xspace_to_tool_data
assert xspace_to_tool_data(sys.argv[1:], "framework_op_stats", {"use_saved_result": False})[0]
"""


def op_table(setup: Setup) -> Iterator[Result]:
    logdir = workloads.densenet(setup.tensorflow)

    def both() -> dict[str, float]:
        with linked_copies(logdir) as copy:
            theirs = command_cost(setup.peer, "-c", _OP_TABLE, *copy.rglob("*.xplane.pb"))
        return ops_cost(logdir) | {f"their {unit}": value for unit, value in theirs.items()}

    cost = setup.median(both)
    yield Result("The op table from cold files: time", cost["s"], "s", "Profile plugin", cost["their s"], 1 / 20)
    yield Result("The op table from cold files: memory", cost["MB"], "MB", "Profile plugin", cost["their MB"], 1 / 12)


def second_command(setup: Setup) -> Iterator[Result]:
    logdir = workloads.densenet(setup.tensorflow)

    def twice(format: str) -> dict[str, float]:
        with disk_cache():
            return {turn: command_cost(*ops_command(logdir, format))["s"] for turn in ("first", "second")}

    for format in ("table", "json"):
        cost = setup.median(functools.partial(twice, format))
        yield Result(f"`ops` a second time, as {format}", cost["second"], "s", "The first time", cost["first"], 1 / 4)


def _against_earlier(
    setup: Setup, work: str, cost: Callable[[str], dict[str, float]], target: float
) -> Iterator[Result]:
    def both() -> dict[str, float]:
        return {f"old {unit}": value for unit, value in cost(setup.earlier).items()} | cost(sys.executable)

    costs = setup.median(both)
    yield Result(f"{work}: time", costs["s"], "s", "Commit 8dec1e6", costs["old s"], target)
    yield Result(f"{work}: memory", costs["MB"], "MB", "Commit 8dec1e6", costs["old MB"], 1)


def million_ops(setup: Setup) -> Iterator[Result]:
    for format in ("table", "json"):
        cost = functools.partial(ops_cost, workloads.nested(1_000_000, 3), format)
        yield from _against_earlier(setup, f"`ops` on a million ops, as {format}", cost, 1 / 2)


def _question_cost(python: str, *arguments: object) -> dict[str, float]:
    with disk_cache():
        return command_cost(Path(python).with_name("graphtrace"), *arguments)


def critical_path(setup: Setup) -> Iterator[Result]:
    def cost(python: str) -> dict[str, float]:
        return _question_cost(python, "critical-path", workloads.nested(1_000_000, 3))

    return _against_earlier(setup, "The critical path of a million ops", cost, 1 / 5)


def large_replay(_: Setup) -> Iterator[Result]:
    small, large = (
        _question_cost(sys.executable, "what-if", workloads.nested(ops, 3), "--scale", "op1=0.5")
        for ops in (100_000, 1_000_000)
    )
    for name, unit in (("time", "s"), ("memory", "MB")):
        yield Result(f"`what-if` on a million kernels a step: {name}", large[unit], unit, "a tenth", small[unit], 10)


def large_diff(_: Setup) -> Iterator[Result]:
    small, large = (_question_cost(sys.executable, "diff", *[workloads.nested(ops, 3)] * 2) for ops in (10**5, 10**6))
    for name, unit in (("time", "s"), ("memory", "MB")):
        yield Result(f"`diff` of two runs of a million ops: {name}", large[unit], unit, "a tenth", small[unit])


def gigabytes(setup: Setup) -> Iterator[Result]:
    for size, steps, target in (("1 GB", 10_000, 32), ("2 GB", 20_000, None)):
        cost = ops_cost(workloads.nested(5000, steps), "table")
        yield Result(f"`ops` on a profile of {size}: time", cost["s"], "s")
        yield Result("The same: memory for each event", cost["MB"] * 1e6 / (5000 * steps), "B", target=target)


def growth(setup: Setup) -> Iterator[Result]:
    for work, small, large in (
        ("Ten times the events (6 million)", workloads.nested(3000, 200), workloads.nested(3000, 2000)),
        ("Ten times the ops (100,000)", workloads.nested(10_000, 10), workloads.nested(100_000, 10)),
        ("An event file of 2 GB, mostly images", workloads.images(200), workloads.images(2000)),
    ):
        before, after = (setup.median(lambda logdir=logdir: ops_cost(logdir)) for logdir in (small, large))
        for name, unit in (("time", "s"), ("memory", "MB")):
            target = 1.1 if "images" in work and unit == "MB" else 10
            yield Result(f"{work}: {name}", after[unit], unit, "a tenth of it", before[unit], target)


def capture(setup: Setup) -> Iterator[Result]:
    script = workloads.HERE / "capture_overhead.py"
    done = subprocess.run([setup.tensorflow, script], capture_output=True, text=True, check=True)
    for name, found in json.loads(done.stdout).items():
        if isinstance(found, dict):
            low, high = found["capture"]["interval_95"]
            work = f"A step with capture, {name.replace('_', ' ')} (95% interval {low} to {high})"
            yield Result(work, found["capture"]["ratio"], "×", target=1.01)
            yield Result("The same for a second run without capture", found["control"]["ratio"], "×")


def graphtrace_run(setup: Setup) -> Iterator[Result]:
    done = subprocess.run([setup.tensorflow, workloads.HERE / "run_overhead.py"], capture_output=True, check=True)
    added = {name: found["run"] - found["python"] for name, found in json.loads(done.stdout).items()}
    yield Result("Added to a script's start", added.pop("start_s"), "s", target=0.3)
    for name, microseconds in added.items():
        work = f"Added to a step outside the window, {name.removesuffix('_us').replace('_', ' ')}"
        yield Result(work, max(microseconds, 0), "µs", "a step", 20_000, target=0.01)


def sampler(setup: Setup) -> Iterator[Result]:
    done = subprocess.run([setup.tensorflow, workloads.HERE / "sampler_overhead.py"], capture_output=True, check=True)
    for name, found in json.loads(done.stdout).items():
        low, high = found["sampler"]["interval_95"]
        work = f"A step of 20 ms with the sampler, {name.replace('_', ' ')} (95% interval {low} to {high})"
        yield Result(work, found["sampler"]["ratio"], "×", target=1.02)
        yield Result("The same for a second run without the sampler", found["control"]["ratio"], "×")
