"""Puts each group of kernels on one row: an op of a graph, an instruction of a program, or a row of its own."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..frameworks.base import RanOp, framework_named
from ..model.coded import Coded, coded
from ..model.columns import Ints, ints
from ..model.graph import Graph
from ..model.names import leaf_of
from ..model.ops import Trait
from ..model.rows import Match
from ..model.trace import Kind, Label, Trace
from .calls import Function, Site, function_of
from .pairing import Pairing, Sample, TimedOp, sampled
from .rows import ApartRow, RowTable


class Ran(NamedTuple):
    """Columns with one entry per group of kernels: those with one label from one call site."""

    sites: list[Site]
    labels: list[Label]
    times: list[float]


class Placed(NamedTuple):
    row: Ints  # by group
    match: Coded[Match | None]  # by group
    # For a row that some kernel holds, the row that is charged with that kernel.
    fused_into: dict[int, int]


def optimized_names(graph: Graph, trace: Trace) -> frozenset[str]:
    """Empty if no optimized graph was logged."""
    return graph.optimized or trace.optimized or frozenset()


class Placement:
    """There can be a million groups, so nothing here keeps an object for each."""

    def __init__(self, trace: Trace, ran: Ran, table: RowTable, pairing: Pairing) -> None:
        self._trace, self._ran, self._table, self._pairing = trace, ran, table, pairing
        self._instructions = functools.cache(_instructions)
        self._origins = functools.cache(self._origins_of)
        # By group.
        self._rows: list[int] = [-1] * len(ran.labels)
        self._matches: list[Match | None] = [None] * len(ran.labels)
        self._fused_into: dict[int, int] = {}

    def place(self) -> Placed:
        members: dict[Function, list[int]] = defaultdict(list)
        for group, function in enumerate(self._functions()):
            if function is not None and self._op_names(group):
                members[function].append(group)
        samples = {function: self._sample(groups) for function, groups in members.items()}

        # By graph and first row, the prefix under which to look for each group.
        bases: dict[tuple[Graph, int], dict[int, str]] = defaultdict(dict)
        pairs = self._pairing.pair(samples)
        for function, pair in pairs.items():
            title = "" if pair.base or pair.forward_only else function.title
            first_row = self._table.show(pair.graph, pair.why, title, pair.copy, pair.forward_only)
            bases[pair.graph, first_row].update(dict.fromkeys(members[function], pair.base))
        for (graph, first_row), base_of in bases.items():
            self._place_on_graph(graph, first_row, base_of)
        for group in (group for function, pair in pairs.items() if not pair.certain for group in members[function]):
            if self._rows[group] >= 0:
                self._matches[group] = "guess"
        self._place_on_programs()
        for group, row in enumerate(self._rows):
            if row < 0:
                self._rows[group] = self._table.add_apart(_apart_row(self._ran.sites[group], self._ran.labels[group]))
        return Placed(ints(self._rows), coded(self._matches), self._fused_into)

    def _functions(self) -> Iterator[Function | None]:
        """The function whose graph to look in. A program's worker threads do not show it, so it has just one."""
        sites, labels, _ = self._ran
        callers = {
            label.program: site.function
            for site, label in zip(sites, labels, strict=True)
            if label.kind == Kind.INSTRUCTION and site.function.kind == "named"
        }
        # Tracing also folds constants, under the Python function's name.
        traced = {site.function.title: site.function for site in sites if not site.folding and site.function.name}
        for site, label in zip(sites, labels, strict=True):
            if label.kind == Kind.INSTRUCTION:
                wanted_as_program = self._table.is_shown(self._program(label))
                caller = callers.get(label.program) or function_of("unnamed", label.module, label)
                yield None if wanted_as_program else caller
            elif label.kind != Kind.OP or site.function.kind == "eager":
                yield None
            else:
                yield traced.get(site.function.name, site.function) if site.folding else site.function

    def _sample(self, groups: list[int]) -> Sample:
        """Folding a constant says little about which graph ran, so it counts only where nothing else did."""
        sites, labels, times = self._ran
        ran = [group for group in groups if not sites[group].folding] or groups
        ran = [group for group in ran if not labels[group].collective] or ran
        traits = {group: framework_named(labels[group].framework).traits(labels[group].type) for group in ran}
        ran = [group for group in ran if not traits[group] & Trait.DEBUGS] or ran
        ran.sort(key=lambda group: (-times[group], self._op_names(group)[0], labels[group].type, sites[group].path))
        ops = [TimedOp(self._ran_op(group, self._op_names(group)[0]), times[group]) for group in sampled(ran)]
        return Sample(ops, len(ran))

    def _program(self, label: Label) -> Graph | None:
        programs = self._trace.programs
        if label.program is not None:
            return programs.get(label.program)
        return next((graph for graph in programs.values() if graph.function == label.module), None)

    def _instruction(self, label: Label) -> tuple[Graph, int] | None:
        program = self._program(label) if label.kind == Kind.INSTRUCTION else None
        op = None if program is None else self._instructions(program).get(label.name)
        return None if program is None or op is None else (program, op)

    def _op_names(self, group: int) -> Sequence[str]:
        """The ops that a kernel says it is, the main one first."""
        label = self._ran.labels[group]
        return self._origins(label) if label.kind == Kind.INSTRUCTION else (label.name,)

    def _origins_of(self, label: Label) -> list[str]:
        if instruction := self._instruction(label):
            program, op = instruction
            return program.facts.origins(op)
        return [label.origin] if label.origin else []

    def _ran_op(self, group: int, name: str) -> RanOp:
        label = self._ran.labels[group]
        return RanOp(name, label.type, self._ran.sites[group].path, label.op_id)

    def _find_on_graph(self, graph: Graph, first_row: int, base_of: dict[int, str]) -> dict[int, int]:
        """The op that each group names, before fusions are undone."""
        matcher, op_of = self._pairing.matcher(graph), {}
        for group, base in base_of.items():
            found = [each for name in self._op_names(group) if (each := matcher.find(self._ran_op(group, name), base))]
            if not found:
                continue
            op_of[group], match = found[0]
            is_renamed = match == "exact" and self._ran.labels[group].kind == Kind.INSTRUCTION
            self._matches[group] = "rewritten" if is_renamed else match
            if len(found) > 1:
                self._absorb(first_row, [other.op for other in found[1:] if other.match != "guess"], op_of[group])
        return op_of

    def _place_on_graph(self, graph: Graph, first_row: int, base_of: dict[int, str]) -> None:
        matcher, written_name = self._pairing.matcher(graph), framework_named(graph.framework).written_name
        labels, optimized = self._ran.labels, optimized_names(graph, self._trace)
        op_of = self._find_on_graph(graph, first_row, base_of)
        timed = {op for group, op in op_of.items() if self._matches[group] != "guess"}
        named = {op for group, op in op_of.items() if graph.ops.name[op].endswith(written_name(labels[group].name))}
        for group, op in op_of.items():
            if self._matches[group] == "guess" and op in timed:
                self._matches[group] = None  # Better no op than a guess mixed into a known time.
                continue
            fusion = matcher.fusion(labels[group].type, op, named, optimized)
            self._rows[group] = first_row + (op if fusion is None else fusion.worker)
            if fusion is not None:
                self._absorb(first_row, fusion.members, fusion.worker)
                if not fusion.certain:
                    self._matches[group] = "guess"

    def _absorb(self, first_row: int, members: Sequence[int], worker: int) -> None:
        for member in members:
            if member != worker:
                self._fused_into[first_row + member] = first_row + worker

    def _place_on_programs(self) -> None:
        labels = self._ran.labels
        instructions = {group: found for group, label in enumerate(labels) if (found := self._instruction(label))}
        for group, (program, op) in instructions.items():
            if self._rows[group] < 0:
                why = f"it is the {program.origin} that the profile holds for these kernels"
                self._rows[group] = self._table.show(program, why) + op
                self._matches[group] = "rewritten" if labels[group].buffer else "exact"
        for group, (program, op) in instructions.items():
            if self._table.is_shown(program):
                row = self._table.show(program) + op
                if self._rows[group] != row:
                    self._fused_into[row] = self._rows[group]


def _instructions(program: Graph) -> dict[str, int]:
    return {leaf_of(name): op for op, name in enumerate(program.ops.name)}


def _apart_row(site: Site, label: Label) -> ApartRow:
    function = site.function
    key = label.framework or function.framework
    framework = framework_named(key)
    owner = function.title or (f"function_{function.number}" if function.number > 1 else "trace")
    if label.kind == Kind.INSTRUCTION:
        name = f"{label.origin}/{label.name}" if label.origin else label.name
        owner = framework.function_name(label.module) or owner
        return ApartRow(owner, name, framework.wording.instruction_type, "model", key)
    name = "/".join((*site.path, framework.written_name(label.name)))
    if label.kind == Kind.ITERATOR:
        return ApartRow(framework.wording.pipeline, name, label.type, "data", key)
    if function.kind == "data":
        return ApartRow(f"{framework.wording.pipeline}.function_{function.number}", name, label.type, "data", key)
    if label.kind == Kind.EAGER_OP or function.kind == "eager":
        return ApartRow("eager", name, label.type, "eager", key)
    return ApartRow(owner, name, label.type, "model", key)
