"""The attributes, outputs and annotations of a graph's NodeDefs."""

import bisect
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from tensorboard.compat.proto.attr_value_pb2 import AttrValue

from ...formats import annotations
from ...formats.op_outputs import arg_types, output_args
from ...formats.protos import text
from ...frameworks.tensorflow.ops import VARIABLES
from ...model.code import Stack
from ...model.coded import Coded
from ...model.columns import Ints, group_rows
from ...model.ops import Frame, OpFacts, Source
from ...model.tensors import Attribute, Constant, Tensor
from .nodes import Nodes, are_many, as_encoded
from .stacks import captured_stacks
from .tensors import read_attribute, read_constant, read_dims, read_dtype


def _encoded_shapes(op_type: str, attrs: Any) -> bytes:
    """Encodes an op's shapes as an AttrValue that lists them."""
    shapes = None
    if "_output_shapes" in attrs:
        shapes = attrs["_output_shapes"]
    elif op_type == "Const" and "value" in attrs:
        shapes = AttrValue(list={"shape": [attrs["value"].tensor.tensor_shape]})
    elif op_type in ("Placeholder", "VariableV2") and "shape" in attrs:
        # Old graphs write an unknown shape as a scalar's.
        shapes = AttrValue(list={"shape": [attrs["shape"].shape]}) if attrs["shape"].shape.dim else None
    return b"" if shapes is None else bytes(shapes.SerializeToString())


def _outputs(node: Any) -> Sequence[Tensor]:
    op_type, attrs = node.op, node.attr
    dtypes: list[int] = []
    for arg in output_args(op_type) or ():
        dtypes += arg_types(attrs, arg)
    return _tensors(tuple(dtypes), _encoded_shapes(op_type, attrs))


@functools.lru_cache(maxsize=1 << 12)
def _tensors(dtypes: tuple[int, ...], encoded_shapes: bytes) -> tuple[Tensor, ...]:
    """A large graph has few distinct outputs."""
    shapes = map(read_dims, AttrValue.FromString(encoded_shapes).list.shape)
    return tuple(itertools.starmap(Tensor, itertools.zip_longest(map(read_dtype, dtypes), shapes)))


def _string(node: Any, name: str) -> str | None:
    attr = node.attr.get(name)
    return None if attr is None else text(attr.s) or None


def given_name(node: Any) -> str | None:
    captured_as = _string(node, annotations.CAPTURED_NAME)
    if node.op in VARIABLES:
        return captured_as or _string(node, "shared_name") or str(node.name)
    # For what a function captured, TensorFlow makes up "resource", a number, or "input_5".
    given = _string(node, "_user_specified_name") or ""
    made_up = given == "resource" or given.removeprefix("input_").isdecimal()
    return captured_as or (None if made_up else given or None)


class NodeFacts(OpFacts):
    """Holds the nodes in their own messages, since a Python object for each would outweigh the graph's columns."""

    def __init__(self) -> None:
        self._first_ops: list[int] = []
        self._nodes: list[Nodes] = []
        self._functions: list[str] = []
        self._last: tuple[int | None, Any] = None, None  # Several things in a row are asked of an op.
        self.debug_info: Mapping[str, Stack] = {}  # It lies in a file of its own.

    def add_nodes(self, first_op: int, nodes: Nodes, function: str = "") -> None:
        self._functions.append(function)
        self._first_ops.append(first_op)
        self._nodes.append(nodes)

    def __getstate__(self) -> dict[str, Any]:
        """Gives the fields for the cache on disk, which holds no messages."""
        return vars(self) | {"_nodes": list(map(as_encoded, self._nodes)), "_last": (None, None)}

    def node(self, op: int) -> Any:
        if (last := self._last)[0] != op:
            part = bisect.bisect(self._first_ops, op) - 1
            self._last = last = op, self._nodes[part][op - self._first_ops[part]]
        return last[1]

    def attributes(self, op: int) -> dict[str, Attribute]:
        attrs = self.node(op).attr
        shown = (name for name in attrs if name != "_output_shapes" and not name.startswith(annotations.PREFIX))
        return {name: read_attribute(attrs[name]) for name in sorted(shown, key=lambda name: (name[:1] == "_", name))}

    def attribute(self, op: int, name: str) -> Attribute:
        attr = self.node(op).attr.get(name)
        return None if attr is None else read_attribute(attr)

    def outputs(self, op: int) -> Sequence[Tensor]:
        return _outputs(self.node(op))

    def alike(self, types: Coded[str]) -> Ints:
        examples = np.arange(len(types))
        for first, nodes in zip(self._first_ops, self._nodes, strict=True):
            if are_many(nodes):
                own = slice(first, first + len(nodes))
                example, group = group_rows(types.codes[own], nodes.attribute_numbers)
                examples[own] = first + example[group]
        return examples

    def constant(self, op: int) -> Constant | None:
        node = self.node(op)
        return read_constant(node.attr["value"].tensor) if node.op == "Const" and "value" in node.attr else None

    def given_name(self, op: int) -> str | None:
        return given_name(self.node(op))

    def captured_as(self, op: int) -> str | None:
        return _string(self.node(op), annotations.CAPTURED_NAME)

    @functools.cached_property
    def _captured_stacks(self) -> list[Stack]:
        return captured_stacks(self.node(0))

    def has_stacks(self) -> bool:
        return bool(self.debug_info) or (any(self._nodes) and annotations.VERSION in self.node(0).attr)

    def stack(self, op: int) -> Stack:
        node = self.node(op)
        position = node.attr.get(annotations.STACK)
        if position is not None and 0 <= position.i < len(self._captured_stacks):
            return self._captured_stacks[int(position.i)]
        if line := self.code_line(op):
            return (Frame(f"site-packages/{line.file}" if line.library else line.file, "", line.line),)
        return self.debug_info.get(f"{node.name}@{self._functions[bisect.bisect(self._first_ops, op) - 1]}", ())

    def code_line(self, op: int) -> Source | None:
        node = self.node(op)
        file, _, line = (_string(node, annotations.SOURCE) or "").rpartition(":")
        if not line.isdecimal():
            return None
        library = node.attr.get(annotations.SOURCE_IS_LIBRARY)
        return Source(file, int(line), library is not None and library.b)
