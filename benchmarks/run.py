"""Runs the benchmarks and prints a Markdown table. scripts/benchmark.sh sets up what it needs."""

import argparse
import math
import os

import cliffs
import clusters
import commands
import drawing
import frozen_graphs
import large_reports
import predictions
import pytorch
import serving
from harness import Result, Setup

from tb_plugin_graphtrace.logdir.cache.disk import SIZE_VARIABLE

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(commands.op_table, pytorch.pytorch, drawing.densenet, drawing.large_graphs, commands.growth, cliffs.cliffs),
        *(frozen_graphs.constants, clusters.hosts),
        *(commands.second_command, commands.million_ops, commands.gigabytes),
        *(commands.critical_path, commands.large_replay, commands.large_diff, pytorch.module_export),
        *(large_reports.million_ops_in_the_tab, large_reports.long_export),
        *(serving.listing, serving.cache, serving.start_up, commands.capture, commands.sampler),
        commands.graphtrace_run,
        predictions.predictions,
    )
}


def amount(value: float, unit: str) -> str:
    if math.isinf(value):
        return "never drawn"
    return f"{value:.4f} ×" if unit == "×" else f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def ratio(value: float) -> str:
    return f"1/{1 / value:.3g}" if 0 < value <= 0.5 else f"{value:.3g}"


def row(result: Result) -> str:
    work, ours, unit, against, theirs, target = result
    measured = ours if theirs is None else ours / theirs
    cells = [work, amount(ours, unit), "", "", ""]
    if theirs is not None:
        cells[2:4] = f"{against}: {amount(theirs, unit)}", ratio(measured) if measured else ""
    if target is not None:
        cells[4] = f"{ratio(target)}, {'met' if measured <= target else '**missed**'}"
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(BENCHMARKS)}")
    parser.add_argument("--repeats", type=int, default=3, help="each figure is the median of this many runs")
    parser.add_argument("--peer", required=True, help="a Python with TensorBoard and the Profile plugin only")
    parser.add_argument("--tensorflow", required=True, help="a Python with TensorFlow, tf-keras and GraphTrace")
    parser.add_argument("--earlier", required=True, help="a Python with GraphTrace as of commit 8dec1e6")
    arguments = parser.parse_args()
    os.environ[SIZE_VARIABLE] = "0"
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    setup = Setup(arguments.peer, arguments.tensorflow, arguments.earlier, arguments.repeats)
    print("| work | GraphTrace | against | ratio | at most |\n|---|---|---|---|---|")
    for name in arguments.names or BENCHMARKS:
        for result in BENCHMARKS[name](setup):
            print(row(result), flush=True)


if __name__ == "__main__":
    main()
