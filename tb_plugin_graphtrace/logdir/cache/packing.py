"""Turns our own objects into JSON and arrays, and back.

Unlike a pickle, the result names no function and nothing in it is called: an object is only the name of one of our
classes and the values of its fields. A JSON list is [tag, ...]; anything else stands for itself.
"""

import enum
import functools
import importlib
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...model.lean import blocks, uniform

Buffer = NDArray[np.uint8]

_PACKAGE = __name__.partition(".")[0]
_STORED_FOLDERS = ("model", "frameworks", "readers", "join", "answers")
_PLAIN = frozenset((type(None), bool, int, float, str))
_CONTAINERS: dict[str, Callable[[Any], Any]] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_MANY = 256


class UnstorableError(Exception):
    """The value holds something that is not data, such as a function."""


def pack(value: object) -> tuple[Any, list[Buffer]]:
    packer = _Packer()
    return packer.pack(value), packer.buffers


def unpack(tree: Any, buffers: Sequence[Buffer]) -> Any:
    return _Unpacker(buffers).unpack(tree)


@functools.cache
def _class_named(name: str) -> type:
    module, _, attribute = name.partition(":")
    if module.partition(".")[0] not in _STORED_FOLDERS:
        raise UnstorableError(name)
    kind = getattr(importlib.import_module(f"{_PACKAGE}.{module}"), attribute, None)
    if not isinstance(kind, type) or kind.__module__ != f"{_PACKAGE}.{module}":
        raise UnstorableError(name)
    return kind


@functools.cache
def _name_of(kind: type) -> str:
    name = f"{kind.__module__.removeprefix(f'{_PACKAGE}.')}:{kind.__qualname__}"
    _class_named(name)
    return name


def _fields_of(value: object) -> dict[str, Any]:
    """An object's fields, without its cached properties. A class may define `__getstate__` to give others."""
    kind: Any = type(value)
    if not hasattr(value, "__dict__"):
        return {name: getattr(value, name) for name in kind.__slots__}
    fields: dict[str, Any] = value.__getstate__() if "__getstate__" in vars(kind) else vars(value)  # type: ignore[assignment]
    return {name: each for name, each in fields.items() if name not in _remembered_by(kind)}


@functools.cache
def _remembered_by(kind: type) -> frozenset[str]:
    return frozenset(name for name in dir(kind) if isinstance(getattr(kind, name, None), functools.cached_property))


def _is_uniform(array: NDArray[Any]) -> bool:
    """Whether it is a long column with one value."""
    is_long = array.ndim == 1 and len(array) > _MANY and array.dtype.kind in "bif"
    return is_long and (not array.strides[0] or all((array[block] == array[0]).all() for block in blocks(len(array))))


class _Packer:
    def __init__(self) -> None:
        self.buffers: list[Buffer] = []
        # What is held in several places is stored once. Keeping it here also keeps its id from being used again.
        self._packed: dict[int, tuple[int, object]] = {}
        self._under_way: set[int] = set()

    def pack(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if type(value) in (list, tuple) and not value:
            return ["empty", type(value).__name__]
        if isinstance(value, np.generic):
            return value.item()
        if id(value) in self._packed:
            return ["again", self._packed[id(value)][0]]
        if id(value) in self._under_way:
            raise UnstorableError("a value holds itself")
        self._under_way.add(id(value))
        tree = self._new(value)
        self._under_way.remove(id(value))
        self._packed[id(value)] = len(self._packed), value
        return tree

    def _new(self, value: Any) -> list[Any]:
        kind: Any = type(value)
        if kind is np.ndarray and _is_uniform(value):
            return ["uniform", self._add(value[:1].copy()), value.dtype.str, len(value), value.flags.writeable]
        if kind is np.ndarray and not value.dtype.hasobject:
            return ["array", self._add(np.ascontiguousarray(value).reshape(-1)), value.dtype.str, value.shape]
        if kind is bytes and len(value) <= _MANY:
            return ["few bytes", value.decode("latin-1")]
        if kind is bytes:
            return ["bytes", self._add(np.frombuffer(value, np.uint8))]
        if kind is dict:
            return ["dict", self._items(list(value)), self._items(list(value.values()))]
        if kind is list and len(value) > _MANY and (table := self._table(value)):
            return table
        if kind in _CONTAINERS.values():
            return [kind.__name__, self._items(value)]
        if isinstance(value, enum.Enum):
            return ["enum", _name_of(kind), value.value]
        if isinstance(value, tuple):
            return ["named", _name_of(kind), self._items(value)]
        name, fields = _name_of(kind), _fields_of(value)
        return ["object", name, list(fields), self._items(list(fields.values()))]

    def _table(self, values: list[Any]) -> list[Any] | None:
        """Many different tuples of one class, such as scopes, are stored with no step in Python for each."""
        kind = type(values[0])
        if not issubclass(kind, tuple) or set(map(type, values)) != {kind}:
            return None
        if kind is tuple:
            return ["tuples", values] if set(map(type, itertools.chain.from_iterable(values))) <= _PLAIN else None
        if not values[0] or len(set(map(id, values))) < len(values):
            return None
        return ["table", _name_of(kind), [self.pack(list(column)) for column in zip(*values, strict=True)]]

    def _items(self, values: Any) -> Any:
        """Many texts are joined in a buffer, and then stand as its number."""
        kinds = set(map(type, values))
        if kinds == {str} and len(values) > _MANY and (joined := "\0".join(values)).count("\0") == len(values) - 1:
            return self._add(np.frombuffer(joined.encode("utf-8", "surrogatepass"), np.uint8))
        return list(values if kinds <= _PLAIN else map(self.pack, values))

    def _add(self, array: NDArray[Any]) -> int:
        self.buffers.append(array.view(np.uint8))
        return len(self.buffers) - 1


class _Unpacker:
    def __init__(self, buffers: Sequence[Buffer]) -> None:
        self._buffers = buffers
        self._unpacked: list[Any] = []

    def unpack(self, tree: Any) -> Any:
        if type(tree) is not list:
            return tree
        if tree[0] == "empty":
            return _CONTAINERS[tree[1]](())
        if tree[0] == "again":
            return self._unpacked[tree[1]]
        value = self._new(*tree)
        self._unpacked.append(value)
        return value

    def _new(self, tag: str, first: Any, *rest: Any) -> Any:
        if tag in _CONTAINERS:
            return _CONTAINERS[tag](self._items(first))
        if tag == "dict":
            return dict(zip(self._items(first), self._items(rest[0]), strict=True))
        if tag == "array":
            return np.frombuffer(self._buffers[first], rest[0]).reshape(rest[1])
        if tag == "uniform":
            column = uniform(rest[1], np.frombuffer(self._buffers[first], rest[0])[0])
            return column.copy() if rest[2] and not column.flags.writeable else column
        if tag == "few bytes":
            return first.encode("latin-1")
        if tag == "bytes":
            return self._buffers[first].tobytes()
        if tag == "tuples":
            return list(map(tuple, first))
        kind = _class_named(first)
        if tag == "table" and issubclass(kind, tuple):
            return list(map(tuple.__new__, itertools.repeat(kind), zip(*map(self.unpack, rest[0]), strict=True)))
        if tag == "enum" and issubclass(kind, enum.Enum):
            return kind(rest[0])
        if tag == "named" and issubclass(kind, tuple):
            return tuple.__new__(kind, self._items(rest[0]))
        value: object = object.__new__(kind)
        for name, each in zip(rest[0], self._items(rest[1]), strict=True):
            object.__setattr__(value, name, each)
        return value

    def _items(self, items: Any) -> list[Any]:
        if type(items) is int:
            return str(self._buffers[items].data, "utf-8", "surrogatepass").split("\0")
        return list(map(self.unpack, items)) if list in set(map(type, items)) else items
