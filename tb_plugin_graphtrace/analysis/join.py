"""Joins a trace to its graphs. Python sees each distinct kernel name once; the events themselves stay columns."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..model.columns import Ints, factorize, flags, group_rows, ints, min_by, sum_by
from ..model.graph import Graph
from ..model.report import KernelGroup, Kernels, Report, StepTable, Timing
from ..model.trace import Trace
from .calls import find_calls
from .kernels import find_kernels
from .nesting import parents
from .placement import Placement, Ran
from .rows import RowTable, name_programs
from .statuses import assign_statuses
from .steps import find_steps
from .xla_runs import tie_to_launches


def graph_alone(graph: Graph | None) -> Report:
    table = RowTable()
    if graph is not None:
        table.show(graph)
    table.assign_ids()
    return Report(table.rows, table.graphs)


def join(
    trace: Trace, graphs: Sequence[Graph], copies: Mapping[Graph, int] | None = None, also: Graph | None = None
) -> Report:
    """Shows the graphs that took part in the trace, and `also` whether it did or not."""
    table = RowTable()
    name_programs(trace.programs.values())
    if also is not None and also.kind == "hlo":
        table.show(also)
    timing = _timing(trace, Placement(trace, table, graphs, copies or {}))
    if also is not None:
        table.show(also)
    table.assign_ids()
    report = Report(table.rows, table.graphs, timing)
    assign_statuses(report, timing)
    return report


def _timing(trace: Trace, placement: Placement) -> Timing:
    parent = parents(trace)
    events, time = find_kernels(trace, parent)
    calls = find_calls(trace, parent, events)
    tie_to_launches(trace, parent, events, calls)
    steps, step = find_steps(trace, parent, events, time, calls)

    devices = list(dict.fromkeys((track.device, track.side) for track in trace.tracks))
    device = ints(devices.index((track.device, track.side)) for track in trace.tracks)[trace.track[events]]
    label = trace.label[events]
    examples, group = group_rows(calls.site, label, device)
    sites = [calls.sites[site] for site in calls.site[examples].tolist()]
    labels, totals = label[examples].tolist(), sum_by(group, time, len(examples)).tolist()
    placed = placement.place(
        [Ran(*each) for each in zip(sites, map(trace.labels.__getitem__, labels), totals, strict=True)]
    )
    groups = [
        KernelGroup(row, each_label, devices[each_device][0], devices[each_device][1], match, site.folding)
        for (row, match), each_label, each_device, site in zip(
            placed, labels, device[examples].tolist(), sites, strict=True
        )
    ]

    by_row = np.argsort(ints(each.row for each in groups), kind="stable")
    groups = [groups[index] for index in by_row.tolist()]
    kernels = Kernels(events.astype(np.int32), np.argsort(by_row).astype(np.int32)[group], step, time)
    table = _step_table(kernels, trace.start[events], len(steps))
    on_device = flags(each.side == "device" for each in groups)
    return Timing(trace, parent, steps, groups, ints(each.row for each in groups), on_device, kernels, table)


def _step_table(kernels: Kernels, start: Ints, step_count: int) -> StepTable:
    cells, cell = factorize(kernels.group.astype(np.int64) * (step_count + 1) + kernels.step + 1)
    cell = cell.astype(np.intp)  # or each use would convert it again
    group = cells // (step_count + 1)
    return StepTable(
        group.astype(np.int32),
        (cells - group * (step_count + 1) - 1).astype(np.int32),
        np.bincount(cell, minlength=len(cells)).astype(np.int32),
        sum_by(cell, kernels.time, len(cells)),
        min_by(cell, start, len(cells)),
    )
