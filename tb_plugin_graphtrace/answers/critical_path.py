"""The longest chain of dependent ops in a typical step, and how much slack every other op has."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..model.adjacency import adjacency
from ..model.columns import Ints, covered
from ..model.graph import Graph
from ..model.ops import Trait, having
from ..model.report import JoinedReport
from ..model.rows import ShownGraph
from ..model.timing import Stats, Timing
from ..model.units import microseconds
from .neighbours import dependencies
from .phases import row_phases
from .stats import typical_step
from .study import Study
from .waits import input_waits


@dataclass(frozen=True)
class ChainLink:
    row: int
    time_us: float
    members: list[int]  # for a loop, the rows that ran in it


@dataclass(frozen=True)
class Chain:
    step: int | None = None
    note: str | None = None
    step_us: float = 0.0
    length_us: float = 0.0
    input_wait_us: float = 0.0
    rest_us: float = 0.0
    links: list[ChainLink] = field(default_factory=list)
    slack_us: dict[int, float] = field(default_factory=dict)


def critical_path(study: Study, stats: Stats) -> Chain:
    report, timing = study.report, study.report.timing
    step = None if timing is None else typical_step(timing.steps, stats.steps)
    if timing is None or step is None:
        return Chain(note="A critical path needs a trace with at least one step.")
    graphs = report.paired_graphs
    if not graphs:
        return Chain(note="A critical path needs an op graph, and none was logged for this trace.")
    counts = timing.groups.ranks & ~row_phases(study).among("input")[timing.groups.row]
    kernels = np.flatnonzero((timing.kernels.step == step) & counts[timing.kernels.group])
    chain = max((_longest_chain(report, shown, timing, kernels) for shown in graphs), key=lambda each: each.length_us)
    step_us, note = microseconds(timing.steps.wall[step]), None
    if chain.length_us > step_us:
        note = "The chain is longer than the step, because some of its loops or devices overlapped."
    elif sum(bool(stats.count[shown.rows].any()) for shown in graphs) > 1:
        note = "Several graphs run in a step. This is the longest chain in any one; the others are in the rest."
    spare = max(step_us - chain.length_us, 0.0)
    wait = round(min(microseconds(input_waits(study)[step]), spare), 3)
    return replace(chain, step=step, note=note, step_us=step_us, input_wait_us=wait, rest_us=round(spare - wait, 3))


def _longest_chain(report: JoinedReport, shown: ShownGraph, timing: Timing, kernels: Ints) -> Chain:
    edges = dependencies(report, shown)
    producers = adjacency(edges.consumer, edges.producer, len(shown.graph.ops)).lists()
    unit, order = _units(shown.graph, producers)
    ran: dict[int, list[int]] = defaultdict(list)
    members: dict[int, set[int]] = defaultdict(set)
    for kernel, row in zip(kernels.tolist(), timing.groups.row[timing.kernels.group[kernels]].tolist(), strict=True):
        if shown.holds(row):
            ran[unit[row - shown.first_row]].append(kernel)
            members[unit[row - shown.first_row]].add(row)
    weight = {each: _elapsed(timing, own) for each, own in ran.items()}
    before = _waited_for(timing, ran, producers, unit, order)

    finish: dict[int, int] = {}
    tail = dict.fromkeys(before, 0)
    for each, others in before.items():
        finish[each] = weight[each] + max((finish[other] for other in others), default=0)
    for each, others in reversed(before.items()):
        for other in others:
            tail[other] = max(tail[other], tail[each] + weight[each])

    last = max(finish, key=finish.__getitem__, default=None)
    length = 0 if last is None else finish[last]
    links = []
    while last is not None:
        row = shown.first_row + last
        links.append(
            ChainLink(row, microseconds(weight[last]), [] if members[last] == {row} else sorted(members[last]))
        )
        last = max(before[last], key=finish.__getitem__, default=None)
    slack = {row: microseconds(length - finish[each] - tail[each]) for each in ran for row in sorted(members[each])}
    return Chain(length_us=microseconds(length), links=links[::-1], slack_us=slack)


def _waited_for(
    timing: Timing, ran: dict[int, list[int]], producers: list[list[int]], unit: list[int], order: list[int]
) -> dict[int, list[int]]:
    """For each unit that ran, producers first, the nearest ones upstream that ran before it.

    If an op began before its producer had ended, the optimizer had removed the edge between them.
    """
    events = {each: timing.kernels.event[own] for each, own in ran.items()}
    first_end = {each: int(timing.trace.end[own].min()) for each, own in events.items()}
    inputs: dict[int, set[int]] = defaultdict(set)
    for index, own_producers in enumerate(producers):
        inputs[unit[index]].update(unit[producer] for producer in own_producers)
    upstream: dict[int, frozenset[int]] = {}
    before = {}
    for each in order:
        sets = [upstream[other] for other in inputs[each] if other != each and upstream[other]]
        nearest_timed = sets[0] if len(sets) == 1 else frozenset().union(*sets)
        upstream[each] = frozenset([each]) if each in ran else nearest_timed
        if each in ran:
            last_start = int(timing.trace.start[events[each]].max())
            before[each] = sorted(other for other in nearest_timed if first_end[other] <= last_start)
    return before


def _elapsed(timing: Timing, kernels: list[int]) -> int:
    """Kernels that ran side by side, on several threads or devices, delay the step only once."""
    if len(kernels) == 1:
        return int(timing.kernels.time[kernels[0]])
    events = timing.kernels.event[kernels]
    return min(int(timing.kernels.time[kernels].sum()), covered(timing.trace.start[events], timing.trace.end[events]))


def _units(graph: Graph, producers: list[list[int]]) -> tuple[list[int], list[int]]:
    """The op that stands for each op, which for a loop's ops is the loop; and those, producers first."""
    loop_of = list(range(len(graph.ops)))
    edges = [list(each) for each in producers]
    heads_loop = having(graph.ops.traits, Trait.HEADS_LOOP).tolist()
    for index, innermost in enumerate(graph.ops.region.tolist()):
        for region in graph.regions_around(innermost):
            if graph.regions[region].kind in ("body", "condition"):
                loop_of[index] = graph.regions[region].owner
        if loop_of[index] != index:
            edges[index].append(loop_of[index])
            edges[loop_of[index]].append(index)
    unit, order = [0] * len(edges), []
    for component in _strong_components(edges):
        # A loop that is no region is just a cycle.
        head = min(component, key=lambda i: (loop_of[i] != i, not heads_loop[i], i))
        order.append(head)
        for index in component:
            unit[index] = head
    return unit, order


def _strong_components(edges: Sequence[Sequence[int]]) -> list[list[int]]:
    """Tarjan's algorithm, without recursion. A component comes after all those that its edges lead to."""
    number, low, done = [-1] * len(edges), [0] * len(edges), [False] * len(edges)
    components: list[list[int]] = []
    stack: list[int] = []
    for root in range(len(edges)):
        work = [(root, 0)] if number[root] < 0 else []
        while work:
            node, position = work.pop()
            if position == 0:
                number[node] = low[node] = len(stack)
                stack.append(node)
            elif not done[edges[node][position - 1]]:
                low[node] = min(low[node], low[edges[node][position - 1]])
            if position < len(edges[node]):
                work.append((node, position + 1))
                if number[edges[node][position]] < 0:
                    work.append((edges[node][position], 0))
            elif low[node] == number[node]:
                components.append(stack[number[node] :])
                del stack[number[node] :]
                for member in components[-1]:
                    done[member] = True
    return components
