"""The NodeDefs of one graph or function. Very many stay encoded, in a sixth of the room, and NumPy reads them."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from ...formats.wire import BYTES, Fields, Messages, tag
from ...model.coded import Coded, coded, concatenated
from ...model.columns import Ints, ints, max_by, min_by
from ...model.lean import blocks
from ...model.texts import Texts, TextsDraft, coded_texts

_MANY_NODES = 5_000
_NODE = tag(GraphDef.NODE_FIELD_NUMBER, BYTES)


class NodeColumns(NamedTuple):
    names: Sequence[str]
    types: Coded[str]
    devices: Coded[str]
    inputs: Sequence[str]  # of all nodes, as they are spelled
    input_counts: Ints


class EncodedNodes:
    def __init__(self, data: bytes, start: Ints, end: Ints) -> None:
        self._data, self._start, self._end = data, start, end

    def __len__(self) -> int:
        return len(self._start)

    def __getitem__(self, position: int) -> Any:
        return NodeDef.FromString(self._data[self._start.item(position) : self._end.item(position)])

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def _fields(self, *numbers: int) -> Iterator[tuple[int, list[Fields]]]:
        """Yields the fields of a block of nodes at a time, with how many they are."""
        for block in blocks(len(self)):
            start, end = self._start[block], self._end[block]
            fields = Messages(self._data[start[0] : end[-1]]).fields_numbered(start - start[0], end - start[0], numbers)
            yield len(start), [each._replace(after=each.after + start[0]) for each in fields]

    def _text_of_each(self, fields: Fields, count: int) -> Texts:
        return Texts(self._data, *fields.span_in_each(count))

    def columns(self) -> NodeColumns:
        names, types, devices, inputs, counts = TextsDraft(), [], [], TextsDraft(), []
        numbers = NodeDef.NAME_FIELD_NUMBER, NodeDef.OP_FIELD_NUMBER, NodeDef.DEVICE_FIELD_NUMBER
        for size, (name, op, device, given) in self._fields(*numbers, NodeDef.INPUT_FIELD_NUMBER):
            names.extend(self._text_of_each(name, size))
            types.append(coded_texts(self._text_of_each(op, size)))
            devices.append(coded_texts(self._text_of_each(device, size)))
            inputs.extend(Texts(self._data, *given.spans()))
            counts.append(np.bincount(given.message, minlength=size))
        return NodeColumns(
            names.finish(), concatenated(types), concatenated(devices), inputs.finish(), np.concatenate(counts)
        )

    def types(self) -> Coded[str]:
        fields = self._fields(NodeDef.OP_FIELD_NUMBER)
        return concatenated(coded_texts(self._text_of_each(op, size)) for size, (op,) in fields)

    @functools.cached_property
    def attribute_numbers(self) -> Ints:
        """Nodes with the same number have equal attributes."""
        starts, ends = [], []
        for size, (attributes,) in self._fields(NodeDef.ATTR_FIELD_NUMBER):
            ends.append(max_by(attributes.message, attributes.spans()[1], size))
            starts.append(np.minimum(min_by(attributes.message, attributes.after, size), ends[-1]))
        return Texts(self._data, np.concatenate(starts), np.concatenate(ends)).numbered()[1]


Nodes = Sequence[Any] | EncodedNodes


def are_many(nodes: Nodes) -> TypeGuard[EncodedNodes]:
    """Whether NumPy reads them. The cache on disk holds even a few nodes encoded."""
    return isinstance(nodes, EncodedNodes) and len(nodes) > _MANY_NODES


def nodes_of(graph_def: Any) -> Nodes:
    if len(graph_def.node) <= _MANY_NODES:
        return graph_def.node  # type: ignore[no-any-return]
    data = graph_def.SerializeToString()
    return EncodedNodes(data, *Messages(data).leading(_NODE))


def split_graph_def(data: bytes) -> tuple[Nodes, Any]:
    """The nodes and the library of an encoded GraphDef. Very many nodes are never all parsed at once."""
    start, end = Messages(data).leading(_NODE)
    if len(start) > _MANY_NODES and not (rest := GraphDef.FromString(data[end[-1] :])).node:
        bounds = np.append(0, end)
        for block in blocks(len(start)):  # Damage must show now, and not when a node is asked for.
            GraphDef.FromString(data[bounds[block.start] : bounds[block.stop]])
        return EncodedNodes(data, start, end), rest.library
    graph_def = GraphDef.FromString(data)
    return nodes_of(graph_def), graph_def.library


def as_encoded(nodes: Nodes) -> EncodedNodes:
    if isinstance(nodes, EncodedNodes):
        return nodes
    parts = [node.SerializeToString() for node in nodes]
    bounds = np.append(0, np.cumsum(ints(map(len, parts))))
    return EncodedNodes(b"".join(parts), bounds[:-1], bounds[1:])


def types_of(nodes: Nodes) -> Coded[str]:
    return nodes.types() if are_many(nodes) else coded(node.op for node in nodes)


def columns_of(nodes: Nodes) -> NodeColumns:
    if are_many(nodes):
        return nodes.columns()
    names, types, devices, inputs, counts = [], [], [], [], []
    for node in nodes:  # Python makes an object for a node each time that it is read, so each is read once.
        names.append(node.name)
        types.append(node.op)
        devices.append(node.device)
        inputs += (own := node.input[:])
        counts.append(len(own))
    return NodeColumns(names, coded(types), coded(devices), inputs, ints(counts))
