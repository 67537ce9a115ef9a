"""The arguments, outputs and stack of each place. A profile's arguments stay JSON until they are asked for."""

import functools
import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...frameworks.pytorch.calls import Argument, Call, CallFacts, dtype_named
from ...model.code import Stack
from ...model.ops import Frame
from ...model.tensors import Attribute, Tensor
from ...model.text import tensor_text
from .dataflow import Described, Outside
from .kineto import Detail

_NOT_TENSORS = ("", "Scalar", "ScalarList", "GenericList", "TensorList")


@dataclass(frozen=True)
class PlaceFacts:
    type: str
    node: str
    stack: Stack
    details: Sequence[tuple[Detail, int]]  # with how often each came, the commonest first
    products: Sequence[tuple[str, Detail]]
    described: Described | None


def _value(text: str) -> Argument:
    """As C++ prints it: "[1, 1]", "False" or "1.0000000000000001e-05"."""
    if text.startswith("["):
        return tuple(_value(each.strip()) for each in text[1:-1].split(",") if each.strip())
    if text in ("True", "False"):
        return text == "True"
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text or None


def _argument(dims: Any, kind: Any, value: Any) -> Argument:
    if kind == "TensorList":
        return tuple(Tensor(None, tuple(each)) for each in dims or () if isinstance(each, list)) or None
    if kind in _NOT_TENSORS or dims is None or (kind is None and not dims):  # Early releases wrote no types.
        return _value(str(value or ""))
    return Tensor(dtype_named(str(kind)), tuple(dims) if all(isinstance(size, int) for size in dims) else None)


@functools.lru_cache(maxsize=1 << 12)  # Equal layers have equal calls.
def call_in(op_type: str, detail: Detail) -> Call:
    try:
        columns = [json.loads(text or b"[]") for text in detail[:3]]
        return Call(op_type, tuple(itertools.starmap(_argument, itertools.zip_longest(*columns))))
    except (ValueError, TypeError):
        return Call(op_type, ())


def _attribute(argument: Argument) -> Attribute:
    if isinstance(argument, tuple):
        return list(map(_attribute, argument))
    if isinstance(argument, Tensor):
        return tensor_text(argument)
    return np.float32(np.clip(argument, -3.4e38, 3.4e38)) if isinstance(argument, float) else argument


class StepFacts(CallFacts):
    """The places come first among the graph's ops, and then the tensors from outside the step."""

    def __init__(self, places: Sequence[PlaceFacts], outside: Sequence[Outside]) -> None:
        self._places, self._outside = places, outside

    def _place(self, op: int) -> PlaceFacts | None:
        return self._places[op] if op < len(self._places) else None

    def _described(self, op: int) -> Described | None:
        place = self._place(op)
        return place.described if place else None

    def calls(self, op: int) -> Sequence[tuple[Call, int]]:
        if (place := self._place(op)) is None:
            return ()
        calls = [(call_in(place.type, detail), count) for detail, count in place.details]
        if place.described is None:
            return calls
        # The execution trace knows more, but only of one step.
        own = place.described.call
        return [(own if _fits(call, own) else call, count) for call, count in calls] or [(own, 1)]

    def products_within(self, op: int) -> Sequence[Call]:
        if (place := self._place(op)) is None:
            return ()
        return place.described.products if place.described else [call_in(*each) for each in place.products]

    def viewed_argument(self, op: int, port: int) -> int | None:
        described = self._described(op)
        return described.viewed.get(port) if described else None

    def attributes(self, op: int) -> dict[str, Attribute]:
        if (place := self._place(op)) is None:
            return {}
        found: dict[str, Attribute] = {"autograd node": place.node} if place.node else {}
        calls = [(place.described.call, 1)] if place.described else self.calls(op)
        names = place.described.parameters if place.described else ()
        for at, argument in enumerate(calls[0][0].arguments if calls else ()):
            is_edge = place.described and isinstance(argument, Tensor) and argument.dims
            if argument is not None and not is_edge:
                found[(names[at] if at < len(names) else "") or f"argument {at}"] = _attribute(argument)
        return found

    def outputs(self, op: int) -> Sequence[Tensor]:
        if op >= len(self._places):
            return [self._outside[op - len(self._places)].tensor]
        described = self._described(op)
        return described.outputs if described else ()

    def given_name(self, op: int) -> str | None:
        """As `named_parameters` has it: "Net/blocks.0/weight" is "blocks.0.weight"."""
        name = self._outside[op - len(self._places)].given_name if op >= len(self._places) else None
        return name and name.split("/", 1)[-1].replace("/", ".")

    def has_stacks(self) -> bool:
        return any(place.stack for place in self._places)

    def stack(self, op: int) -> Sequence[Frame]:
        place = self._place(op)
        return place.stack if place else ()


def _fits(call: Call, other: Call) -> bool:
    pairs = zip(call.arguments, other.arguments, strict=False)
    return all(one.dims == two.dims for one, two in pairs if isinstance(one, Tensor) and isinstance(two, Tensor))
