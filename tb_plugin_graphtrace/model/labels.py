"""What the events of a trace stand for."""

import enum
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .coded import Codebook, Coded, coded
from .columns import Ints, Mask, ints, picked


class Kind(enum.IntEnum):
    """What an event stands for. Of two events with the same span, the earlier kind encloses the later."""

    STEP = enum.auto()  # link: the step's number
    CALL = enum.auto()  # of a traced or compiled function, seen from Python
    EAGER_OP = enum.auto()
    INPUT_WAIT = enum.auto()  # a step asks the input pipeline for its next element
    ITERATOR = enum.auto()  # a stage of the input pipeline
    DATA_CALL = enum.auto()  # of a function of the input pipeline; link: executor id
    FUNCTION_RUN = enum.auto()  # link: executor id
    EXECUTOR = enum.auto()  # link: executor id
    ASYNC_OP = enum.auto()  # only the start of an op that finishes elsewhere
    PROGRAM_RUN = enum.auto()  # a whole compiled program on a device
    OP = enum.auto()  # link, on a device: correlation id
    INSTRUCTION = enum.auto()  # of a compiled program; link: run id on the host, correlation id on a GPU
    DEVICE_WORK = enum.auto()  # a kernel or copy that names no op; link: correlation id
    LAUNCH = enum.auto()  # the host's side of a GPU kernel; link: correlation id
    COMPILE = enum.auto()
    FINISH = enum.auto()  # the instant at which the instruction of this name was done; a reader turns it into `finish`
    OTHER = enum.auto()


KERNEL_KINDS = (Kind.EAGER_OP, Kind.ITERATOR, Kind.OP, Kind.INSTRUCTION, Kind.DEVICE_WORK)


class Label(NamedTuple):
    """All that some events have in common."""

    text: str  # as the trace spells it
    kind: Kind
    framework: str = ""  # the module of frameworks/ that knows its name and type
    name: str = ""  # of the op, instruction or function
    type: str = ""
    op_id: int | None = None  # a key of `Graph.op_ids`
    program: int | None = None
    module: str = ""  # the program's name
    origin: str = ""  # the op that an instruction was compiled from, or the user's name for a stage of the input
    traced: bool = False  # a call that traced its function
    runs_program: bool = False  # an op that hands a compiled program to its runtime
    transfer: bool = False  # a copy between host and device
    collective: bool = False  # an exchange between devices or hosts
    buffer: str = ""  # the name of the recorded commands that replayed the kernel
    node: int | None = None  # the kernel's id among them
    sends_to: str = ""  # the accelerator to which the host sends a tensor


_FIELDS_UP_TO_NAME = Label._fields.index("name") + 1


def _spelled_out(text: str, name: str, sort: Label) -> Label:
    return Label._make((text, sort.kind, sort.framework, name, *sort[_FIELDS_UP_TO_NAME:]))


@dataclass(frozen=True, eq=False)
class Labels:
    """As columns, since a million ops have a million names and only a few dozen sorts of label."""

    text: Sequence[str]
    name: Sequence[str]
    sort: Coded[Label]  # with no text and no name

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, label: int) -> Label:
        return _spelled_out(self.text[label], self.name[label], self.sort[label])

    def __iter__(self) -> Iterator[Label]:
        return map(_spelled_out, self.text, self.name, self.sort.tolist())

    def take(self, labels: Ints) -> "Labels":
        return Labels(picked(self.text, labels), picked(self.name, labels), self.sort.take(labels))

    def passing(self, test: Callable[[Label], object]) -> Mask:
        """`test` runs once per sort, and so sees no text and no name."""
        return self.sort.passing(test)

    def of_kind(self, *kinds: Kind) -> Mask:
        return self.passing(lambda sort: sort.kind in kinds)


class LabelBook:
    """Numbers labels in the order in which they first come."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self._name: list[str] = []
        self._sort: list[int] = []
        self._sorts: Codebook[Label] = Codebook()
        # Nearly every label is the only one with its text.
        self._first_with: dict[str, int] = {}
        self._others: dict[tuple[str, str, int], int] = {}

    def sort_of(self, label: Label) -> int:
        return self._sorts.code(_spelled_out("", "", label))

    def code(self, label: Label) -> int:
        return self._code(label.text, label.name, self.sort_of(label))

    def codes(self, texts: list[str], names: list[str], sorts: list[int]) -> Ints:
        """Of many at once. `sorts` come from `sort_of`."""
        first = len(self._text)
        numbers = dict(zip(texts, range(first, first + len(texts)), strict=True))
        if len(numbers) < len(texts) or not self._first_with.keys().isdisjoint(texts):
            return ints(map(self._code, texts, names, sorts))
        self._first_with |= numbers
        self._text += texts
        self._name += names
        self._sort += sorts
        return np.arange(first, len(self._text))

    def _code(self, text: str, name: str, sort: int) -> int:
        new = len(self._text)
        code = self._first_with.setdefault(text, new)
        if code != new and (self._name[code], self._sort[code]) != (name, sort):
            code = self._others.setdefault((text, name, sort), new)
        if code == new:
            self._text.append(text)
            self._name.append(name)
            self._sort.append(sort)
        return code

    def finish(self) -> Labels:
        return Labels(self._text, self._name, Coded(np.array(self._sort, np.int32), self._sorts.values))


def as_columns(labels: Iterable[Label]) -> Labels:
    """Each keeps its position, even if another is equal to it."""
    listed = list(labels)
    sorts = coded(_spelled_out("", "", label) for label in listed)
    return Labels([label.text for label in listed], [label.name for label in listed], sorts)
