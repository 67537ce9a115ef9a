"""What the events of a trace stand for."""

import array
import enum
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .coded import Codebook, Coded, coded
from .columns import Ints, Mask, factorize, where
from .name_index import may_repeat
from .texts import Texts, TextsDraft, some_texts


class Kind(enum.IntEnum):
    """The meaning of an event. Of two events with the same span, the earlier kind encloses the later."""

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
    DRIVER_CALL = enum.auto()  # of a device's driver, with no kernel: a synchronisation, an allocation
    COMPILE = enum.auto()
    FINISH = enum.auto()  # the instant at which the instruction of this name was done; a reader turns it into `finish`
    OTHER = enum.auto()


KERNEL_KINDS = (Kind.EAGER_OP, Kind.ITERATOR, Kind.OP, Kind.INSTRUCTION, Kind.DEVICE_WORK)


class Label(NamedTuple):
    """A label holds all that some events have in common."""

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
    # Of a transfer or a collective, where the trace says:
    direction: str = ""
    pinned: bool | None = None  # whether the host's memory is
    moved_bytes: int | None = None
    begun_by: str = ""  # the instruction that began it, where this event is only the wait for its end
    # Of a runtime's own event on the host:
    awaits_device: bool = False
    stages_copy: str = ""  # the direction of a copy whose host's share it does, as by packing an array
    marks_pause: bool = False  # `capture` saw validation or the end of an epoch


_FIELDS_UP_TO_NAME = Label._fields.index("name") + 1


def _spelled_out(text: str, name_length: int, template: Label) -> Label:
    return Label._make(
        (text, template.kind, template.framework, template.name or text[:name_length], *template[_FIELDS_UP_TO_NAME:])
    )


def _taken_apart(label: Label) -> tuple[str, int, Label]:
    if label.text.startswith(label.name):
        return label.text, len(label.name), label._replace(text="", name="")
    return label.text, 0, label._replace(text="")


@dataclass(frozen=True, eq=False)
class Labels:
    """Labels as columns. A million ops have a million names, but share a few dozen templates: labels with no text."""

    text: Sequence[str]
    name_length: Ints  # A name is nearly always the start of the text. Any other is in the template.
    template: Coded[Label]  # with no text

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, label: int) -> Label:
        return _spelled_out(self.text[label], self.name_length.item(label), self.template[label])

    def __iter__(self) -> Iterator[Label]:
        return map(_spelled_out, self.text, self.name_length.tolist(), self.template.tolist())

    def name(self, label: int) -> str:
        return self.template[label].name or self.text[label][: self.name_length.item(label)]

    def names(self) -> Sequence[str]:
        """Of very many labels, the names share the texts' buffer."""
        if isinstance(self.text, Texts) and not self.matching(lambda template: template.name).any():
            names = self.text.cut_to(self.name_length)
            if names.are_ascii():  # Only then is a length in characters also one in bytes.
                return names
        columns = zip(self.text, self.name_length.data, self.template.tolist(), strict=True)
        return [template.name or text[:length] for text, length, template in columns]

    def take(self, labels: Ints) -> "Labels":
        return Labels(some_texts(self.text, labels), self.name_length[labels], self.template.take(labels))

    def matching(self, test: Callable[[Label], object]) -> Mask:
        """`test` runs once per template, and so may look at neither the text nor the name."""
        return self.template.matching(test)

    def of_kind(self, *kinds: Kind) -> Mask:
        return self.matching(lambda template: template.kind in kinds)


class LabelBook:
    """Numbers labels in the order in which they come. Only `finish` finds those that came twice, as few do."""

    def __init__(self) -> None:
        self._text = TextsDraft()
        self._name_length, self._template = array.array("i"), array.array("i")
        self._templates: Codebook[Label] = Codebook()

    def template_code(self, template: Label) -> int:
        return self._templates.code(template)

    def add(self, label: Label) -> int:
        text, name_length, template = _taken_apart(label)
        self._text.append(text)
        self._name_length.append(name_length)
        self._template.append(self.template_code(template))
        return len(self._text) - 1

    def add_many(self, texts: Sequence[str], name_lengths: Ints, template_codes: Ints) -> Ints:
        self._text.extend(texts)
        self._name_length.frombytes(name_lengths.astype(np.intc).tobytes())
        self._template.frombytes(template_codes.astype(np.intc).tobytes())
        return np.arange(len(self._text) - len(texts), len(self._text))

    def finish(self) -> tuple[Labels, Ints]:
        """Gives the distinct labels, and for each number that was handed out, its position among them."""
        labels = Labels(
            self._text.finish(), np.array(self._name_length), Coded(np.array(self._template), self._templates.values)
        )
        first, seen = np.arange(len(labels)), dict[tuple[str, int, int], int]()
        for at in where(may_repeat(labels.text)):
            first[at] = seen.setdefault((self._text[at], self._name_length[at], self._template[at]), at)
        kept, position = factorize(first)
        return labels if len(kept) == len(labels) else labels.take(kept), position


def as_columns(labels: Iterable[Label]) -> Labels:
    """Turns labels into columns. Each keeps its position, even if another is equal to it."""
    parts = list(map(_taken_apart, labels))
    name_lengths = np.array([length for _, length, _ in parts], np.int32)
    return Labels([text for text, _, _ in parts], name_lengths, coded(template for _, _, template in parts))
