"""The tensors and the work of a TensorFlow graph."""

import functools
from collections.abc import Collection, Sequence

from ...model.columns import Ints, Mask, group_rows
from ...model.cost import NO_WORK, CostModel, Feed, Work
from ...model.edges import Input
from ...model.graph import Graph
from ...model.ops import Trait
from ...model.tensors import UNKNOWN_TENSOR, DType, Tensor, element_count, known_sum, size_in_bytes
from . import flops
from .shapes import Shapes
from .shapes.elementwise import BINARY, REDUCTIONS, UNARY
from .shapes.node import FAILURES, Node
from .trip_counts import trip_count

_VIEWS = frozenset(flops.VIEWS.split())
_SHARING_MEMORY = _VIEWS | {"TensorListPopBack", "TensorListGetItem", "OptionalGetValue"}
_FREE = _VIEWS | frozenset(flops.BOOKKEEPING.split())
_PICKS = frozenset(flops.PICKS.split())
_ELEMENTWISE = frozenset(f"{UNARY} {BINARY} AssignAddVariableOp AssignSubVariableOp".split())
_REDUCTIONS = frozenset(REDUCTIONS.split())
_READS_NO_ELEMENTS = ("ZerosLike", "OnesLike")
_LISTS = ("TensorListPushBack", "TensorListSetItem")
_size_in_bytes = functools.lru_cache(maxsize=1 << 12)(size_in_bytes)


class TensorFlowCostModel(CostModel):
    def __init__(self, graph: Graph, feed: Feed) -> None:
        super().__init__(graph)
        self._shapes, self._types = Shapes(graph, feed), graph.ops.type
        self.has_open_batch, self.batch_size = self._shapes.has_open_batch, self._shapes.batch_size

    def outputs(self, op: int) -> Sequence[Tensor]:
        outputs = []
        for port, declared in enumerate(self._shapes.declared[op]):
            dims = self._shapes.known(op, port).dims
            outputs.append(declared if dims == declared.dims else Tensor(declared.dtype, dims, inferred=True))
        return outputs

    def alike(self, ops: Ints) -> Ints:
        """An optimizer has thousands of elementwise ops that are."""
        types = self.graph.ops.type.take(ops)
        is_plain, numbers = types.matching(_ELEMENTWISE.__contains__), ops + 1
        numbers[is_plain] = -1 - group_rows(types.codes[is_plain], *self._shapes.signatures(ops[is_plain]))[1]
        numbers[types.matching(_FREE.__contains__)] = 0
        return numbers

    def work(self, op: int, fused: Collection[int] = ()) -> Work:
        if not fused:
            return NO_WORK if self._types[op] in _FREE else self._own_work(op)
        members = {op, *fused}
        nodes = [Node(self._shapes, member) for member in members]
        inputs = {given for node in nodes for given in node.inputs}
        read = [self._size(*given) for given in inputs if given[0] not in members]
        # What the members hand to one another never leaves the kernel.
        ends = (each for each in members if not members.intersection(self.graph.edges.consumers[each]))
        return Work(
            known_sum([self._flops(node) for node in nodes]), known_sum([*read, *(self._size(end, 0) for end in ends)])
        )

    def _own_work(self, op: int) -> Work:
        node = Node(self._shapes, op)
        return Work(self._flops(node), self._bytes(node) if node.inputs else None)

    def _flops(self, node: Node) -> int | None:
        try:
            return flops.RULES[self._types[node.op]](node)
        except FAILURES:
            return None

    def _size(self, op: int, port: int) -> int | None:
        dtype = self._shapes.dtype(op, port)
        if dtype in (DType.RESOURCE, DType.VARIANT):
            return 0
        return _size_in_bytes(dtype, self._shapes.known(op, port).dims)

    def _bytes(self, node: Node) -> int | None:
        op, op_type = node.op, self._types[node.op]
        # An op with no rule may do anything with its inputs, such as wait for them or run Python.
        if op_type not in flops.RULES:
            return None
        read = [self._size(*given) for given in dict.fromkeys(node.inputs)]  # x * x reads x once
        written = [self._size(op, port) for port in range(len(self._shapes.declared[op]))]
        if op_type in _REDUCTIONS and read[0] is not None and read[0] == written[0]:
            return 0  # With nothing to reduce, it hands its input on.
        if op_type in _PICKS:
            read[:1] = written
        elif op_type in _READS_NO_ELEMENTS:
            read = []
        elif op_type == "TensorListFromTensor":
            written = read[:1]
        elif op_type.startswith("FusedBatchNorm"):
            # Past these come only cuDNN's scratch space and empty placeholders.
            read, written = read[:5], written[:3]
        elif not written and None not in read:
            # Each of its variables is read and written, as far as the largest input reaches.
            variables = sum(self._shapes.dtype(*given) is DType.RESOURCE for given in node.inputs)
            written = [2 * variables * max(filter(None, read), default=0)]
        return known_sum(read + written)

    def rounds(self, region: int) -> int | None:
        return trip_count(self._shapes, region)

    def stored(self, op: int) -> Tensor:
        graph, shapes = self.graph, self._shapes
        if shapes.dtype(op, 0) is not DType.RESOURCE:
            return next(iter(self.outputs(op)), UNKNOWN_TENSOR)
        held = shapes.known(op, 0).held
        for user in map(graph.op, graph.edges.consumers[op]):
            if user.role == "read":
                return next(iter(self.outputs(user.index)), UNKNOWN_TENSOR)
            if user.has(Trait.READS_VARIABLE) and held:
                return Tensor(shapes.dtype(user.index, 0), held[0].dims)
            writes_all = user.type.startswith(("Assign", "ResourceApply"))
            if writes_all and (value := self._largest_input(user.index)):
                return value
        return UNKNOWN_TENSOR

    def _largest_input(self, op: int) -> Tensor | None:
        shapes = self._shapes
        tensors = [Tensor(shapes.dtype(*given), shapes.known(*given).dims) for given in shapes.arguments(op)]
        data = [each for each in tensors if each.dtype is not DType.RESOURCE]
        if any(element_count(each.dims) is None for each in data):
            return None
        return max(data, key=lambda each: element_count(each.dims) or 0, default=None)

    def may_view(self) -> Mask:
        return self.graph.ops.type.matching(_SHARING_MEMORY.__contains__)

    def viewed(self, op: int, port: int) -> Input | None:
        op_type, inputs = self._types[op], self._shapes.arguments(op)
        position = port if op_type == "IdentityN" else 0
        return Input(*inputs[position]) if op_type in _SHARING_MEMORY and position < len(inputs) else None

    def saved(self, op: int) -> Input | None:
        inputs = self._shapes.arguments(op)
        return Input(*inputs[-1]) if self._types[op] in _LISTS and inputs else None
