"""How often each op ran, and each loop body and branch."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..frameworks.base import framework_named
from ..model.columns import Floats, Ints, Mask, flags, group_rows, max_by, min_by, sum_by
from ..model.graph import Graph, RegionKind
from ..model.lean import Column
from ..model.report import JoinedReport
from ..model.timing import Stats, Timing
from ..model.trace import Kind


class RegionRuns(NamedTuple):
    kind: RegionKind
    name: str
    runs: int  # in the chosen steps; at least, since a profiler skips cheap ops


def run_counts(report: JoinedReport, timing: Timing, chosen_kernels: Column, group_count: Floats) -> Ints:
    """An op may have several kernels a run, so it ran as often as its commonest host kernel did."""
    host, size = np.flatnonzero(~timing.groups.on_device), len(report.rows)
    row, runs = timing.groups.row[host], group_count[host]
    several = np.flatnonzero((np.bincount(row) > 1)[row])  # Most rows have one group.
    label = timing.groups.label[host[several]]
    # A stage of the input has another label in each round of the stage that it feeds.
    examples, kernel = group_rows(row[several], np.where(timing.trace.labels.of_kind(Kind.ITERATOR)[label], -1, label))
    runs[several] = sum_by(kernel, runs[several], len(examples))[kernel]
    count = max_by(row, runs, size)
    return (
        np.where(count > 0, count, _device_counts(report, timing, chosen_kernels[:]))
        if timing.side == "device"
        else count
    )


def _device_counts(report: JoinedReport, timing: Timing, chosen_kernels: Mask) -> Ints:
    """One run may launch a kernel many times. So an op runs once a step, or in a loop as often as its rarest kernel."""
    kernels, groups = timing.kernels, timing.groups
    group, step = kernels.group[chosen_kernels], kernels.step[chosen_kernels]
    if not group.size:
        return np.zeros(len(report.rows), np.int64)
    cells, cell = group_rows(group, step)
    group, step = group[cells], step[cells]
    row, device = groups.row[group], groups.processor.codes[group]
    examples, on_device = group_rows(row, step, device)
    rounds = min_by(on_device, np.bincount(cell), len(examples))
    rounds = np.where(_repeats(report)[row[examples]], rounds, 1)
    pairs, pair = group_rows(row[examples], step[examples])
    most = max_by(pair, rounds, len(pairs))
    return sum_by(row[examples][pairs], most, len(report.rows)).astype(np.int64)


def _repeats(report: JoinedReport) -> Mask:
    rows = report.rows
    examples, group = group_rows(rows.framework.codes, np.where(rows.on_graph, -1, rows.scope.codes) + 1)
    named = (framework_named(rows.framework[row]).read_scope(rows.scope[row]).in_loop for row in examples.tolist())
    repeats = flags(named)[group]
    for shown in report.graphs:
        graph = shown.graph
        kinds = ({graph.regions[each].kind for each in graph.regions_around(at)} for at in range(len(graph.regions)))
        repeats[shown.rows] = flags([*(each & {"body", "condition"} for each in kinds), False])[graph.ops.region]
    return repeats


def region_runs(report: JoinedReport, stats: Stats, row: int) -> list[RegionRuns]:
    """Counts the runs of the body of a loop, or of each side of a branch. Empty for any other op."""
    shown = report.graph_of(row)
    if shown is None or report.timing is None:
        return []
    graph, owner = shown.graph, row - shown.first_row
    held = [at for at in graph.regions_of.get(owner, ()) if graph.regions[at].kind in ("body", "branch")]
    runs = runs_of_regions(graph, stats.count[shown.rows]) if held else []
    return [RegionRuns(graph.regions[at].kind, side_name(graph, at), runs[at]) for at in held]


def side_name(graph: Graph, region: int) -> str:
    kind, owner, _, prefix = graph.regions[region]
    if name := prefix.removeprefix(graph.ops.name[owner]).strip("/"):
        return name
    return "body" if kind == "body" else f"branch{graph.regions_of[owner].index(region)}"


def runs_of_regions(graph: Graph, count: Ints) -> list[int]:
    """Counts the runs of each region.

    Each op of a region runs once when it does. So does each call in it, and one side of each branch in it.
    """
    regions = graph.regions
    # What a lowered loop or branch is charged with runs more often than it does.
    own = (graph.ops.region >= 0) & ~graph.ops.is_input & ~graph.holds_ops
    runs: list[int] = max_by(graph.ops.region[own], count[own], len(regions)).tolist()
    of_owner: Counter[int] = Counter()
    for index in reversed(range(len(regions))):
        kind, owner, parent, _ = regions[index]
        if kind in ("call", "branch") and parent >= 0:
            of_owner[owner] += runs[index]
            runs[parent] = max(runs[parent], of_owner[owner])
    return runs
