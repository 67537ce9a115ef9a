"""Puts each group of kernels on one row: an op of a graph, an instruction of a program, or a row of its own."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

import numpy as np

from ..frameworks.base import RanOp, framework_named
from ..model.adjacency import adjacency
from ..model.coded import Codebook, Coded
from ..model.columns import Floats, Ints, distinct, ints, mask_of, order_by, where
from ..model.graph import Graph
from ..model.labels import Labels
from ..model.names import leaf_of
from ..model.ops import Trait
from ..model.rows import Match
from ..model.trace import Kind, Label, Trace
from .calls import Function, Site, function_of
from .pairing import Pairing, Sample, TimedOp, sampled
from .rows import ApartRow, RowTable

_MATCHES: tuple[Match | None, ...] = (None, *get_args(Match))
_GUESS = _MATCHES.index("guess")


class Ran(NamedTuple):
    """The groups of kernels, as columns. A group has one label and one call site."""

    sites: Coded[Site]
    labels: Ints
    times: Floats


class Placed(NamedTuple):
    row: Ints  # by group
    match: Coded[Match | None]  # by group
    # For a row that kernels hold, the rows that are charged with those kernels, the costliest first.
    fused_into: dict[int, list[int]]


def optimized_names(graph: Graph, trace: Trace) -> frozenset[str]:
    """Gives the names in the optimized graph, or none if that was not logged."""
    return graph.optimized or trace.optimized or frozenset()


class _Named:
    """The ops that have a kernel under their own name. Only a fused kernel asks, and about few of them."""

    def __init__(self, graph: Graph, ops: Ints, groups: Ints, labels: Labels) -> None:
        self._graph, self._labels = graph, labels
        self._groups = adjacency(ops, groups, len(graph.ops))

    def __contains__(self, op: object) -> bool:
        if not isinstance(op, int) or op < 0:
            return False
        name, written_name = self._graph.ops.name[op], framework_named(self._graph.framework).written_name
        return any(name.endswith(written_name(self._labels.name(group))) for group in self._groups[op])


class Placement:
    """There can be a million groups, so the usual ones are placed as columns, and only the rest one by one."""

    def __init__(self, trace: Trace, ran: Ran, table: RowTable, pairing: Pairing) -> None:
        self._trace, self._table, self._pairing = trace, table, pairing
        self._instructions = functools.cache(_instructions)
        self._origins: dict[Label, list[str]] = {}
        # By group.
        self._sites, self._times = ran.sites, ran.times
        self._labels = trace.labels.take(ran.labels)
        self._rows = np.full(len(ran.labels), -1)
        self._matches = np.zeros(len(ran.labels), np.int32)  # positions in _MATCHES
        self._fused_into: dict[int, set[int]] = defaultdict(set)

    def place(self) -> Placed:
        self._place_on_own_graph()
        members = self._members()
        pairs = self._pairing.pair({function: self._sample(groups) for function, groups in members.items()})

        # By graph and first row, the groups to look for, and under which prefix.
        sought: dict[tuple[Graph, int], list[tuple[Ints, str]]] = defaultdict(list)
        for function, pair in pairs.items():
            title = "" if pair.base or pair.forward_only else function.title
            first_row = self._table.show(pair.graph, pair.why, title, pair.copy, pair.forward_only)
            sought[pair.graph, first_row].append((members[function], pair.base))
        for (graph, first_row), parts in sought.items():
            self._place_on_graph(graph, first_row, parts)
        for groups in (members[function] for function, pair in pairs.items() if not pair.certain):
            self._matches[groups[self._rows[groups] >= 0]] = _GUESS
        self._place_on_programs()
        for group in where(self._rows < 0):
            self._rows[group] = self._table.add_apart(_apart_row(self._sites[group], self._labels[group]))
        return Placed(self._rows, Coded(self._matches, _MATCHES), self._costliest_first())

    def _costliest_first(self) -> dict[int, list[int]]:
        rows = max(map(max, self._fused_into.values()), default=0) + 1
        time = np.bincount(self._rows, self._times, minlength=rows)
        return {row: sorted(held, key=lambda each: (-time[each], each)) for row, held in self._fused_into.items()}

    def _place_on_own_graph(self) -> None:
        if (graph := self._trace.graph) is None or not len(graph.ops):
            return
        first_row, templates = (
            self._table.show(graph, "it is made of the ops that this trace ran"),
            self._labels.template,
        )
        op = ints(-1 if each.op_id is None else graph.op_ids[each.op_id] for each in templates.values)[templates.codes]
        self._rows[op >= 0], self._matches[op >= 0] = first_row + op[op >= 0], _MATCHES.index("exact")

    def _members(self) -> dict[Function, Ints]:
        """Gives the groups that name an op, by the function in whose graph to look for them."""
        book: Codebook[Function] = Codebook()
        function = np.full(len(self._labels), -1)
        sites = [self._sites.values[code] for code in distinct(self._sites.codes).tolist()]
        # Tracing also folds constants, under the Python function's name.
        traced = {site.function.title: site.function for site in sites if not site.folding and site.function.name}
        of_site = (
            traced.get(each.function.name, each.function) if each.folding else each.function
            for each in self._sites.values
        )
        is_op = self._labels.of_kind(Kind.OP) & self._sites.matching(lambda site: site.function.kind != "eager")
        is_op &= self._rows < 0
        function[is_op] = ints(map(book.code, of_site))[self._sites.codes[is_op]]
        for group, caller in self._callers_of_instructions():
            function[group] = book.code(caller)
        groups = adjacency(function[function >= 0], np.flatnonzero(function >= 0), len(book.values))
        members = zip(book.values, np.split(groups.others, groups.first[1:-1]), strict=False)
        return dict(sorted((each for each in members if each[1].size), key=lambda each: each[1][0]))

    def _callers_of_instructions(self) -> Iterator[tuple[int, Function]]:
        """A program's worker threads do not show the function that called it, so it has just one."""
        labels, groups = self._labels, where(self._labels.of_kind(Kind.INSTRUCTION))
        functions = ((group, self._sites[group].function) for group in groups)
        callers = {labels[group].program: function for group, function in functions if function.kind == "named"}
        for group, label in ((group, labels[group]) for group in groups):
            if not self._table.is_shown(self._program(label)) and self._op_names(group):
                yield group, callers.get(label.program) or function_of("unnamed", label.module, label)

    def _sample(self, groups: Ints) -> Sample:
        """Folding a constant says little about which graph ran, so it counts only where nothing else did."""
        templates = self._labels.template.take(groups)
        telling = np.ones(len(groups), np.bool_)
        for is_weak in (
            self._sites.matching(lambda site: site.folding)[groups],
            templates.matching(lambda each: each.collective),
            templates.matching(lambda each: framework_named(each.framework).traits(each.type) & Trait.DEBUGS),
        ):
            if (telling & ~is_weak).any():
                telling &= ~is_weak
        chosen = self._spread_by_time(groups[telling])
        ops = [TimedOp(self._ran_op(group, self._op_names(group)[0]), self._times.item(group)) for group in chosen]
        return Sample(ops, int(telling.sum()))

    def _spread_by_time(self, groups: Ints) -> list[int]:
        """Picks groups from the slowest to the quickest. Ties go by name, so that the file's order does not matter."""

        def rank(group: int) -> tuple[object, ...]:
            return (
                -self._times.item(group),
                self._op_names(group)[0],
                self._labels.template[group].type,
                self._sites[group].path,
            )

        groups = groups[order_by(-self._times[groups])]
        times = self._times[groups]
        ascending = times[sampled(len(groups))][::-1]
        tied = ascending.take(ascending.searchsorted(times), mode="clip") == times
        groups[tied] = sorted(groups[tied].tolist(), key=rank)
        chosen: list[int] = groups[sampled(len(groups))].tolist()
        return chosen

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
        if self._labels.template[group].kind != Kind.INSTRUCTION:
            return (self._labels.name(group),)
        if (label := self._labels[group]) not in self._origins:
            self._origins[label] = self._origins_of(label)
        return self._origins[label]

    def _origins_of(self, label: Label) -> list[str]:
        if instruction := self._instruction(label):
            program, op = instruction
            return program.facts.origins(op)
        return [label.origin] if label.origin else []

    def _ran_op(self, group: int, name: str) -> RanOp:
        label = self._labels.template[group]
        return RanOp(name, label.type, self._sites[group].path, label.op_id)

    def _find_on_graph(self, graph: Graph, first_row: int, groups: Ints, base: str) -> Ints:
        """The op that each group names, before fusions are undone; or -1."""
        matcher = self._pairing.matcher(graph)
        ops = np.full(len(groups), -1) if base else self._unchanged_ops(graph, groups)
        self._matches[groups[ops >= 0]] = _MATCHES.index("exact")
        for position in where(ops < 0):
            group = groups.item(position)
            matches = [
                each for name in self._op_names(group) if (each := matcher.find(self._ran_op(group, name), base))
            ]
            if not matches:
                continue
            op, match = matches[0]
            is_renamed = match == "exact" and self._labels.template[group].kind == Kind.INSTRUCTION
            ops[position], self._matches[group] = op, _MATCHES.index("rewritten" if is_renamed else match)
            self._absorb(first_row, [other.op for other in matches[1:] if other.match != "guess"], op)
        return ops

    def _unchanged_ops(self, graph: Graph, groups: Ints) -> Ints:
        """The op that has a kernel's very name and type, as most have; else -1."""
        templates = self._labels.template.take(groups)
        ops = self._pairing.matcher(graph).by_name.positions(self._labels.take(groups).names())
        code_of_type = {op_type: code for code, op_type in enumerate(graph.ops.type.values)}.get
        has_type = (
            ints(code_of_type(each.type, -1) for each in templates.values)[templates.codes] == graph.ops.type.codes[ops]
        )
        is_plain = (
            templates.matching(lambda each: each.kind == Kind.OP and each.op_id is None)
            & self._sites.matching(lambda site: not site.path)[groups]
        )
        return np.where(has_type & is_plain, ops, -1)

    def _place_on_graph(self, graph: Graph, first_row: int, sought: list[tuple[Ints, str]]) -> None:
        ops = np.concatenate([self._find_on_graph(graph, first_row, groups, base) for groups, base in sought])
        groups = np.concatenate([groups for groups, _ in sought])
        groups, ops = groups[ops >= 0], ops[ops >= 0]
        named = _Named(graph, ops, groups, self._labels)
        # Better no op than a guess mixed into a known time.
        is_guess = self._matches[groups] == _GUESS
        dropped = is_guess & mask_of(ops[~is_guess], len(graph.ops))[ops]
        self._matches[groups[dropped]] = _MATCHES.index(None)
        groups, ops = groups[~dropped], ops[~dropped]
        self._rows[groups] = first_row + ops

        matcher, optimized = self._pairing.matcher(graph), optimized_names(graph, self._trace)
        may_fuse = self._labels.matching(lambda each: matcher.may_fuse(each.type))[groups]
        for group, op in zip(groups[may_fuse].tolist(), ops[may_fuse].tolist(), strict=True):
            if (fusion := matcher.fusion(self._labels.template[group].type, op, named, optimized)) is not None:
                self._rows[group] = first_row + fusion.worker
                self._absorb(first_row, fusion.members, fusion.worker)
                if not fusion.certain:
                    self._matches[group] = _GUESS

    def _absorb(self, first_row: int, members: Sequence[int], worker: int) -> None:
        for member in members:
            if member != worker:
                self._fused_into[first_row + member].add(first_row + worker)

    def _place_on_programs(self) -> None:
        labels, groups = self._labels, where(self._labels.of_kind(Kind.INSTRUCTION))
        instructions = {group: instruction for group in groups if (instruction := self._instruction(labels[group]))}
        for group, (program, op) in instructions.items():
            if self._rows[group] < 0:
                why = f"it is the {program.origin} that the profile holds for these kernels"
                self._rows[group] = self._table.show(program, why) + op
                self._matches[group] = _MATCHES.index("rewritten" if labels[group].buffer else "exact")
        for group, (program, op) in instructions.items():
            if self._table.is_shown(program):
                row = self._table.show(program) + op
                if self._rows[group] != row:
                    self._fused_into[row].add(self._rows.item(group))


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
