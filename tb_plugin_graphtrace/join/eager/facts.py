"""The arguments, outputs and stack of each op."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...model.calls import Argument, Arguments, Call, CallFacts
from ...model.code import Stack
from ...model.columns import Ints
from ...model.intervals import Intervals
from ...model.ops import Frame
from ...model.tensors import UNKNOWN_TENSOR, Attribute, Tensor
from ...model.text import tensor_text
from .dataflow import ExecutedOp, ExternalTensor

MOST_SHAPES = 32


class GraphOpFacts(NamedTuple):
    type: str = ""
    node: str = ""
    stack: Stack = ()
    details: Sequence[tuple[Arguments, int]] = ()  # with how often each came, the commonest first
    products: Sequence[tuple[str, Arguments]] = ()
    copy: tuple[str, Arguments] | None = None  # the first within it
    data_position: int = 0  # among its tensors, that of the one that is no weight
    described: ExecutedOp | None = None


@dataclass(frozen=True, eq=False)
class VaryingRuns:
    """The runs of the ops that were called in more than one way, as columns in order of op and then of time."""

    op: Ints
    time: Ints  # on the trace's axis
    detail: Ints
    details: Sequence[Arguments]


def _attribute(argument: Argument) -> Attribute:
    if isinstance(argument, tuple):
        return list(map(_attribute, argument))
    if isinstance(argument, Tensor):
        return tensor_text(argument)
    return np.float32(np.clip(argument, -3.4e38, 3.4e38)) if isinstance(argument, float) else argument


class StepFacts(CallFacts):
    """The ops that ran come first in the graph, and then the tensors from outside the step."""

    def __init__(
        self, graph_ops: Sequence[GraphOpFacts], external: Sequence[ExternalTensor], varying: VaryingRuns
    ) -> None:
        self._graph_ops, self._varying = [*graph_ops, *[GraphOpFacts()] * len(external)], varying
        self._external = dict(enumerate(external, len(graph_ops)))

    def calls(self, op: int) -> Sequence[tuple[Call, int]]:
        return self._calls(self._graph_ops[op], self._graph_ops[op].details)

    def varying_ops(self) -> Iterable[int]:
        ops: list[int] = np.unique(self._varying.op).tolist()
        return ops

    def calls_during(self, op: int, spans: Intervals) -> Sequence[tuple[Call, int]]:
        runs = self._varying
        own = slice(*runs.op.searchsorted(np.array((op, op + 1), runs.op.dtype)))
        if own.start == own.stop:
            return ()
        details = runs.detail[own][spans.length_within(runs.time[own], runs.time[own] + 1) > 0]
        if len(np.unique(details)) > MOST_SHAPES:
            details = details[((np.arange(MOST_SHAPES) + 0.5) * len(details) / MOST_SHAPES).astype(np.int64)]
        counts = Counter(details.tolist()).most_common()
        return (
            self._calls(self._graph_ops[op], [(runs.details[each], count) for each, count in counts]) if counts else ()
        )

    def _calls(self, graph_op: GraphOpFacts, details: Sequence[tuple[Arguments, int]]) -> Sequence[tuple[Call, int]]:
        calls = [(detail.call(graph_op.type), count) for detail, count in details]
        if graph_op.described is None:
            return calls
        # The execution trace knows more, but only of one step.
        own = graph_op.described.call
        return [(own._replace(repeats=call.repeats) if _fits(call, own) else call, count) for call, count in calls] or [
            (own, 1)
        ]

    def data_argument(self, op: int) -> Tensor:
        return next(iter(self.arguments(op)[self._graph_ops[op].data_position :]), UNKNOWN_TENSOR)

    def products_within(self, op: int) -> Sequence[Call]:
        graph_op = self._graph_ops[op]
        if graph_op.described:
            return graph_op.described.products
        return [detail.call(op_type) for op_type, detail in graph_op.products]

    def copy_within(self, op: int) -> Call | None:
        copy = self._graph_ops[op].copy
        return copy[1].call(copy[0]) if copy else None

    def viewed_argument(self, op: int, port: int) -> int | None:
        described = self._graph_ops[op].described
        return described.viewed.get(port) if described else None

    def attributes(self, op: int) -> dict[str, Attribute]:
        graph_op = self._graph_ops[op]
        attributes: dict[str, Attribute] = {"autograd node": graph_op.node} if graph_op.node else {}
        calls = [(graph_op.described.call, 1)] if graph_op.described else self.calls(op)
        names = graph_op.described.parameters if graph_op.described else ()
        for at, argument in enumerate(calls[0][0].arguments if calls else ()):
            is_edge = graph_op.described and isinstance(argument, Tensor) and argument.dims
            if argument is not None and not is_edge:
                attributes[(names[at] if at < len(names) else "") or f"argument {at}"] = _attribute(argument)
        return attributes

    def outputs(self, op: int) -> Sequence[Tensor]:
        if op in self._external:
            return [self._external[op].tensor]
        described = self._graph_ops[op].described
        return described.outputs if described else ()

    def given_name(self, op: int) -> str | None:
        """Names a weight as `named_parameters` does: "Net/blocks.0/weight" is "blocks.0.weight"."""
        name = self._external[op].given_name if op in self._external else None
        return name and name.split("/", 1)[-1].replace("/", ".")

    def has_stacks(self) -> bool:
        return any(graph_op.stack for graph_op in self._graph_ops)

    def stack(self, op: int) -> Sequence[Frame]:
        return self._graph_ops[op].stack


def _fits(call: Call, other: Call) -> bool:
    pairs = zip(call.arguments, other.arguments, strict=False)
    return all(one.dims == two.dims for one, two in pairs if isinstance(one, Tensor) and isinstance(two, Tensor))
