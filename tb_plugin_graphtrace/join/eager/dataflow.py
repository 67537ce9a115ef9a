"""Works out which op made each tensor that an op was given.

A tensor is a view of a storage. Its producer is the op that returned that very tensor, unless another has since written
to that part of the storage in place. A tensor that no op returned goes back to the last op that wrote there.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...frameworks.eager import OPTIMIZER
from ...model.activities import Activity, Events, Execution, View
from ...model.calls import Call
from ...model.code import Stack
from ...model.columns import lookup
from ...model.names import scope_of
from ...model.tensors import Tensor
from .graph_ops import ReferenceStep

_WRITES_KEPT = 64


class Source(NamedTuple):
    """An op's output. A negative op `-1 - n` is the nth tensor from outside the step."""

    op: int
    port: int = 0


@dataclass
class ExternalTensor:
    """A tensor that no op of the step made."""

    tensor: Tensor
    scope: str
    argument: str
    given_name: str | None
    is_variable: bool
    is_hidden: bool  # code that records no outputs may have made it


@dataclass
class ExecutedOp:
    call: Call
    parameters: list[str]
    stack: Stack
    products: list[Call]
    inputs: list[Source] = field(default_factory=list)
    # The ops, such as an autograd.Function, within which its inputs were made. It waits for those to return.
    after: list[int] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    viewed: dict[int, int] = field(default_factory=dict)  # by port, the position of the input that it is a view of


class Dataflow(NamedTuple):
    ops: list[ExecutedOp]
    external: list[ExternalTensor]


class _Write(NamedTuple):
    span: tuple[int, int]
    source: Source
    order: int
    unlisted: Tensor | None = None  # what the op made on the way and did not return, such as a mask for its gradient


class _TensorTracker:
    def __init__(self, execution: Execution, step: ReferenceStep) -> None:
        self._execution, self._step, self._host, self._rules = execution, step, step.tree.host, step.tree.rules
        self.flow = Dataflow([], [])
        self._returned: dict[tuple[int, int], tuple[Source, int, Tensor]] = {}  # by tensor and storage
        self._writes: dict[int, list[_Write]] = defaultdict(list)  # by storage
        self._ports: dict[tuple[int, int], int] = {}  # of unlisted outputs, by op and storage
        self._external: dict[tuple[int, tuple[int, int]], int] = {}
        self._weights: dict[int, list[tuple[View, str]]] = defaultdict(list)
        self._after_hidden_outputs = False
        self._stack_of_op = self._read_marks()

    def _read_marks(self) -> list[Stack]:
        """An op has the stack of the last mark before it on its thread."""
        execution, host, captured = self._execution, self._host, self._execution.captured
        events = self._step.tree.runs.event[self._step.runs]
        if captured is None:
            return [()] * len(events)
        marks = []
        for event in np.flatnonzero(host.are(Activity.MACHINERY)).tolist():
            if (name := host.name_of(event)) in captured.stacks:
                marks.append(event)
            elif name in captured.weights:
                for view in itertools.chain(*execution.operands(host.detail.item(event), name)[1]):
                    self._weights[view.storage].append((view, captured.weights[name]))
        before = np.append(marks, -1).astype(np.int64)[np.searchsorted(marks, events) - 1]
        is_marked = ((before >= 0) & (host.thread[before] == host.thread[events])).tolist()
        return [captured.stacks[host.name_of(mark)] if has else () for mark, has in zip(before, is_marked, strict=True)]

    def add(self, op: int, event: int) -> None:
        graph_op, detail = self._step.ops[op], self._host.detail.item(event)
        call, inputs, outputs = self._execution.operands(detail, graph_op.type)
        call = call._replace(given_again=tuple(at for at, views in enumerate(inputs) if views and views in inputs[:at]))
        declared = self._execution.parameters(detail)
        parameters = (declared or [])[: len(inputs)]
        parameters += [("", False)] * (len(inputs) - len(parameters))
        described = ExecutedOp(call, [name for name, _ in parameters], self._stack_of_op[op], [])
        self.flow.ops.append(described)
        storages, written = list[int](), list[View]()
        for views, (name, is_written) in zip(inputs, parameters, strict=True):
            is_written |= graph_op.is_collective
            written += views if is_written else ()
            for view in views:
                if (source := self._source(view, op, name, is_written)) is not None:
                    described.inputs.append(source)
                    storages.append(view.storage)

        returned = {view.id for view in outputs}
        changed = {view.storage for view in written}
        for port, view in enumerate([*outputs, *(each for each in written if each.id not in returned)]):
            described.outputs.append(view.tensor)
            self._returned[view.id, view.storage] = Source(op, port), op, view.tensor
            if view.storage in storages:
                described.viewed[port] = storages.index(view.storage)
            if view.storage in changed or view.storage not in storages:
                self._write(view, _Write(view.span, Source(op, port), op), is_new=view.storage not in storages)
        if self._host.activity[event] == Activity.OP:
            self._look_inside(op, event, {*storages, *(view.storage for view in outputs)})
        self._after_hidden_outputs |= declared is None

    def _write(self, view: View, write: _Write, is_new: bool) -> None:
        """Storage that was freed may come back under the same id."""
        earlier = [] if is_new else [each for each in self._writes[view.storage] if each.span != view.span]
        self._writes[view.storage] = [*earlier[:1], *earlier[1:][-_WRITES_KEPT:], write]

    def _look_inside(self, op: int, event: int, known: set[int]) -> None:
        host, counted_until = self._host, 0
        for inner in _within(host, event):
            detail, op_type = host.detail.item(inner), host.name_of(inner)
            if op_type in self._rules.products and host.start[inner] >= counted_until:
                self.flow.ops[op].products.append(self._execution.operands(detail, op_type)[0])
                counted_until = host.end.item(inner)
            for view in (each for each in self._execution.outputs(detail) if each.storage not in known):
                known.add(view.storage)
                self._write(view, _Write((0, 1 << 62), Source(op), op, view.tensor), is_new=True)

    def _source(self, view: View, op: int, argument: str, is_written: bool) -> Source | None:
        start, end = view.span
        writes = reversed(self._writes.get(view.storage, ()))
        write = next((each for each in writes if each.span[0] < end and start < each.span[1]), None)
        source, order, tensor = self._returned.get((view.id, view.storage), (None, -1, None))
        if source is not None and tensor == view.tensor and (write is None or write.order <= order):
            return source
        if write is None:
            return self._from_external(view, op, argument, is_written)
        if write.unlisted is None:
            return write.source
        outputs = self.flow.ops[write.source.op].outputs
        if (port := self._ports.setdefault((write.source.op, view.storage), len(outputs))) == len(outputs):
            outputs.append(view.tensor)
        return Source(write.source.op, port)

    def _from_external(self, view: View, op: int, argument: str, is_written: bool) -> Source | None:
        start = view.span[0]
        named = (each for each in self._weights.get(view.storage, ()) if each[0].span[0] <= start < each[0].span[1])
        weight, name = next(named, (view, None))
        key = view.storage, weight.span
        if key not in self._external:
            if not view.tensor.dims and not is_written and name is None:  # A Python number is passed as such a tensor.
                return None
            self._external[key] = len(self.flow.external)
            scope = scope_of(self._step.ops[op].name)
            self.flow.external.append(
                ExternalTensor(weight.tensor, scope, argument, name, False, self._after_hidden_outputs)
            )
        external = self.flow.external[self._external[key]]
        in_optimizer = self._step.ops[op].name.startswith(f"{OPTIMIZER}/")
        external.is_variable |= name is not None or argument in self._rules.weight_parameters
        external.is_variable |= is_written and in_optimizer
        external.is_variable |= is_written and not view.tensor.dims  # a counter
        return Source(-1 - self._external[key])


def _within(host: Events, event: int) -> Iterator[int]:
    inner = event + 1
    while inner < len(host) and host.thread[inner] == host.thread[event] and host.start[inner] < host.end[event]:
        yield inner
        inner += 1


def follow_tensors(execution: Execution, step: ReferenceStep) -> Dataflow:
    tracker = _TensorTracker(execution, step)
    for op, event in enumerate(step.tree.runs.event[step.runs].tolist()):
        tracker.add(op, event)
    _add_holders(step, tracker.flow)
    return tracker.flow


def _add_holders(step: ReferenceStep, flow: Dataflow) -> None:
    tree = step.tree
    around = np.append(tree.run_of_event, -1)[tree.parent[tree.runs.event[step.runs]]]
    holder = lookup(step.runs, np.arange(len(step.runs)), around).tolist()
    for op, described in enumerate(flow.ops):
        holders = {holder[source.op] for source in described.inputs if source.op >= 0}
        described.after = sorted(holders - {-1, holder[op]})
