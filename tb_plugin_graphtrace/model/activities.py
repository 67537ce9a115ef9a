"""The raw events of an eager program: one that runs its ops one by one, and logs no graph. `join/eager/` joins them."""

import dataclasses
import enum
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from .calls import Arguments, Call
from .code import Stack
from .columns import Ints, Mask, flags, order_by
from .tensors import Tensor
from .trace import Track

NONE = -1  # of an id that an event lacks
PS_PER_NS = 1000
OUT_OF_MEMORY = "[OutOfMemory]"  # the label of an allocation that failed


class Activity(enum.IntEnum):
    """The meaning of an event. Of two events with the same span, the earlier activity encloses the later."""

    IGNORED = enum.auto()
    STEP = enum.auto()
    FETCH = enum.auto()  # of a batch from a data loader
    COMPILE = enum.auto()
    OPTIMIZER = enum.auto()
    MODULE = enum.auto()
    ANNOTATION = enum.auto()  # a span that the user named
    REGION = enum.auto()  # of compiled code; several lie one inside the other
    NODE = enum.auto()  # of the autograd graph
    COLLECTIVE = enum.auto()
    CUSTOM = enum.auto()  # an op of another library, which may call the framework's ops
    UNKNOWN = enum.auto()  # such as a function with its own gradient, or an annotation in an old trace
    OP = enum.auto()  # all that it calls is part of it
    MACHINERY = enum.auto()
    RUNTIME = enum.auto()  # a call of a device's driver
    KERNEL = enum.auto()
    FRAME = enum.auto()  # a Python function


@dataclass(frozen=True, eq=False)
class Events:
    """Columns with one entry per event. Times are nanoseconds."""

    names: Sequence[str]
    name: Ints  # a position among those
    activity: Ints
    thread: Ints  # or stream
    start: Ints
    end: Ints
    op_id: Ints  # which an op's launches and kernels repeat
    correlation: Ints  # joins a launch to its kernels
    sequence: Ints  # joins a forward op to its autograd node
    detail: Ints  # where the reader keeps an op's arguments; for a copy or a collective on a device, its bytes

    def __len__(self) -> int:
        return len(self.name)

    def take(self, rows: Ints | Mask) -> "Events":
        rows = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows  # A mask would be searched for each column.
        columns = (field.name for field in dataclasses.fields(self)[1:])
        return Events(self.names, *(getattr(self, column)[rows] for column in columns))

    def are(self, *wanted: Activity) -> Mask:
        return flags(code in wanted for code in range(len(Activity) + 1))[self.activity]

    def name_of(self, event: int) -> str:
        return self.names[self.name.item(event)]

    def in_order(self) -> "Events":
        """Sorts by thread, then by start, enclosing events first. Where microseconds leave a tie, ids rise inwards."""
        entry = np.where(self.activity == Activity.RUNTIME, np.iinfo(np.int64).max, self.op_id)
        order = order_by(self.start, -self.end, entry, self.activity)
        return self.take(order[np.argsort(self.thread[order], kind="stable")])


@dataclass(frozen=True, eq=False)
class MemoryEvents:
    """Columns with one entry per allocation or release."""

    thread: Ints
    time: Ints
    device_type: Ints
    device_id: Ints
    address: Ints
    change: Ints
    in_use: Ints
    reserved: Ints
    failed: Ints  # 1 for an allocation that found no room


class Layer(NamedTuple):
    name: str
    type: str
    activity: Activity = Activity.MODULE  # or ANNOTATION, or REGION
    calls: int = 1  # of a module, in most steps

    @property
    def is_module(self) -> bool:
        return self.activity == Activity.MODULE


Path = tuple[Layer, ...]
# What the event of a module's call stands for, by its name, where the name alone does not say.
KnownModules = Mapping[str, Path]


@dataclass(frozen=True)
class Captured:
    """The modules, stacks and weights that `capture` adds to an execution trace, by the names of its marks."""

    modules: dict[str, Path]
    stacks: dict[str, Stack]
    weights: dict[str, str]


class View(NamedTuple):
    """A tensor, and the part of a storage that it shows."""

    id: int
    storage: int
    span: tuple[int, int]  # of bytes in the storage
    tensor: Tensor


class Execution(Protocol):
    """An execution trace says which tensors each op of a step or two was given. Its events have order and no times."""

    events: Events
    captured: Captured | None
    unreadable: int  # events that were left out

    def operands(self, detail: int, op_type: str) -> tuple[Call, list[list[View]], list[View]]:
        """Gives an event's call, the tensors in each of its arguments, and those that it returned."""

    def outputs(self, detail: int) -> list[View]:
        """Gives the tensors that an event returned."""

    def parameters(self, detail: int) -> list[tuple[str, bool]] | None:
        """Gives each parameter's name, and whether the op writes to it. None for code that declares none."""


class ExecutionFile(NamedTuple):
    """An execution trace that lies beside a profile, and may or may not be of the same step."""

    name: str
    process: str | None
    read: Callable[[], Execution]
    blamed: Callable[[], AbstractContextManager[None]]  # An error in its block is reported as this file's.


@dataclass(eq=False, kw_only=True)
class EventLog:
    """A log holds all that the profiler recorded of one process."""

    framework: str
    host: Events
    kernels: Events
    frames: Events
    memory: MemoryEvents
    details: Sequence[Arguments]  # by the host events' `detail`
    pauses: Ints  # when `capture` saw validation or the end of an epoch
    processes: Set[str]
    thread_ids: Sequence[str]
    streams: Mapping[int, Track]  # by the kernels' `thread`, in the order in which they are shown
    stream_waits: Ints  # two rows: kernels that were told to wait for another stream, and those that they waited for
    has_annotations: bool  # as an activity of their own, which early profilers lack
    device_name: str  # of the first that ran kernels
    device_bytes: int | None  # the memory of each, if all have the same
    notes: Sequence[str]
    executions: Sequence[ExecutionFile] = ()  # the likeliest first
