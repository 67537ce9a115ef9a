"""Reads the first steps of an execution trace, in which PyTorch says which tensors each op was given."""

import collections
import functools
import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import msgspec
import numpy as np

from ...formats import annotations
from ...frameworks.pytorch.dtypes import dtype_named
from ...frameworks.pytorch.events import ANNOTATIONS, STEP, activity_of, mark_early_nodes
from ...model.activities import NONE, Activity, Captured, Events, ExecutionFile, Layer, View
from ...model.calls import Argument, Call
from ...model.coded import coded
from ...model.columns import ints
from ...model.messages import UnreadableError
from ...model.tensors import Tensor
from ..base import Companion
from ..events.code import DAMAGE, read_stacks
from ..sniff import HEAD_BYTES
from . import starts_as_written
from .json_stream import ArrayReader, utf8_blocks, whole_or_float

_USER_SCOPE = 7
# The first step may differ from the rest. No more is read, since these files are several times as long as profiles.
_STEPS_READ = 2
_MOST_NODES = 500_000
# Between two objects, of which the second is no attribute: those have only a name, a type and a value.
_BETWEEN_NODES = rb'\}\s*,\s*\{(?!\s*("name"\s*:\s*"[^"]*"\s*,\s*)?"(type|value)"\s*:)'
_NODES = re.compile(rb'"nodes"\s*:')
_PROCESS = re.compile(r'"pid"\s*:\s*(\d+)')
_PARAMETER = re.compile(r"(?:^|, )(?:\*, )?(\w+(?:\([^)]*\))?[\[\]\d?]*) (\w+)")
_TENSOR_TYPE = re.compile(r"Tensor\(([^()]*(?:\([^()]*\))?)\)")
_LONGEST_HEADER = 1 << 26
_CAPTURED = re.compile(rf'"{annotations.EXECUTION_KEY}"\s*:\s*')
_NUMBERS = json.JSONDecoder(parse_float=whole_or_float)


class _Attribute(msgspec.Struct, gc=False):
    name: str = ""
    value: Any = None


class _Node(msgspec.Struct, gc=False):
    """One event. After schema 1.0.1 most fields are attributes, and the inputs' fields are in one object."""

    id: int
    parent: int = NONE
    ctrl_deps: int = NONE  # the parent, after schema 1.0.1
    name: str = ""
    seq_id: int = NONE
    scope: int = 0
    tid: int = 0
    op_schema: str = ""
    attrs: list[_Attribute] = []
    inputs: msgspec.Raw = msgspec.Raw(b"[]")
    input_shapes: msgspec.Raw = msgspec.Raw(b"[]")
    input_types: msgspec.Raw = msgspec.Raw(b"[]")
    outputs: msgspec.Raw = msgspec.Raw(b"[]")
    output_shapes: msgspec.Raw = msgspec.Raw(b"[]")
    output_types: msgspec.Raw = msgspec.Raw(b"[]")


class _Values(NamedTuple):
    """A node's inputs or outputs, each a list with one entry per argument."""

    values: list[Any]
    shapes: list[Any]
    types: list[str]
    strides: list[Any]


def _values(*fields: msgspec.Raw) -> _Values:
    values, shapes, types = (_NUMBERS.decode(str(field, "utf-8", "replace")) for field in fields)
    if isinstance(values, dict):
        given = _Values(*(values.get(key, []) for key in _Values._fields))
    else:
        given = _Values(values, shapes, types, [])
    for at, kind in enumerate(given.types):
        if "Double" in kind and "Tensor" not in kind:
            given.values[at] = _as_floats(given.values[at])
    return given


def _as_floats(value: Any) -> Any:
    return list(map(_as_floats, value)) if isinstance(value, list) else float(value) if type(value) is int else value


def _is_tensor(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 6 and isinstance(value[5], str) and isinstance(value[0], int)


def _view(value: list[Any], dims: Any, dtype: str, strides: Any) -> View | None:
    """Reads a tensor's view, or gives None for one that was left out."""
    tensor_id, storage, offset, count, width, _ = value
    if not width:
        return None
    if strides and len(strides) == len(dims) and count:
        count = 1 + sum((size - 1) * stride for size, stride in zip(dims, strides, strict=True))
    # A sparse or an empty tensor has no storage.
    span = offset * width, (offset + max(count, 1)) * width
    return View(tensor_id, storage or -tensor_id, span, _tensor(dtype, *dims))


@functools.lru_cache(maxsize=1 << 12, typed=True)  # Equal tensors are then one, in memory and in the cache on disk.
def _tensor(dtype: str, *dims: int) -> Tensor:
    return Tensor(dtype_named(dtype), dims)


def _views(given: _Values) -> list[list[View]]:
    by_argument = []
    for value, dims, kind, strides in itertools.zip_longest(*given):
        dtypes = _TENSOR_TYPE.findall(kind or "")
        if not dtypes:
            listed = []
        elif _is_tensor(value):
            listed = [(value, dims, strides)]
        else:
            listed = [each for each in itertools.zip_longest(value, dims, strides or ()) if _is_tensor(each[0])]
        views = (_view(each, sizes, dtype, steps) for (each, sizes, steps), dtype in zip(listed, dtypes, strict=False))
        by_argument.append([each for each in views if each])
    return by_argument


def _argument(value: Any, kind: str, views: list[View]) -> Argument:
    if "Tensor(" in kind:
        tensors = tuple(each.tensor for each in views)
        return next(iter(tensors), None) if kind.startswith("Tensor(") else tensors
    if isinstance(value, list):
        return tuple(_argument(each, "", []) for each in value)
    return None if value in ("<None>", "<Object>") or isinstance(value, dict) else value


@dataclass(eq=False)
class _Execution:
    events: Events
    nodes: Sequence[_Node]  # by an event's detail
    captured: Captured | None
    unreadable: int

    def operands(self, detail: int, op_type: str) -> tuple[Call, list[list[View]], list[View]]:
        node = self.nodes[detail]
        given = _values(node.inputs, node.input_shapes, node.input_types)
        inputs, outputs = _views(given), self.outputs(detail)
        arguments = tuple(map(_argument, given.values, given.types, inputs))
        return Call(op_type, arguments, tuple(each.tensor for each in outputs)), inputs, outputs

    def outputs(self, detail: int) -> list[View]:
        node = self.nodes[detail]
        return list(itertools.chain(*_views(_values(node.outputs, node.output_shapes, node.output_types))))

    def parameters(self, detail: int) -> list[tuple[str, bool]] | None:
        """A schema marks one that is written: "Tensor(a!) self"."""
        if not (schema := self.nodes[detail].op_schema):
            return None
        listed = schema.partition("(")[2].rpartition(") -> ")[0]
        return [(name, "!" in kind) for kind, name in _PARAMETER.findall(listed)]


def execution_files(companions: Sequence[Companion]) -> list[ExecutionFile]:
    """Reads only their headers, since a folder may hold those of many processes."""
    files = []
    for companion in companions:
        with companion.blamed(), companion.open() as stream:
            header = _read_header(stream)
            process = _PROCESS.search(header)
            read = functools.partial(_read_execution, companion, header)
            files.append(ExecutionFile(companion.name, process and process[1], read, companion.blamed))
    return files


def _read_header(stream: IO[bytes]) -> str:
    """The text around an execution trace's nodes, perhaps with some of theirs."""
    blocks, head = utf8_blocks(stream), b""
    for block in blocks:
        head += block
        if _NODES.search(head, max(len(head) - len(block) - 64, 0)) or len(head) > _LONGEST_HEADER:
            break
    if starts_as_written(head[:HEAD_BYTES].decode("utf-8", "replace")):
        head = _NODES.split(head, maxsplit=1)[0]
    else:  # Another program has reordered the keys, so some may follow the nodes.
        head += b"".join(collections.deque(blocks, maxlen=2))
    return head.decode("utf-8", "replace")


def _read_execution(file: Companion, header: str) -> _Execution:
    nodes: list[_Node] = []
    steps, is_sorted = 0, True
    with file.open() as stream:
        reader = ArrayReader(stream, "nodes", _Node, _BETWEEN_NODES)
        for block in reader.blocks():
            nodes += map(_with_attributes, block)
            steps += sum(STEP.fullmatch(node.name) is not None for node in block)
            is_sorted &= all(one.id < other.id for one, other in itertools.pairwise(nodes[-len(block) - 1 :]))
            # In a file that was sorted by id, a step comes before its ops.
            if steps >= _STEPS_READ + is_sorted or len(nodes) > _MOST_NODES:
                break
    nodes = _as_written(nodes) if is_sorted else nodes
    captured = _captured(header)
    events = _events(nodes, captured)
    mark_early_nodes(events)
    return _Execution(events, nodes, captured, reader.unreadable)


def _with_attributes(node: _Node) -> _Node:
    for attribute in node.attrs:
        if attribute.name in ("seq_id", "scope", "tid"):
            setattr(node, attribute.name, int(attribute.value))
        elif attribute.name == "op_schema":
            node.op_schema = str(attribute.value)
    node.attrs = []
    return node


def _as_written(nodes: list[_Node]) -> list[_Node]:
    """Nodes that were sorted by id, back in the order in which they ended: each after all those inside it."""
    last_inside = {node.id: node.id for node in nodes}
    for node in reversed(nodes):
        if (parent := max(node.parent, node.ctrl_deps)) in last_inside:
            last_inside[parent] = max(last_inside[parent], last_inside[node.id])
    return sorted(nodes, key=lambda node: (last_inside[node.id], -node.id))


def _captured(header: str) -> Captured | None:
    if not (key := _CAPTURED.search(header)):
        return None
    try:
        record, _ = _NUMBERS.raw_decode(header, key.end())
        modules = [tuple(Layer(str(name), str(kind)) for name, kind in path) for path in record["modules"]]
        return Captured(
            modules={f"{annotations.MODULE_MARK}{at}": path for at, path in enumerate(modules)},
            stacks={f"{annotations.STACK_MARK}{at}": stack for at, stack in enumerate(read_stacks(record))},
            weights={f"{annotations.WEIGHT_MARK}{at}": str(name) for at, name in enumerate(record["weights"])},
        )
    except DAMAGE as error:
        raise UnreadableError("holds a damaged record of modules and source lines", "damaged") from error


def _activity(name: str, is_annotation: bool, captured: Captured | None) -> Activity:
    if captured and name in captured.modules:
        return Activity.MODULE
    return activity_of(ANNOTATIONS if is_annotation else "cpu_op", name)


def _events(nodes: list[_Node], captured: Captured | None) -> Events:
    """A node has no times, but gets its id as it begins and is written as it ends.

    So it lasts until past the highest id that its thread has written. The parent that it names is wrong once an op has
    raised, as one does in every checkpoint.
    """
    kinds = coded((node.name, node.scope == _USER_SCOPE) for node in nodes)
    activity = np.array([_activity(*kind, captured) for kind in kinds.values], np.int8)[kinds.codes]
    start, none = ints(node.id for node in nodes), np.full(len(nodes), NONE)
    thread, end = coded(node.tid for node in nodes).codes, start + 1
    for each in np.unique(thread).tolist():
        end[thread == each] = np.maximum.accumulate(end[thread == each])
    # A step may end with the backward pass, which is on another thread.
    for step in np.flatnonzero(activity == Activity.STEP).tolist():
        end[step] = start[(start >= end[step]) & (thread == thread[step])].min(initial=end.max())
    events = Events(
        names=[name for name, _ in kinds.values],
        name=kinds.codes,
        activity=activity,
        thread=thread,
        start=start,
        end=end,
        op_id=none,
        correlation=none,
        sequence=ints(max(node.seq_id, NONE) for node in nodes),
        detail=np.arange(len(nodes)),
    )
    return events.take(np.array([not node.name.startswith("[pytorch|") for node in nodes], np.bool_))
