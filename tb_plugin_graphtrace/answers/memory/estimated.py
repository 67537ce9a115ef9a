"""Estimates memory from shapes: an output lives from the start of its op to the end of the last op that uses it."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...model.columns import where
from ...model.dataflow import dataflow_order
from ...model.edges import EdgeKind
from ...model.progress import stage
from ...model.rows import ShownGraph
from ...model.tensors import size_in_bytes
from ...model.text import tensor_text
from ...model.timing import Stats
from ...model.units import counted
from ..cost.notes import batch_note
from ..study import Study
from ..tensors import cost_models
from .blocks import Account, Block, as_columns, joined
from .kinds import kinds_by_time, variables
from .step import StepTimes, step_times

_Tensor = tuple[int, int]  # an op and a port


@stage("Estimating memory")
def estimated(study: Study, stats: Stats) -> Account | None:
    if not stats.steps:
        return None
    times = step_times(study, stats)
    graphs = [
        each
        for each in study.report.paired_graphs
        if times.ran[each.rows].any() and not each.graph.dialect.plans_memory
    ]
    lives = [_Lives(study, shown, times) for shown in graphs if shown.graph.has_edges]
    made = as_columns([block for each in lives for block in each.made()])
    if not len(made.row):
        return None
    made = dataclasses.replace(made, kind=kinds_by_time(study, made.row, made.start, made.end))
    # Several functions may use one variable, and nothing says which are the same.
    main = max(lives, key=lambda each: len(each.shown.graph.ops))
    lasting = as_columns([*variables(study, main.shown), *main.given()])

    how = study.timing.trace.facts.how_to_record_allocations
    notes = [f"It misses the temporaries that kernels take for themselves, which can be most of a peak. {how}".strip()]
    if unsized := sum(each.unsized for each in lives):
        notes.append(f"It leaves out {counted(unsized, 'tensor')} of unknown size.")
    notes += filter(None, [batch_note(study)])
    source = f"Estimated, from shapes and the order in which ops ran in step {times.number}."
    return Account("estimated", joined(made, lasting), times.span, times.span, source, notes, partial=True)


class _Lives:
    """The lifetimes of the tensors of one graph."""

    def __init__(self, study: Study, shown: ShownGraph, times: StepTimes) -> None:
        self.shown, self.unsized = shown, 0
        self._graph, self._model, self._times = shown.graph, cost_models(study)[shown.graph], times
        outcomes, first = study.report.outcomes, shown.first_row
        into = outcomes.fused_into[shown.rows] - first
        # By op, the one whose kernel it ran in.
        self._kernel = np.where((into >= 0) & (into < len(into)), into, np.arange(len(into))).tolist()
        self._took_part = outcomes.status.among("ran", "fused", "not_recorded")[shown.rows]
        self._ran, self._runs = times.ran[shown.rows].tolist(), times.runs[shown.rows]
        self._start, self._first_end, self._last_end = (
            column[shown.rows].tolist() for column in (times.first_start, times.first_end, times.last_end)
        )
        self._is_input = shown.graph.ops.is_input.tolist()
        self._order = dataflow_order(self._graph).tolist()
        self._place_untimed()

    def _place_untimed(self) -> None:
        """An op that left no event ran as soon as its inputs were there."""
        producers = self._graph.edges.producers.lists()
        placed = [False] * len(producers)
        for op in self._order:
            if self._ran[kernel := self._kernel[op]]:
                times = self._start[kernel], self._first_end[kernel], self._last_end[kernel]
            elif not producers[op]:
                times = (self._times.span[0],) * 3
            else:
                ready = max(
                    (self._first_end[each] for each in producers[op] if placed[each]), default=self._times.span[0]
                )
                times = ready, ready, ready
            self._start[op], self._first_end[op], self._last_end[op] = times
            placed[op] = True

    def _owners(self) -> dict[_Tensor, _Tensor]:
        """Maps each output that only shows another's memory to that other."""
        owners: dict[_Tensor, _Tensor] = {}
        for op in filter(self._model.may_view().tolist().__getitem__, self._order):
            for port in range(len(self._graph.facts.outputs(op))):
                if (viewed := self._model.viewed(op, port)) is not None:
                    owners[op, port] = owners.get(viewed[:2], viewed[:2])
        return owners

    def _loop_around(self, op: int) -> int:
        regions = self._graph.regions
        bodies = (
            each for each in self._graph.regions_around(self._graph.op(op).region) if regions[each].kind == "body"
        )
        return next(bodies, -1)

    def _ends(self, owners: dict[_Tensor, _Tensor]) -> dict[_Tensor, int]:
        """Finds when each tensor that leaves its kernel is last used. In a loop, that of the first round."""
        graph, edges = self._graph, self._graph.edges
        loops = [self._loop_around(op) for op in range(len(graph.ops))] if graph.regions else [-1] * len(graph.ops)
        ends: dict[_Tensor, int] = defaultdict(int)
        used = (edges.kind != EdgeKind.CONTROL) & (edges.producer >= 0) & self._took_part[edges.consumer]
        for consumer, op, port in zip(
            *(each[used].tolist() for each in (edges.consumer, edges.producer, edges.port)), strict=True
        ):
            op, port = owners.get((op, port), (op, port))
            if op >= 0 and self._kernel[op] != self._kernel[consumer]:
                end = self._first_end[consumer] if loops[op] == loops[consumer] else self._last_end[consumer]
                if end > ends[op, port]:
                    ends[op, port] = end
        for op in graph.outputs or where((edges.consumers.counts == 0) & graph.ops.role.among("identity")):
            ends[owners.get((op, 0), (op, 0))] = self._times.span[1]
        return ends

    def _saved(self, owners: dict[_Tensor, _Tensor]) -> dict[_Tensor, tuple[int, int]]:
        """What loops keep from each round: how many there are, and when the last op that uses the loop ends."""
        graph, by_op = self._graph, {}
        rounds: dict[int, int] = defaultdict(int)
        ended: dict[int, int] = defaultdict(int)  # by loop
        in_loops = [(op, body) for op in where(graph.ops.region >= 0) if (body := self._loop_around(op)) >= 0]
        for op, body in in_loops:
            loop = graph.regions[body].owner
            ended[loop] = max(ended[loop], self._last_end[op])
            rounds[loop] = max(rounds[loop], 0 if self._is_input[op] else int(self._runs[op]))
        for op, body in in_loops:
            if self._took_part[op] and (saved := self._model.saved(op)) is not None:
                loop = graph.regions[body].owner
                users = (ended.get(each, self._last_end[each]) for each in (loop, *graph.edges.consumers[loop]))
                by_op[owners.get(saved[:2], saved[:2])] = max(rounds[loop], 1), max(users)
        return by_op

    def made(self) -> Iterator[Block]:
        owners, is_work = self._owners(), self._graph.ops.role.among("") & ~self._graph.holds_ops & self._took_part
        ends, saved = self._ends(owners), self._saved(owners)
        described = functools.cache(lambda tensor: (size_in_bytes(tensor.dtype, tensor.dims), tensor_text(tensor)))
        for op in where(is_work):
            for port, tensor in enumerate(self._model.outputs(op)):
                is_inside_kernel = (op, port) not in ends and (
                    self._kernel[op] != op or not self._ran[op] or self._has_members(op)
                )
                if (op, port) in owners or is_inside_kernel:
                    continue
                size, shape = described(tensor)
                self.unsized += size is None and tensor.dims != () and (op, port) in ends
                copies, kept_until = saved.get((op, port), (1, 0))
                end = max(ends.get((op, port), 0), kept_until, self._first_end[op], self._start[op] + 1)
                # A loop's variable is its input at first, and counts only as what is kept of it.
                if size and (not self._is_input[op] or (op, port) in saved):
                    shape += f", from {copies} rounds" if copies > 1 else ""
                    yield Block(
                        self.shown.first_row + self._kernel[op],
                        size * copies,
                        "temporaries",
                        self._start[op],
                        end,
                        shape,
                    )

    def _has_members(self, op: int) -> bool:
        return any(self._kernel[each] == op for each in self._graph.edges.consumers[op])

    def given(self) -> Iterator[Block]:
        """The arguments and the constants, which are there throughout."""
        ops = self._graph.ops
        for op in where(ops.role.among("placeholder", "constant") & (self._graph.edges.consumers.counts > 0)):
            for tensor in self._model.outputs(op):
                if tensor.dims and (size := size_in_bytes(tensor.dtype, tensor.dims)):
                    yield Block(self.shown.first_row + op, size, "inputs", shape=tensor_text(tensor))
