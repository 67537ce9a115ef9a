"""Infers the shapes that a graph lacks, with a small rule for each type of op.

    x: 32×28×28;  n = Shape(x);  y = Reshape(x, Pack(StridedSlice(n, 0), -1))

The rule for Reshape asks for the value of its second input. That is folded on demand, to [32, -1], and so y is 32×784.
What a file declares always stands. An op with no rule, or whose rule lacks something, stays unknown.

A loop's variable is first taken to keep the shape that it enters with. If the body hands back another, the graph is
walked again with only what the two have in common, until nothing changes.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ....model.adjacency import adjacency
from ....model.coded import Coded
from ....model.columns import Floats, Ints, flags, group_rows, ints, picked, where
from ....model.cost import Feed
from ....model.dataflow import dataflow_order
from ....model.edges import EdgeKind
from ....model.graph import Graph
from ....model.lean import blocks
from ....model.ops import Trait, having
from ....model.tensors import DType, Tensor
from . import arrays, batch, containers, elementwise, folding, networks
from .node import FAILURES, UNKNOWN, Known, Node, ShapeRule, certain, either, merged

_RULES: dict[str, ShapeRule] = {**elementwise.RULES, **arrays.RULES, **networks.RULES, **containers.RULES}
_BY_INPUTS_ALONE = frozenset((elementwise.UNARY + elementwise.BINARY).split())
_LOOPS = ("While", "StatelessWhile")
_BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")
_HANDLES = (DType.RESOURCE, DType.VARIANT)
# Folding recurses. The longest chains that frameworks write, for a tensordot or a mean's gradient, have about 15 ops.
_DEEPEST_FOLD = 60
# A float holds whole numbers exactly up to here.
_LARGEST_VALUE = 2.0**53
# Each loop that feeds another may take a walk or two. After these, loop variables are given up as unknown.
_MOST_WALKS = 12


class Shapes:
    def __init__(self, graph: Graph, feed: Feed) -> None:
        self.graph, self._types = graph, graph.ops.type.tolist()
        edges, size = graph.edges, len(graph.ops)
        is_argument = edges.kind == EdgeKind.ARGUMENT
        self._arguments = adjacency(edges.consumer[is_argument], edges.producer[is_argument], size)
        self._argument_ports = edges.port[is_argument]
        # A view gives Python's numbers as fast as a list does, and holds no object for each.
        self._first_argument, self._producers = self._arguments.first.data, self._arguments.others.data
        self._ports = self._argument_ports.data
        self.declared = graph.facts.all_outputs(graph.ops.type)
        # The reader gives ops with equal outputs one object.
        examples, numbers = group_rows(ints(map(id, self.declared)))
        self._declared = Coded(numbers, [tuple(each) for each in picked(self.declared, examples)])
        self._measured = feed.measured
        self._fed = batch.fed_ops(graph)
        self.has_open_batch = bool(self._fed)
        self.batch_size = batch.batch_size(graph, self._fed, feed) if self.has_open_batch else None

        has_results = np.bincount(edges.consumer[edges.kind == EdgeKind.RESULT], minlength=size) > 0
        loop_variables = where(has_results & having(graph.ops.traits, Trait.ARGUMENT))
        # By loop variable, what all rounds so far have in common; None before the first walk.
        self._carried: dict[int, Known | None] = dict.fromkeys(loop_variables)
        self._variable_at = {
            (graph.regions[graph.op(op).region].owner, graph.facts.attribute(op, "index")): op for op in loop_variables
        }
        self._known: list[Sequence[Known]] = []
        self._values: dict[tuple[int, int], Floats | None] = {}
        self._shared: dict[tuple[Known, ...], Sequence[Known]] = {}
        self._depth = 0
        self._walk_until_settled()

    def arguments(self, op: int) -> list[tuple[int, int]]:
        own = slice(self._first_argument[op], self._first_argument[op + 1])
        return list(zip(self._producers[own], self._ports[own], strict=True))

    def signatures(self, ops: Ints) -> Iterator[Ints]:
        """Describes ops as columns.

        Ops of one type that agree in all have equal inputs and outputs, and most such agree.
        """
        tensors = self._tensor_numbers
        first, producers, ports = self._arguments.first, self._arguments.others, self._argument_ports
        counts = first[ops + 1] - first[ops]
        yield tensors[ops]
        for position in range(counts.max(initial=0)):
            edge = np.where(position < counts, first[ops] + position, 0)
            yield np.where(position < counts, tensors[producers[edge]], -2)
            yield np.where(position < counts, ports[edge], 0)
            if position:  # x * x reads less than x * y.
                repeats = producers[edge] == producers[np.maximum(edge - position, 0)]
                yield np.where(position < counts, repeats, 0)

    @functools.cached_property
    def _tensor_numbers(self) -> Ints:
        """Numbers the ops, alike for those that share their outputs. Last is -1, for an op that the graph lacks."""
        return np.append(group_rows(ints(map(id, self._known)), self._declared.codes)[1], -1)

    def known(self, op: int, port: int) -> Known:
        outputs = self._known[op]
        return outputs[port] if op >= 0 and port < len(outputs) else UNKNOWN

    def dtype(self, op: int, port: int) -> DType | None:
        outputs = self.declared[op]
        return outputs[port].dtype if op >= 0 and port < len(outputs) else None

    def value(self, op: int, port: int) -> Floats | None:
        """Gives the value of a small tensor of integers, else None. NaN stands for each element that is unknown."""
        if (op, port) not in self._values:
            if self.dtype(op, port) not in folding.FOLDED_DTYPES:
                return None
            dims = self.known(op, port).dims
            is_small = folding.is_small(dims)
            # Some ops have their shape only from their value, and ask for that before they have one.
            value = self._folded(op, port) if is_small or not self._known[op] else None
            if value is None and is_small and dims is not None:
                value = np.full(certain(dims), np.nan)
            self._values[op, port] = value
        return self._values[op, port]

    def _folded(self, op: int, port: int) -> Floats | None:
        rule = folding.RULES.get(self._types[op])
        if rule is None or self._depth >= _DEEPEST_FOLD:
            return None
        self._depth += 1
        try:
            with np.errstate(all="ignore"):
                result = rule(Node(self, op))
                result = result[port] if isinstance(result, list) else result
                return None if result is None else np.where(np.abs(result) < _LARGEST_VALUE, result, np.nan)
        except FAILURES:
            return None
        finally:
            self._depth -= 1

    def _walk_until_settled(self) -> None:
        order = dataflow_order(self.graph)
        for _ in range(_MOST_WALKS):
            self._walk(order)
            results = {op: self.graph.op(op).results[0] for op in self._carried}
            entered = {op: self.known(op, 0) for op in self._carried}
            carried = {op: either(entered[op], self.known(each.op, each.port)) for op, each in results.items()}
            if all(self._with_declared(op, [carried[op]])[0] == entered[op] for op in carried):
                return
            self._carried = dict(carried)
        self._carried = dict.fromkeys(self._carried, UNKNOWN)
        self._walk(order)

    def _walk(self, order: Ints) -> None:
        self._values = {}
        as_declared = list(map(_as_known, self._declared.values))
        self._known = picked([each or () for each in as_declared], self._declared.codes)
        ops = order[flags(each is None for each in as_declared)[self._declared.codes[order]]]
        for block in blocks(len(ops)):
            self._infer(ops[block])

    def _infer(self, ops: Ints) -> None:
        known, alike = self._known, dict[tuple[int, int, int], Sequence[Known]]()
        for op, sort, left, right in zip(ops.data, *(each.data for each in self._elementwise(ops)), strict=True):
            if sort < 0:
                known[op] = self._with_declared(op, self._inferred(op))
                continue
            key = sort, id(known[left]), id(known[right])
            if key not in alike:
                own = self._with_declared(op, self._inferred(op))
                alike[key] = self._shared.setdefault(tuple(own), own)
            known[op] = alike[key]

    def _elementwise(self, ops: Ints) -> tuple[Ints, Ints, Ints]:
        """Each op's sort, or -1, and its first and last producer. In one sort, equal inputs give equal outputs."""
        first, last = self._arguments.first[ops], self._arguments.first[ops + 1] - 1
        producers, ports = np.append(self._arguments.others, -1), np.append(self._argument_ports, 0)
        types, left, right = self.graph.ops.type.take(ops), producers[first], producers[last]
        is_plain = types.matching(_BY_INPUTS_ALONE.__contains__) & (not self._measured)
        is_plain &= (first <= last) & (last <= first + 1) & (left >= 0) & (right >= 0)
        _, sorts = group_rows(types.codes, self._declared.codes[ops], last - first, ports[first], ports[last])
        return np.where(is_plain, sorts, -1), left, right

    def _inferred(self, op: int) -> Sequence[Known]:
        op_type = self._types[op]
        try:
            if op in self._carried:
                entering, carried = Node(self, op).known(0), self._carried[op]
                return [entering if carried is None else either(entering, carried)]
            if op_type in _LOOPS:
                return self._after_loop(op)
            if op_type in _BRANCHES:
                return self._after_branches(op)
            result = _RULES[op_type](Node(self, op)) if op_type in _RULES else []
        except FAILURES:
            return []
        outputs: Sequence[Any] = result if isinstance(result, list) else [result]
        inferred = [each if isinstance(each, Known) else Known(each) for each in outputs]
        return [UNKNOWN if each.dims and min(size or 0 for size in each.dims) < 0 else each for each in inferred]

    def _after_loop(self, op: int) -> list[Known]:
        variables = (self._variable_at.get((op, port)) for port in range(len(self.arguments(op))))
        outputs = []
        for variable, entering in zip(variables, Node(self, op).all_known(), strict=True):
            if variable is None:
                outputs.append(entering)
            else:
                result = self.graph.op(variable).results[0]
                outputs.append(either(self.known(variable, 0), self.known(result.op, result.port)))
        return outputs

    def _after_branches(self, op: int) -> list[Known]:
        results = [self.known(each.op, each.port) for each in self.graph.op(op).results if each.port >= 0]
        width, sides = len(self.declared[op]), len(self.graph.regions_of.get(op, ()))
        # A side that hands an argument straight back has no edge for it, and then the ports cannot be told.
        if len(results) != width * sides:
            return []
        return [functools.reduce(either, results[port::width]) for port in range(width)]

    def _with_declared(self, op: int, inferred: Sequence[Known]) -> list[Known]:
        declared, outputs = self.declared[op], []
        measured = self._measured.get(self.graph.ops.name[op], ()) if self._measured else ()
        for port in range(max(len(declared), len(inferred))):
            dims, held, length, _ = inferred[port] if port < len(inferred) else UNKNOWN
            if port < len(measured):
                dims = merged(measured[port].dims, dims)
            if port < len(declared):
                dims = merged(declared[port].dims, dims)
            if self.batch_size is not None and op in self._fed:
                size = self.batch_size.size
                dims = batch.with_batch(dims, size)
                held = held and tuple(Known(batch.with_batch(each.dims, size)) for each in held)
            outputs.append(Known(dims, held, length))
        return outputs


def _as_known(outputs: Sequence[Tensor]) -> list[Known] | None:
    """Gives declared outputs as they are, or None if a rule could add something."""
    if any(each.dims is None or None in each.dims or each.dtype in _HANDLES for each in outputs):
        return None
    return [Known(each.dims) for each in outputs]
