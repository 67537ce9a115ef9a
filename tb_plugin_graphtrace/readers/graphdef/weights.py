"""Reads a message that holds graphs without its weights, so that memory does not follow them.

The message is copied field by field from a stream. Only a large field on the way to a tensor is opened, and a large
tensor is replaced by one with the same dtype and shape, and with the few values that a preview shows.
"""

import contextlib
import io
import re
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from tensorboard.compat.proto.tensor_pb2 import TensorProto

from ...formats.spans import Span, after_small_fields, field_spans, read_range
from ...formats.wire import BYTES, Messages, tag
from ...model.tensors import DType
from ..sniff import refuse_past_limit
from .tensors import LAYOUTS, as_numbers, read_dtype

# A file or a record of up to this size is parsed as it is, which is faster.
WHOLE_BYTES = 1 << 24
# Far more than a shape takes, or any other constant whose values we compute with.
_KEPT_TENSOR_BYTES = 1 << 12
_FIRST_VALUES = 8  # the most that a preview lists
_BLOCK_BYTES = 1 << 20

# By message, the numbers of the fields that lead to a tensor, and the message in each.
_WAYS_TO_TENSORS: Mapping[str, Mapping[int, str]] = {
    "Event": {4: "GraphDef", 9: "MetaGraphDef"},
    "SavedModel": {2: "MetaGraphDef"},
    "MetaGraphDef": {2: "GraphDef"},
    "GraphDef": {1: "NodeDef", 2: "FunctionDefLibrary"},
    "FunctionDefLibrary": {1: "FunctionDef"},
    "FunctionDef": {3: "NodeDef"},
    "NodeDef": {5: "AttrEntry"},
    "AttrEntry": {2: "AttrValue"},
    "AttrValue": {1: "ListValue", 8: "TensorProto"},
    "ListValue": {8: "TensorProto"},
}
# The fields that lead from each kind of file to its first node.
_WAYS_TO_A_NODE = {"GraphDef": (1,), "MetaGraphDef": (2, 1), "SavedModel": (2, 2, 1)}
_NODE_NAME, _NODE_OP = 1, 2
_NAME = re.compile(rb"[^\x00-\x1f]+")
_DESCRIBING_FIELDS = ("dtype", "tensor_shape", "version_number")
_FIXED_WIDTH_FIELDS = ("tensor_content", "float_val", "double_val")


def kind_of_model(stream: IO[bytes]) -> str | None:
    """The message in a binary file, going by where a node with a name and an op lies."""
    size = stream.seek(0, io.SEEK_END)
    for kind, way in _WAYS_TO_A_NODE.items():
        with contextlib.suppress(DecodeError):
            if all(_NAME.fullmatch(_start_of(stream, size, (*way, field))) for field in (_NODE_NAME, _NODE_OP)):
                return kind
    return None


def _start_of(stream: IO[bytes], size: int, way: tuple[int, ...]) -> bytes:
    """Reads the first bytes of the field to which some field numbers lead."""
    start, end = 0, size
    for number in way:
        inner = next((span for span in field_spans(stream, start, end) if span.tag == tag(number, BYTES)), None)
        if inner is None:
            return b""
        start, end = inner.payload, inner.end
    return read_range(stream, start, min(end, start + _KEPT_TENSOR_BYTES))


def without_weights(stream: IO[bytes], start: int, end: int, kind: str) -> bytes:
    """The encoded message of that kind, with a sample in place of each large tensor's values."""
    if kind == "TensorProto":
        return _sampled_tensor(stream, start, end)
    parts: list[bytes] = []
    kept = 0
    for field in _large_fields(stream, start, end):
        if inner := _WAYS_TO_TENSORS[kind].get(field.tag >> 3):
            refuse_past_limit(kept + field.start - start)
            before = read_range(stream, start, field.start)
            payload = without_weights(stream, field.payload, field.end, inner)
            parts += before, _varint(field.tag), _varint(len(payload)), payload
            kept, start = kept + len(before) + len(payload), field.end
    refuse_past_limit(kept + end - start)
    return b"".join([*parts, read_range(stream, start, end)])


def _large_fields(stream: IO[bytes], at: int, end: int) -> Iterator[Span]:
    while at < end:
        at = after_small_fields(stream, at, end, _KEPT_TENSOR_BYTES)
        if field := next(field_spans(stream, at, end), None):
            if field.end - field.payload > _KEPT_TENSOR_BYTES:
                yield field
            at = field.end


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _sampled_tensor(stream: IO[bytes], start: int, end: int) -> bytes:
    """Keeps a tensor's first values, and after them the least and the greatest, so that its preview stays the same."""
    tensor = TensorProto()
    bulk: dict[str, Span] = {}
    for span in field_spans(stream, start, end):
        field = TensorProto.DESCRIPTOR.fields_by_number.get(span.tag >> 3)
        if field is None:
            continue
        if field.name == "string_val":
            if len(tensor.string_val) < _FIRST_VALUES:
                tensor.MergeFromString(read_range(stream, span.start, span.end))
        elif field.name in _DESCRIBING_FIELDS:
            tensor.MergeFromString(read_range(stream, span.start, span.end))
        elif span.tag & 7 != BYTES or field.name in bulk:
            # TensorFlow writes a list in one piece. One that is written otherwise is left to protobuf.
            refuse_past_limit(end - start)
            return read_range(stream, start, end)
        elif span.end > span.payload:
            bulk[field.name] = span
    dtype = read_dtype(tensor.dtype)
    if dtype in LAYOUTS:
        layout, list_field = LAYOUTS[dtype]
        name = "tensor_content" if "tensor_content" in bulk else list_field
        if name in bulk:
            read = _fixed_width_blocks if name in _FIXED_WIDTH_FIELDS else _varint_blocks
            tensor.tensor_content = _sample(read(stream, bulk[name], layout), dtype)
    return bytes(tensor.SerializeToString())


def _sample(blocks: Iterator[NDArray[Any]], dtype: DType) -> bytes:
    def extremes(stored: NDArray[Any]) -> NDArray[Any]:
        numbers = as_numbers(stored, dtype)
        # NumPy compares 16-bit floats many times slower than wider ones.
        numbers = numbers.astype(np.float32) if numbers.dtype == np.float16 else numbers
        return stored[[numbers.argmin(), numbers.argmax()]]

    first = next(blocks, None)
    if first is None:
        return b""
    if len(first) <= _FIRST_VALUES:
        return first.tobytes()
    candidates = np.concatenate([extremes(first), *map(extremes, blocks)])
    return first[:_FIRST_VALUES].tobytes() + extremes(candidates).tobytes()


def _fixed_width_blocks(stream: IO[bytes], span: Span, layout: str) -> Iterator[NDArray[Any]]:
    end = span.end - (span.end - span.payload) % np.dtype(layout).itemsize
    for at in range(span.payload, end, _BLOCK_BYTES):
        yield np.frombuffer(read_range(stream, at, min(at + _BLOCK_BYTES, end)), layout)


def _varint_blocks(stream: IO[bytes], span: Span, layout: str) -> Iterator[NDArray[Any]]:
    at = span.payload
    while at < span.end:
        block = Messages(read_range(stream, at, min(at + _BLOCK_BYTES, span.end)))
        ends = np.flatnonzero(block.bytes[: block.size] < 0x80) + 1
        if not ends.size:
            raise DecodeError("a number has no end")
        yield block.varints(np.append(0, ends[:-1]))[0].astype(layout)
        at += int(ends[-1])
