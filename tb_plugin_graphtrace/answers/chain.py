"""The longest chain of dependent ops in one step, and how much slack every other op has.

A unit is an op, or a loop with all its ops, and is known by one row.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..join.batches import loops_of_batches
from ..model.adjacency import Adjacency, adjacency, nearest_marked
from ..model.columns import Ints, Mask, distinct, group_rows, ints, mask_of, max_by, min_by, sum_by, where
from ..model.graph import Graph
from ..model.intervals import covered_by
from ..model.ops import Trait, having
from ..model.progress import stage
from ..model.report import JoinedReport
from ..model.timing import Timing
from .neighbours import dependencies
from .phases import input_rows
from .pieces import model_kernels
from .study import Study


@dataclass(frozen=True, eq=False)
class Chain:
    """The links of a chain in order, as columns. Times are picoseconds."""

    rows: Ints = field(default_factory=lambda: ints([]))
    times: Ints = field(default_factory=lambda: ints([]))
    members: dict[int, dict[int, int]] = field(default_factory=dict)  # by a loop's row, the time of each row in it
    ran: Ints = field(default_factory=lambda: ints([]))  # every row that ran, on the chain or off it
    slack: Ints = field(default_factory=lambda: ints([]))  # of each of those

    @property
    def length(self) -> int:
        return int(self.times.sum())


@stage("Finding the longest chain")
def longest_chain(study: Study, step: int) -> Chain:
    """Finds the longest chain of dependent ops.

    On a device, each kernel also waits for the one before it on its stream. On a host, graphs are chains apart.
    """
    report, timing = study.report, study.timing
    counts = timing.groups.on_main_side & ~input_rows(report)[timing.groups.row]
    kernels = np.flatnonzero((timing.kernels.step == step) & counts[timing.kernels.group] & model_kernels(study))
    units = _Units(report, timing.steps.batches > 1)
    kernels = kernels[~units.is_opened_loop[timing.rows_of(kernels)]]
    if timing.side == "device":
        return _longest(timing, _with_stream_order(timing, units.that_ran(timing, _on_busiest_device(timing, kernels))))
    graph = report.rows.graph[timing.rows_of(kernels)]
    paired = (position for position, shown in enumerate(report.graphs) if shown.why is not None)
    chains = (_longest(timing, units.that_ran(timing, kernels[graph == position])) for position in paired)
    return max(chains, key=lambda chain: chain.length, default=Chain())


class _Ran(NamedTuple):
    """The units that ran, numbered so that each comes after those that it waited for."""

    kernels: Ints
    unit: Ints  # by kernel
    row: Ints  # by unit
    before: Adjacency


class _Units:
    def __init__(self, report: JoinedReport, has_batches: bool) -> None:
        size = len(report.rows)
        self._of_row, self._graph = np.arange(size), report.rows.graph
        order, consumers, producers = [np.flatnonzero(~report.rows.on_graph)], [ints([])], [ints([])]
        # A loop of batches is the whole step, so the chain goes through its body.
        self.is_opened_loop = np.zeros(size, np.bool_)
        for shown in report.paired_graphs:
            graph, first, edges = shown.graph, shown.first_row, dependencies(report, shown)
            self.is_opened_loop[shown.rows] = opened = loops_of_batches(graph) & has_batches
            unit, heads = _units(graph, edges.consumer, edges.producer, opened)
            self._of_row[shown.rows] = first + unit
            order.append(first + heads)
            consumers.append(first + unit[edges.consumer])
            producers.append(first + unit[edges.producer])
        self._rank = np.zeros(size, np.int64)
        self._rank[np.concatenate(order)] = np.arange(sum(map(len, order)))
        consumer, producer = np.concatenate(consumers), np.concatenate(producers)
        forward = self._rank[producer] < self._rank[consumer]
        self._consumer, self._producer = consumer[forward], producer[forward]

    def that_ran(self, timing: Timing, kernels: Ints) -> _Ran:
        """Orders the units that ran. Each waited for the nearest ones upstream that ran before it.

        If an op began before its producer had ended, the optimizer had removed the edge between them.
        """
        of_kernel, size = self._of_row[timing.rows_of(kernels)], len(self._rank)
        rows = distinct(of_kernel)
        rows = rows[np.argsort(self._rank[rows], kind="stable")]
        number = np.zeros(size, np.int64)
        number[rows] = np.arange(len(rows))
        # Edges stay within a graph, so those of the graphs that did not run need no walk.
        near = np.isin(self._graph[self._consumer], distinct(self._graph[rows]))
        pairs = nearest_marked(self._consumer[near], self._producer[near], mask_of(rows, size))
        unit, waiting, awaited, events = (
            number[of_kernel],
            number[pairs[0]],
            number[pairs[1]],
            timing.kernels.event[kernels],
        )
        first_end = min_by(unit, timing.trace.end[events], len(rows))
        last_start = -min_by(unit, -timing.trace.start[events], len(rows))
        holds = first_end[awaited] <= last_start[waiting]
        return _Ran(kernels, unit, rows, adjacency(waiting[holds], awaited[holds], len(rows)))


def _units(graph: Graph, consumer: Ints, producer: Ints, opened: Mask) -> tuple[Ints, Ints]:
    """The op that stands for each op, which for a loop's ops is the loop; and those, producers first."""
    region, index = graph.ops.region, np.arange(len(graph.ops))
    # The last entry of each serves the ops that are in no region.
    owner = ints([*(each.owner for each in graph.regions), -1])[region]
    loop = ints([*(_outermost_loop(graph, each, opened) for each in range(len(graph.regions))), -1])[region]
    inner = np.flatnonzero(loop >= 0)
    # A loop's variable also comes from the round before, which would make the body one cycle.
    is_variable = having(graph.ops.traits, Trait.ARGUMENT) & (loop < 0) & (owner >= 0) & opened[owner]
    kept = ~is_variable[consumer] | (region[producer] == region[owner[consumer]])
    ops, others = np.r_[consumer[kept], inner, loop[inner]], np.r_[producer[kept], loop[inner], inner]
    if (others < ops).all():
        return index, index
    heads_loop, order = having(graph.ops.traits, Trait.HEADS_LOOP), []
    for component in adjacency(ops, others, len(index)).strong_components():
        head = component[0]
        if len(component) > 1:  # A loop that is no region is just a cycle.
            index[component] = head = min(component, key=lambda op: (loop[op] >= 0, not heads_loop[op], op))
        order.append(head)
    return index, ints(order)


def _outermost_loop(graph: Graph, innermost: int, opened: Mask) -> int:
    """The loop around a region that is not opened, or -1."""
    around = map(graph.regions.__getitem__, graph.regions_around(innermost))
    loops = [each.owner for each in around if each.kind in ("body", "condition") and not opened[each.owner]]
    return loops[-1] if loops else -1


def _on_busiest_device(timing: Timing, kernels: Ints) -> Ints:
    """Keeps only the busiest device's kernels where several ran the same op. The others ran beside them."""
    processor, rows = timing.groups.processor.codes[timing.kernels.group[kernels]], timing.rows_of(kernels)
    load = sum_by(processor, timing.kernels.time[kernels], len(timing.groups.processor.values))
    rank = np.argsort(np.argsort(load, kind="stable"))[processor]
    best = np.zeros(int(rows.max(initial=0)) + 1, np.int64)
    np.maximum.at(best, rows, rank)
    return kernels[np.flatnonzero(rank == best[rows])]


def _with_stream_order(timing: Timing, ran: _Ran) -> _Ran:
    """Units may take turns on a stream, so they go in the order in which they end there."""
    trace, events, size = timing.trace, timing.kernels.event[ran.kernels], len(ran.row)
    order = np.lexsort((min_by(ran.unit, ran.kernels, size), max_by(ran.unit, trace.end[events], size)))
    number = np.argsort(order)
    unit, stream = number[ran.unit], trace.track[events]
    queue, _ = group_rows(stream, unit)
    follows = np.diff(stream[queue]) == 0
    waiting = np.append(number[ran.before.owners], unit[queue[1:][follows]])
    awaited = np.append(number[ran.before.others], unit[queue[:-1][follows]])
    forward = awaited < waiting
    return _Ran(ran.kernels, unit, ran.row[order], adjacency(waiting[forward], awaited[forward], size))


def _longest(timing: Timing, ran: _Ran) -> Chain:
    if not ran.row.size:
        return Chain()
    weight, waiting, awaited = _elapsed(timing, ran), ran.before.owners, ran.before.others
    finish, remaining = _heaviest(weight, waiting, awaited), _heaviest(weight, awaited[::-1], waiting[::-1])
    links = ran.before.latest_chain(finish, int(finish.argmax()))[::-1]
    slack = finish.max() - finish - remaining + weight

    # One entry for each row that ran, in the order in which the units did.
    rows, size = timing.rows_of(ran.kernels), len(ran.row)
    examples, entry = group_rows(min_by(ran.unit, ran.kernels, size)[ran.unit], rows)
    row, unit = rows[examples], ran.unit[examples]
    time = sum_by(entry, timing.kernels.time[ran.kernels], len(examples)).astype(np.int64)
    is_loop = mask_of(unit[row != ran.row[unit]], size) & mask_of(links, size)
    members: dict[int, dict[int, int]] = {}
    for at in where(is_loop[unit]):
        members.setdefault(ran.row.item(unit[at]), {})[row.item(at)] = time.item(at)
    return Chain(ran.row[links], weight[links], members, row, slack[unit])


def _heaviest(weight: Ints, later: Ints, earlier: Ints) -> Ints:
    """The weight of the heaviest path to each unit, with its own. Each edge comes after all that lead to it."""
    totals = weight.copy()
    total, own = totals.data, weight.data  # Views give Python's numbers, and hold no object for each.
    for each, other in zip(later.data, earlier.data, strict=True):
        if (through := total[other] + own[each]) > total[each]:
            total[each] = through
    return totals


def _elapsed(timing: Timing, ran: _Ran) -> Ints:
    """Kernels that ran side by side, on several threads or streams, delay the step only once."""
    size = len(ran.row)
    time = sum_by(ran.unit, timing.kernels.time[ran.kernels], size)
    has_several = np.bincount(ran.unit, minlength=size) > 1
    own = has_several[ran.unit]
    events = timing.kernels.event[ran.kernels[own]]
    covered = covered_by(ran.unit[own], timing.trace.start[events], timing.trace.end[events], size)
    return np.where(has_several, np.minimum(time, covered), time).astype(np.int64)
