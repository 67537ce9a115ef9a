"""Joins a trace to its graphs. Python sees each distinct kernel name once; the events themselves stay columns."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..model.coded import Coded, coded, repeated
from ..model.columns import group_rows, sum_by
from ..model.graph import Graph
from ..model.lean import looked_up, narrowest, renumbered
from ..model.report import JoinedReport
from ..model.rows import Outcomes
from ..model.timing import KernelGroups, Kernels, Processor, Timing
from ..model.trace import Side, Trace
from .calls import find_calls
from .kernels import find_kernels
from .nesting import parents
from .pairing import Pairing
from .placement import Placement, Ran
from .program_runs import tied_to_launches
from .rows import RowTable
from .statuses import find_outcomes
from .steps import find_steps


def graph_alone(graph: Graph | None) -> JoinedReport:
    table = RowTable()
    if graph is not None:
        table.show(graph)
    rows, graphs = table.finish()
    size = len(rows)
    unknown = Outcomes(repeated(None, size), repeated(None, size), repeated(None, size), np.full(size, -1))
    return JoinedReport(rows, unknown, graphs)


def join(
    trace: Trace,
    graphs: Sequence[Graph],
    copies: Mapping[Graph, int] | None = None,
    also: Graph | None = None,
    kind: str | None = None,
) -> JoinedReport:
    """Shows the graphs that took part in the trace, and `also` whether it did or not.

    `kind` names the kind of step to go by.
    """
    table = RowTable()
    # A program that is shown from the start keeps its kernels, which would otherwise go to the ops they came from.
    if also is not None and also.dialect.in_profile:
        table.show(also)
    timing, fused_into = _timing(trace, table, Pairing(graphs, copies or {}), kind)
    if also is not None:
        table.show(also)
    rows, shown = table.finish()
    return JoinedReport(rows, find_outcomes(rows, shown, timing, fused_into), shown, timing)


def _timing(trace: Trace, table: RowTable, pairing: Pairing, kind: str | None) -> tuple[Timing, dict[int, list[int]]]:
    parent = parents(trace)
    events, time = find_kernels(trace, parent)
    calls = tied_to_launches(trace, parent, events, find_calls(trace, parent, events))
    steps, step, in_other_kinds = find_steps(trace, parent, events, time, calls, kind)

    processors = coded(Processor(track.device, track.side) for track in trace.tracks)
    label, processor = looked_up(trace.label, events), looked_up(processors.codes, looked_up(trace.track, events))
    examples, group = group_rows(calls.site, label, processor, narrow=True)
    sites = Coded(calls.site[examples], calls.sites)
    totals = sum_by(group, time, len(examples))
    row, match, fused_into = Placement(trace, Ran(sites, label[examples], totals), table, pairing).place()

    by_row = np.argsort(row, kind="stable")
    examples = examples[by_row]
    on_device = trace.on_device[events[examples]]
    side: Side = "device" if on_device.any() else "host"
    groups = KernelGroups(
        row=row[by_row],
        label=label[examples].astype(np.int64),
        function=Coded(sites.codes[by_row], [site.function.name for site in sites.values]),
        processor=Coded(processor[examples], processors.values),
        on_device=on_device,
        on_main_side=on_device if side == "device" else ~on_device,
        match=match.take(by_row),
        folded=sites.matching(lambda site: site.folding)[by_row],
        time=totals[by_row],
    )
    group = renumbered(group.astype(narrowest(len(examples)), copy=False), np.argsort(by_row))
    kernels = Kernels(events, group, step, calls.root, time, in_other_kinds)
    return Timing(trace, parent, steps, side, groups, kernels), fused_into
