"""What a rule sees of an op, and the arithmetic of sizes that may be unknown."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ....model.columns import Floats
from ....model.tensors import Dims, Shape, element_count

if TYPE_CHECKING:
    from . import Shapes

Size = int | None
_Rule = TypeVar("_Rule")
_Value = TypeVar("_Value")


class UnknownError(Exception):
    """A rule needs something that is not known."""


# A damaged graph, or a batch size that does not fit it, makes a rule fail in any of these ways.
FAILURES = (UnknownError, ArithmeticError, LookupError, TypeError, ValueError, AttributeError)


class Known(NamedTuple):
    """One tensor, as far as it is known."""

    dims: Dims | None = None
    # What a variable, an optional or a list holds: None if that is unknown, and empty while it holds nothing.
    held: tuple["Known", ...] | None = None
    length: Size = None  # of a list
    # Only of what a list or an optional holds. A gradient takes the shapes of the forward pass out of those.
    elements: Dims | None = None


UNKNOWN = Known()


class Node:
    """One op. Inputs are numbered by position. Values are floats, so that NaN can stand for an unknown element."""

    __slots__ = ("inputs", "op", "walk")

    def __init__(self, walk: "Shapes", op: int) -> None:
        self.walk, self.op, self.inputs = walk, op, walk.arguments(op)

    @property
    def type(self) -> str:
        return self.walk.graph.ops.type[self.op]

    def known(self, position: int) -> Known:
        return self.walk.known(*self.inputs[position])

    def all_known(self) -> list[Known]:
        return [self.walk.known(*given) for given in self.inputs]

    def dims(self, position: int) -> Dims:
        return required(self.walk.known(*self.inputs[position]).dims)

    def held(self, position: int) -> Dims:
        return required((self.known(position).held or [UNKNOWN])[0].dims)

    def output(self) -> Dims:
        return required(self.walk.known(self.op, 0).dims)

    def value(self, position: int) -> Floats:
        return required(self.walk.value(*self.inputs[position]))

    def sizes(self, position: int) -> Dims:
        """The elements of an input, as far as they are known."""
        return tuple(None if math.isnan(each) else int(each) for each in self.value(position).ravel().tolist())

    def numbers(self, position: int) -> list[int]:
        return certain(self.sizes(position))

    def number(self, position: int) -> int:
        (number,) = self.numbers(position)
        return number

    def attribute(self, name: str, default: Any = None) -> Any:
        """A file may leave out what has its default value."""
        value = self.walk.graph.facts.attribute(self.op, name)
        return default if value is None else value

    def shapes(self, name: str) -> list[Dims | None]:
        value = self.attribute(name, [])
        return [each.dims for each in (value if isinstance(value, list) else [value]) if isinstance(each, Shape)]


# A rule gives the dims of its op's only output, or a list with something for each output.
ShapeRule = Callable[[Node], Dims | Sequence[Dims | Known | None]]


class Table(dict[str, _Rule]):
    """Rules by type of op."""

    def of(self, types: str) -> Callable[[_Rule], _Rule]:
        """Declares a rule for some `types`, which are separated by white space."""

        def add(rule: _Rule) -> _Rule:
            self.update(dict.fromkeys(types.split(), rule))
            return rule

        return add


def required(value: _Value | None) -> _Value:
    if value is None:
        raise UnknownError
    return value


def certain(sizes: Iterable[Size]) -> list[int]:
    return [required(size) for size in sizes]


def count(dims: Dims) -> int:
    return required(element_count(dims))


def times(*sizes: Size) -> Size:
    return element_count(sizes)


def as_value(sizes: Iterable[Size]) -> Floats:
    return np.array([np.nan if size is None else size for size in sizes], np.float64)


def broadcast(first: Dims, second: Dims) -> Dims:
    if first == second:
        return first
    sizes = []
    for one, other in itertools.zip_longest(reversed(first), reversed(second), fillvalue=1):
        if one not in (1, None) and other not in (1, None, one):
            raise UnknownError
        sizes.append(other if one == 1 or (one is None and other != 1) else one)
    return tuple(reversed(sizes))


def merged(first: Dims | None, second: Dims | None) -> Dims | None:
    """Merges two descriptions of one tensor. Where they disagree, the first is right and the second says nothing."""
    if first is None or second is None:
        return second if first is None else first
    if len(first) != len(second):
        return first
    pairs = list(zip(first, second, strict=True))
    if any(one is not None and other not in (None, one) for one, other in pairs):
        return first
    return tuple(other if one is None else one for one, other in pairs)


def either(first: Known, second: Known) -> Known:
    """Gives what holds of a tensor that may be one or the other."""
    if first == second:
        return first
    held = None
    if first.held == () or second.held == ():
        held = second.held if first.held == () else first.held
    elif first.held and second.held and len(first.held) == len(second.held):
        held = tuple(map(either, first.held, second.held))
    length = first.length if first.length == second.length else None
    return Known(_in_common(first.dims, second.dims), held, length, _in_common(first.elements, second.elements))


def _in_common(first: Dims | None, second: Dims | None) -> Dims | None:
    if first is None or second is None or len(first) != len(second):
        return None
    return tuple(one if one == other else None for one, other in zip(first, second, strict=True))
