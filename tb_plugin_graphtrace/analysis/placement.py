"""Puts each group of kernels on one row: an op of a graph, an HLO instruction, or a row of its own."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..model.graph import Graph
from ..model.report import Category, Match, Row, ShownGraph
from ..model.trace import Kind, Label, Trace
from .calls import Function, Site
from .fusion import UNARY_CHAIN, bias_ops, find_fusion, fused_worker_type, unary_chain
from .matching import Found
from .names import function_name, without_counters
from .pairing import Pair, Pairing, RanOp
from .rows import RowTable


class Ran(NamedTuple):
    """All the kernels with one label from one call site."""

    site: Site
    label: Label
    time: float


class Placed(NamedTuple):
    row: int
    match: Match | None


def optimized_names(graph: Graph, trace: Trace) -> frozenset[str] | None:
    names = graph.optimized or (trace.optimized if graph.kind == "tensorflow" else None)
    return None if names is None else frozenset(map(without_counters, names))


class Placement:
    def __init__(self, trace: Trace, table: RowTable, graphs: Sequence[Graph], copies: Mapping[Graph, int]) -> None:
        self._trace, self._table = trace, table
        self._pairing = Pairing(graphs, copies)
        self._instructions = functools.cache(_instructions)
        self._placed: dict[int, Placed] = {}

    def place(self, ran: list[Ran]) -> list[Placed]:
        functions = self._functions(ran)
        ops: dict[Function, list[RanOp]] = defaultdict(list)
        members: dict[Function, list[int]] = defaultdict(list)
        for index, (each, function) in enumerate(zip(ran, functions, strict=True)):
            if function is not None and (names := self._op_names(each.label)):
                members[function].append(index)
                if not each.site.folding:
                    ops[function].append(RanOp(names[0], each.label.type, each.site.path, each.time))
        pairs = self._pairing.pair(ops)

        on_graph: dict[ShownGraph, list[tuple[int, Pair]]] = defaultdict(list)
        for function, pair in pairs.items():
            name = "" if pair.base else function_name(function.name)
            shown = self._table.show(pair.graph, pair.why, name, pair.copy)
            on_graph[shown] += [(index, pair) for index in members[function]]
        for shown, indexes in on_graph.items():
            self._place_on_graph(ran, shown, indexes)
        self._place_on_programs(ran)
        return [self._placed.get(index) or self._place_apart(each) for index, each in enumerate(ran)]

    def _functions(self, ran: list[Ran]) -> list[Function | None]:
        """The function whose graph to look in. XLA's worker threads do not show it, so a program has just one."""
        callers = {
            each.label.program: each.site.function
            for each in ran
            if each.label.kind == Kind.XLA_OP and each.site.function.kind == "named"
        }
        # Tracing also folds constants, under the Python function's name.
        traced = {
            function_name(site.function.name): site.function
            for site, _, _ in ran
            if not site.folding and site.function.name
        }
        functions: list[Function | None] = []
        for site, label, _ in ran:
            if label.kind == Kind.XLA_OP:
                wanted_as_hlo = self._table.is_shown(self._program(label))
                caller = callers.get(label.program, Function("unnamed", label.module))
                functions.append(None if wanted_as_hlo else caller)
            elif label.kind != Kind.OP or site.function.kind == "eager":
                functions.append(None)
            else:
                functions.append(traced.get(site.function.name, site.function) if site.folding else site.function)
        return functions

    def _program(self, label: Label) -> Graph | None:
        programs = self._trace.programs
        if label.program is not None:
            return programs.get(label.program)
        return next((graph for graph in programs.values() if graph.function == label.module), None)

    def _instruction(self, label: Label) -> tuple[Graph, int] | None:
        program = self._program(label) if label.kind == Kind.XLA_OP else None
        index = None if program is None else self._instructions(program).get(label.name)
        return None if program is None or index is None else (program, index)

    def _op_names(self, label: Label) -> list[str]:
        if label.kind != Kind.XLA_OP:
            return [label.name]
        if instruction := self._instruction(label):
            return instruction[0].ops[instruction[1]].facts.origins()
        return [label.origin] if label.origin else []

    def _place_on_graph(self, ran: list[Ran], shown: ShownGraph, indexes: list[tuple[int, Pair]]) -> None:
        graph, matcher, rows = shown.graph, self._pairing.matcher(shown.graph), self._table.rows
        found: dict[int, Found] = {}
        absorbed: list[tuple[int, int]] = []
        for index, pair in indexes:
            site, label, _ = ran[index]
            matches = (matcher.find(name, label.type, site.path, pair.base) for name in self._op_names(label))
            ops = list(filter(None, matches))
            if ops:
                renamed = label.kind == Kind.XLA_OP and ops[0].match == "exact"
                found[index] = ops[0]._replace(match="rewritten") if renamed else ops[0]
                absorbed += [(other.op, ops[0].op) for other in ops[1:] if other.match != "guess"]
        timed = {op for op, match in found.values() if match != "guess"}
        optimized = optimized_names(graph, self._trace) or frozenset()
        named = {
            op
            for index, (op, _) in found.items()
            if graph.ops[op].name.endswith(without_counters(ran[index].label.name))
        }

        def survives(op: int) -> bool:
            return op in named or graph.ops[op].name in optimized

        for index, (op, match) in found.items():
            if match == "guess" and op in timed:
                continue  # Better no op than a guess mixed into a known time.
            if worker_type := fused_worker_type(ran[index].label.type):
                # oneDNN adds the bias in a pass that comes after the logged optimized graph.
                with_bias = ran[index].label.type.endswith("WithBias")
                fusion = find_fusion(graph, op, worker_type, named.__contains__ if with_bias else survives)
                if fusion is None or not fusion.certain:
                    match = "guess"
                if fusion is not None:
                    op = fusion.worker
                    biases = [each for each in bias_ops(graph, op) if each not in named] if with_bias else []
                    absorbed += [(member, op) for member in (*fusion.members, *biases)]
            elif ran[index].label.type == UNARY_CHAIN:
                absorbed += [(member, op) for member in unary_chain(graph, op, survives)]
            self._placed[index] = Placed(shown.first_row + op, match)
        for member, worker in absorbed:
            if member != worker:
                rows[shown.first_row + member].fused_into = shown.first_row + worker

    def _place_on_programs(self, ran: list[Ran]) -> None:
        instructions = {index: found for index, each in enumerate(ran) if (found := self._instruction(each.label))}
        for index, (program, op) in instructions.items():
            if index not in self._placed:
                shown = self._table.show(program, "it is the HLO that the profile holds for these kernels")
                self._placed[index] = Placed(shown.first_row + op, "rewritten" if ran[index].label.buffer else "exact")
        for index, (program, op) in instructions.items():
            if self._table.is_shown(program):
                row = self._table.show(program).first_row + op
                if self._placed[index].row != row:
                    self._table.rows[row].fused_into = self._placed[index].row

    def _place_apart(self, ran: Ran) -> Placed:
        function, label = ran.site.function, ran.label
        name, op_type = "/".join((*ran.site.path, without_counters(label.name))), label.type
        category: Category = "model"
        owner = function_name(function.name) or (f"function_{function.number}" if function.number > 1 else "trace")
        if label.kind == Kind.XLA_OP:
            name, op_type = "/".join(filter(None, (label.origin, label.name))), "XLA kernel"
            owner = function_name(label.module) or owner
        elif label.kind == Kind.ITERATOR:
            category, owner = "data", "tf.data"
        elif function.kind == "data":
            category, owner = "data", f"tf.data.function_{function.number}"
        elif label.kind == Kind.EAGER_OP or function.kind == "eager":
            category, owner = "eager", "eager"
        return Placed(self._table.add_apart(Row(name, op_type, function=owner, category=category)), None)


def _instructions(program: Graph) -> dict[str, int]:
    return {op.name.rpartition("/")[2]: index for index, op in enumerate(program.ops)}
