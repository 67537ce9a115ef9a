"""The work of PyTorch's ops, from the shapes that they were called with."""

import functools
import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ...model.calls import Call, CallFacts, tensors_in
from ...model.cost import NO_WORK, UNKNOWN_WORK, CostModel, Work
from ...model.edges import Input
from ...model.graph import Graph
from ...model.intervals import Intervals
from ...model.tensors import UNKNOWN_TENSOR, Tensor, element_count, known_sum
from .movement import bytes_moved, bytes_of_copy, may_copy, moves_nothing, plain_name
from .products import product_of, sizes_of


def _each(value: int, names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), value)


# These do no arithmetic.
_MOVES = _each(
    0,
    """arange cat clone constant_pad_nd contiguous copy embedding fill flatten flip full full_like gather index
    index_select new_ones new_zeros ones ones_like pad rand rand_like randint randn randn_like repeat reshape roll
    select_backward slice_backward stack to tril triu type_as zero zeros zeros_like _to_copy""",
)
# FLOPs for each element of the output, which has the shape of all inputs broadcast together.
_ELEMENTWISE = {
    **_each(
        1,
        """abs add bitwise_and bitwise_not ceil clamp_max clamp_min cos div dropout elu elu_backward eq erf exp floor ge
        gelu gelu_backward gt hardswish hardswish_backward hardtanh_backward le leaky_relu leaky_relu_backward log log1p
        log2 logical_and logical_not logical_or lt masked_fill maximum minimum mul native_dropout
        native_dropout_backward ne neg pow reciprocal relu round rsqrt rsub sigmoid sigmoid_backward sign silu
        silu_backward sin softplus sqrt square sub tanh tanh_backward threshold_backward where""",
    ),
    **_each(2, "clamp hardtanh relu6"),
    **_each(3, "addcdiv addcmul lerp"),
}
# FLOPs for each element of the first input, whose shape the output has too.
_NORMALIZES = {
    **_each(4, "rms_norm _softmax_backward_data _log_softmax_backward_data"),
    **_each(5, "softmax _softmax log_softmax _log_softmax"),
    **_each(7, "batch_norm group_norm instance_norm layer_norm native_batch_norm native_group_norm native_layer_norm"),
    **_each(10, "native_group_norm_backward native_layer_norm_backward"),
    **_each(10, "cudnn_batch_norm_backward miopen_batch_norm_backward native_batch_norm_backward"),
}
# The same, with a smaller output.
_REDUCES = {
    **_each(1, "adaptive_avg_pool2d all amax amin any argmax argmin max mean min prod sum"),
    **_each(2, "linalg_vector_norm norm"),
    **_each(3, "mse_loss std var"),
    **_each(5, "cross_entropy_loss"),
}


def _broadcast(tensors: Sequence[Tensor]) -> tuple[int, ...] | None:
    try:
        return np.broadcast_shapes(*map(sizes_of, tensors)) if tensors else None
    except (LookupError, ValueError):
        return None


def _outputs(call: Call) -> Sequence[Tensor] | None:
    """Gives a call's outputs as recorded, or else as the arguments imply."""
    if call.outputs:
        return call.outputs
    given, name = tensors_in(call.arguments), plain_name(call.type)
    if not given:
        return None
    if name in ("copy", "fill", "zero") and call.type.endswith("_"):
        return tensors_in(call.arguments[:1])
    if product := product_of(call.type, call.arguments):
        return [Tensor(given[0].dtype, sizes, inferred=True) for sizes in product.outputs] or None
    if name in _ELEMENTWISE and isinstance(call.arguments[0], tuple):
        return tensors_in(call.arguments[:1])
    if name in _ELEMENTWISE and (sizes := _broadcast(given)) is not None:
        # A comparison or a mix of dtypes gives another dtype, so that is left open.
        is_alike = len({each.dtype for each in given if each.dims}) <= 1 and len(name) > 2
        return [Tensor(given[0].dtype if is_alike else None, sizes, inferred=True)]
    return [Tensor(given[0].dtype, given[0].dims, inferred=True)] if name in _NORMALIZES else None


def _per_element(flops: int, tensors: Sequence[Tensor]) -> int | None:
    elements = known_sum(element_count(each.dims) for each in tensors)
    return None if elements is None or not tensors else flops * elements


def _flops(call: Call, products_within: Sequence[Call]) -> int | None:
    name, given = plain_name(call.type), tensors_in(call.arguments)
    if product := product_of(call.type, call.arguments):
        return product.flops
    if name in _MOVES:
        return 0
    if "_foreach_" in call.type and not (call.arguments and isinstance(call.arguments[0], tuple)):
        return None  # A long list's shapes are not recorded.
    if name in _ELEMENTWISE and (outputs := _outputs(call._replace(outputs=None))):
        return _per_element(_ELEMENTWISE[name], outputs)
    if given and (factor := _NORMALIZES.get(name) or _REDUCES.get(name)):
        return _per_element(factor, tensors_in(call.arguments[:1]))
    products = [product_of(each.type, each.arguments) for each in products_within]
    return sum(each.flops for each in products if each) if products and all(products) else None


def _bytes(call: Call) -> int | None:
    outputs = _outputs(call)
    return None if outputs is None and plain_name(call.type) not in _REDUCES else bytes_moved(call, outputs or ())


def _mean(values: list[int | None], weights: list[int]) -> float | None:
    if None in values:
        return None
    return math.fsum((value or 0) * weight for value, weight in zip(values, weights, strict=True)) / sum(weights)


class PyTorchCostModel(CostModel):
    def __init__(self, graph: Graph, facts: CallFacts) -> None:
        super().__init__(graph)
        self._facts = facts
        # Equal layers have equal calls.
        self._flops, self._bytes = functools.cache(_flops), functools.cache(_bytes)

    def outputs(self, op: int) -> Sequence[Tensor]:
        if recorded := self._facts.outputs(op):
            return recorded
        calls = self._facts.calls(op)
        return (_outputs(calls[0][0]) or ()) if calls else ()

    def work(self, op: int, fused: Collection[int] = ()) -> Work:
        """Gives an op's work, which is the mean where the shapes change from step to step."""
        return self._work(op, self._facts.calls(op))

    def work_during(self, spans: Intervals) -> Mapping[int, Work]:
        during = ((op, self._facts.calls_during(op, spans)) for op in self._facts.varying_ops())
        return {op: self._work(op, calls) for op, calls in during if calls}

    def outputs_during(self, op: int, spans: Intervals) -> Sequence[tuple[Sequence[Tensor], int]]:
        return [(_outputs(call) or (), count) for call, count in self._facts.calls_during(op, spans)]

    def _work(self, op: int, calls: Sequence[tuple[Call, int]]) -> Work:
        op_type = self.graph.ops.type[op]
        if moves_nothing(calls[0][0] if calls else Call(op_type, ())):
            return NO_WORK if calls or self.graph.has_shapes else UNKNOWN_WORK
        if not calls:
            return UNKNOWN_WORK
        within, counts = tuple(self._facts.products_within(op)), [count for _, count in calls]
        if may_copy(op_type):
            copy = self._facts.copy_within(op)
            return Work(0, _mean([bytes_of_copy(call, copy) for call, _ in calls], counts)) if copy else NO_WORK
        flops = _mean([self._flops(call, within) for call, _ in calls], counts)
        if not flops and self._only_views(op, calls[0][0]):
            return NO_WORK
        return Work(flops, _mean([self._bytes(call) for call, _ in calls], counts))

    def _only_views(self, op: int, call: Call) -> bool:
        """Whether it is one of PyTorch's own that we do not know, and returned only views of its arguments."""
        if not call.outputs or not call.type.startswith("aten::") or call.type.endswith("_"):
            return False
        is_view = (self._facts.viewed_argument(op, port) is not None for port in range(len(call.outputs)))
        return len(tensors_in(call.arguments)) == 1 and all(is_view)

    def operands(self, op: int) -> Sequence[Tensor]:
        """Gives an op's operands. Under autocast, the product inside it is given other dtypes than the op."""
        calls = self._facts.products_within(op)[-1:] or [call for call, _ in self._facts.calls(op)[:1]]
        return [tensor for call in calls for tensor in tensors_in(call.arguments)]

    def stored(self, op: int) -> Tensor:
        return next(iter(self._facts.outputs(op)), UNKNOWN_TENSOR)

    def viewed(self, op: int, port: int) -> Input | None:
        position = self._facts.viewed_argument(op, port)
        return None if position is None else self.graph.op(op).inputs[position]
