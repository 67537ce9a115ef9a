"""A NodeDef's attributes, outputs and annotations, as text for people."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.attr_value_pb2 import AttrValue

from ..formats import annotations
from ..formats.op_outputs import arg_types, output_args
from ..formats.protos import text
from ..model.graph import OpFacts, Source, Tensor, shape_text

_SHORT_DTYPES = {"float": "f32", "double": "f64", "half": "f16", "bfloat16": "bf16"}
_REFERENCE_OFFSET = 100
# Short dtype -> how its bytes are laid out, and the TensorProto field that lists its values otherwise.
_LAYOUTS = {
    "f32": ("<f4", "float_val"),
    "f64": ("<f8", "double_val"),
    "bool": ("?", "bool_val"),
    "i8": ("i1", "int_val"),
    "i16": ("<i2", "int_val"),
    "i32": ("<i4", "int_val"),
    "i64": ("<i8", "int64_val"),
    "u8": ("u1", "int_val"),
    "u16": ("<u2", "int_val"),
    "u32": ("<u4", "uint32_val"),
    "u64": ("<u8", "uint64_val"),
    "f16": ("<u2", "half_val"),
    "bf16": ("<u2", "half_val"),
}
_SHOWN_VALUES = 8
_SHOWN_CHARACTERS = 200


@functools.cache
def dtype_text(code: int) -> str | None:
    code %= _REFERENCE_OFFSET
    known = types_pb2.DataType.DESCRIPTOR.values_by_number.get(code)
    if not code or known is None:
        return None
    name: str = known.name.removeprefix("DT_").lower()
    return _SHORT_DTYPES.get(name, name.replace("uint", "u").replace("int", "i"))


def proto_shape_text(shape: Any) -> str | None:
    return None if shape.unknown_rank else shape_text([dimension.size for dimension in shape.dim])


def _bytes_text(value: bytes) -> str:
    shown = text(value[:_SHOWN_CHARACTERS])
    if "\ufffd" in shown[:-1] or not shown.replace("\n", "").isprintable():
        return f"({len(value):,} bytes)"
    return shown + "…" * (len(value) > _SHOWN_CHARACTERS)


def tensor_values(tensor: Any, dtype: str | None) -> Any:
    if dtype not in _LAYOUTS:
        return [f'"{_bytes_text(value)}"' for value in tensor.string_val[:_SHOWN_VALUES]]
    layout, field = _LAYOUTS[dtype]
    if content := tensor.tensor_content:
        values = np.frombuffer(content, layout, len(content) // np.dtype(layout).itemsize)
    else:
        values = np.array(list(getattr(tensor, field)) or [0]).astype(layout)
    if dtype == "bf16":
        return (values.astype("<u4") << 16).astype("<u4").view("<f4")
    return values.view("<f2") if dtype == "f16" else values


def tensor_text(tensor: Any) -> str:
    """The values of a small tensor, or a summary of a large one."""
    dtype, shape = dtype_text(tensor.dtype), [dimension.size for dimension in tensor.tensor_shape.dim]
    size, values = math.prod(shape), tensor_values(tensor, dtype)
    if size == 0:
        return "[]"
    if not len(values):
        return f"{dtype} {shape_text(shape)}"
    if not shape:
        return str(values[0])
    if size <= _SHOWN_VALUES:  # The last listed value stands for all that follow it.
        listed = "[" + ", ".join(str(values[min(index, len(values) - 1)]) for index in range(size)) + "]"
        return listed if len(shape) == 1 else f"{listed} as {shape_text(shape)}"
    if len(values) == 1:
        return f"{dtype} {shape_text(shape)}, all {values[0]!s}"
    spread = f", from {values.min()!s} to {values.max()!s}" if dtype in _LAYOUTS else ""
    return f"{dtype} {shape_text(shape)}{spread}: [{', '.join(map(str, values[:4]))}, …]"


def _value_text(field: str, value: Any) -> str:
    if field == "s":
        return _bytes_text(value)
    if field == "f":
        return str(np.float32(value))
    if field == "type":
        return dtype_text(value) or "unknown"
    if field == "shape":
        return proto_shape_text(value) or "unknown"
    if field == "tensor":
        return tensor_text(value)
    return str(value.name if field == "func" else value)


def attr_text(attr: Any) -> str:
    field = attr.WhichOneof("value")
    if field != "list":
        return "" if field is None else _value_text(field, getattr(attr, field))
    for descriptor, values in attr.list.ListFields():
        shown = [_value_text(descriptor.name, value) for value in values[: 2 * _SHOWN_VALUES]]
        return f"[{', '.join(shown)}{f', … ({len(values):,} in all)' if len(values) > len(shown) else ''}]"
    return "[]"


def _encoded_shapes(node: Any) -> bytes:
    """As an AttrValue that lists them."""
    shapes = node.attr.get("_output_shapes")
    if shapes is None and node.op == "Const" and "value" in node.attr:
        shapes = AttrValue(list={"shape": [node.attr["value"].tensor.tensor_shape]})
    elif shapes is None and node.op in ("Placeholder", "VariableV2") and "shape" in node.attr:
        # Old graphs write an unknown shape as a scalar's.
        shapes = AttrValue(list={"shape": [node.attr["shape"].shape]}) if node.attr["shape"].shape.dim else None
    return b"" if shapes is None else bytes(shapes.SerializeToString())


@functools.lru_cache(maxsize=1 << 12)
def _tensors(dtypes: tuple[int, ...], encoded_shapes: bytes) -> tuple[Tensor, ...]:
    """A large graph has few distinct outputs."""
    shapes = map(proto_shape_text, AttrValue.FromString(encoded_shapes).list.shape)
    return tuple(itertools.starmap(Tensor, itertools.zip_longest(map(dtype_text, dtypes), shapes)))


class NodeFacts(OpFacts):
    __slots__ = ("_outputs", "node")

    def __init__(self, node: Any) -> None:
        self.node = node
        self._outputs: Sequence[Tensor] | None = None

    def _string(self, name: str) -> str | None:
        attr = self.node.attr.get(name)
        return None if attr is None else text(attr.s) or None

    def attrs(self) -> dict[str, str]:
        attrs = self.node.attr
        shown = (name for name in attrs if name != "_output_shapes" and not name.startswith(annotations.PREFIX))
        return {name: attr_text(attrs[name]) for name in sorted(shown, key=lambda name: (name[:1] == "_", name))}

    def outputs(self) -> Sequence[Tensor]:
        if self._outputs is None:
            node = self.node
            dtypes = tuple([code for arg in output_args(node.op) or () for code in arg_types(node, arg)])
            self._outputs = _tensors(dtypes, _encoded_shapes(node))
        return self._outputs

    def label(self) -> str | None:
        node = self.node
        if node.op == "Const":
            return tensor_text(node.attr["value"].tensor) if "value" in node.attr else None
        if node.op in ("VarHandleOp", "VariableV2", "Variable"):
            return self.captured_as() or self._string("shared_name") or str(node.name)
        # For what a function captured, TensorFlow makes up "resource", a number, or "input_5".
        given = self._string("_user_specified_name") or ""
        made_up = given == "resource" or given.removeprefix("input_").isdecimal()
        return self.captured_as() or (None if made_up else given or None)

    def captured_as(self) -> str | None:
        return self._string(annotations.CAPTURED_NAME)

    def source(self) -> Source | None:
        file, _, line = (self._string(annotations.SOURCE) or "").rpartition(":")
        if not line.isdecimal():
            return None
        library = self.node.attr.get(annotations.SOURCE_IS_LIBRARY)
        return Source(file, int(line), library is not None and library.b)
