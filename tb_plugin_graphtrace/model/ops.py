"""The ops of a graph, and what kinds of op there are, in words that fit any framework."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Literal, NamedTuple

import numpy as np

from .coded import Coded
from .columns import Ints, Mask, factorize, picked
from .tensors import UNKNOWN_TENSOR, Attribute, Constant, Tensor

# How an op that does no work of its own is drawn; "" for one that works.
Role = Literal["", "constant", "variable", "read", "placeholder", "identity", "noop"]
Phase = Literal["forward", "backward", "optimizer", "input", "other"]


class Trait(enum.IntFlag):
    """A trait is something that the answers need to know about a type of op. Its framework says which apply."""

    NONE = 0
    ARGUMENT = enum.auto()  # of a function, or a loop's variable
    PASSES_HANDLE = enum.auto()  # gives its first input on, even if that is a variable
    PASSES_EACH_INPUT = enum.auto()  # output n is input n
    HOLDS_FUNCTIONS = enum.auto()  # its inputs are for the ops of its bodies
    READS_VARIABLE = enum.auto()  # its first input
    WRITES_VARIABLE = enum.auto()  # its first input
    UPDATES_WEIGHTS = enum.auto()  # an optimizer's step, which writes all the variables that it is given
    FETCHES_INPUT = enum.auto()
    FETCHES_INPUT_IF_UNSCOPED = enum.auto()  # within a scope, it serves the model
    TAKES_BATCH = enum.auto()  # the one among those that waits for the next element
    RESTARTS_INPUT = enum.auto()
    SAVES = enum.auto()
    COMPUTES_GRADIENT = enum.auto()
    SUMS_GRADIENTS = enum.auto()  # if it comes after gradients
    STARTS_SAVED_VALUES = enum.auto()  # the list in which a loop keeps values for its gradient
    TRANSFERS = enum.auto()  # a tensor between devices or hosts, and is named under the op that made it
    BUNDLES = enum.auto()  # its inputs into a tuple
    READS_SHAPE = enum.auto()  # of its input, and no value
    DEBUGS = enum.auto()  # a debugger added it, and the graphs that we show leave it out
    CALLS_PYTHON = enum.auto()
    HEADS_LOOP = enum.auto()  # stands for a loop that is only a cycle of ops


def having(traits: Ints, wanted: Trait) -> Mask:
    """Marks the entries of a column of traits that have any of the wanted ones."""
    mask: Mask = (traits & wanted.value) != 0
    return mask


@dataclass(frozen=True)
class Source:
    """A line of source code."""

    file: str
    line: int
    library: bool = False
    """No frame of the user's was found, so this is the library's."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def short_text(self) -> str:
        """The place without its folder, as in "train.py:31"."""
        return f"{PureWindowsPath(self.file).name}:{self.line}"  # It splits at either kind of slash.


class Frame(NamedTuple):
    file: str
    function: str
    line: int
    column: int = 0


class OpFacts:
    """The facts that are too costly to decode for every op of a graph. A reader overrides what its format has."""

    def attributes(self, op: int) -> dict[str, Attribute]:
        return {}

    def attribute(self, op: int, name: str) -> Attribute:
        return self.attributes(op).get(name)

    def outputs(self, op: int) -> Sequence[Tensor]:
        return ()

    def arguments(self, op: int) -> Sequence[Tensor]:
        """The tensors that it was called with, for a writer that records them apart from any edges."""
        return ()

    def data_argument(self, op: int) -> Tensor:
        """Picks the one among an op's `arguments` that is the data, and no weight."""
        return UNKNOWN_TENSOR

    def alike(self, types: Coded[str]) -> Ints:
        """Gives each of the graph's ops an example: itself, or one with the same type and attributes."""
        return np.arange(len(types))

    def all_outputs(self, types: Coded[str]) -> list[Sequence[Tensor]]:
        """Gives the outputs of each of the graph's ops, which have these types."""
        examples, alike = factorize(self.alike(types))
        return picked(list(map(self.outputs, examples.tolist())), alike)

    def constant(self, op: int) -> Constant | None:
        return None

    def given_name(self, op: int) -> str | None:
        """Gives the name that the user's code has for a variable or an argument."""
        return None

    def captured_as(self, op: int) -> str | None:
        return None

    def code_line(self, op: int) -> Source | None:
        return None

    def element(self, op: int) -> int | None:
        """Says which element of its input an op picks, if it does no more than that."""
        return None

    def has_stacks(self) -> bool:
        """Whether asking each op for its stack is worth the time."""
        return type(self).stack is not OpFacts.stack

    def stack(self, op: int) -> Sequence[Frame]:
        """The calls that made it, outermost first."""
        return ()

    def origins(self, op: int) -> list[str]:
        """Gives, for a compiler's instruction, the ops that it was compiled from, the main one first."""
        return []

    def lost_origin(self, op: int) -> str:
        """Gives, for an instruction that names no op, the one that the use of its result shows it to be from."""
        return ""


@dataclass(frozen=True, eq=False)
class Ops:
    """A graph's ops, as columns."""

    name: Sequence[str]
    scope: Coded[str]
    type: Coded[str]
    role: Coded[Role]
    traits: Ints
    region: Ints  # -1 at the top level
    device: Coded[str]

    def __len__(self) -> int:
        return len(self.name)

    @property
    def is_input(self) -> Mask:
        return self.role.among("constant", "variable", "placeholder") | having(self.traits, Trait.ARGUMENT)
