"""The events of one host of one profile, as columns."""

import enum
import itertools
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from .columns import Ints, Mask, flags
from .graph import Graph, Tensor

NO_LINK = int(np.iinfo(np.int64).min)

Side = Literal["host", "device"]


class Kind(enum.IntEnum):
    """What an event stands for. Of two events with the same span, the earlier kind encloses the later."""

    STEP = enum.auto()  # link: the step's number
    CALL = enum.auto()  # of a tf.function or a jitted function, seen from Python
    EAGER_OP = enum.auto()
    INPUT_WAIT = enum.auto()  # a step asks tf.data for its next element
    ITERATOR = enum.auto()
    DATA_CALL = enum.auto()  # of a tf.data function; link: executor id
    FUNCTION_RUN = enum.auto()  # link: executor id
    EXECUTOR = enum.auto()  # link: executor id
    ASYNC_OP = enum.auto()  # only the start of an op that finishes elsewhere
    XLA_RUN = enum.auto()  # a whole program on a TPU
    OP = enum.auto()  # link, on a device: correlation id
    XLA_OP = enum.auto()  # link: run id on the host, correlation id on a GPU
    DEVICE_WORK = enum.auto()  # a kernel or copy that names no op; link: correlation id
    LAUNCH = enum.auto()  # the host's side of a GPU kernel; link: correlation id
    COMPILE = enum.auto()
    OTHER = enum.auto()


KERNEL_KINDS = (Kind.EAGER_OP, Kind.ITERATOR, Kind.OP, Kind.XLA_OP, Kind.DEVICE_WORK)


class Label(NamedTuple):
    """All that some events have in common."""

    text: str  # as the trace spells it
    kind: Kind
    name: str = ""  # of the op, HLO instruction or function
    type: str = ""
    program: int | None = None
    module: str = ""
    origin: str = ""  # the framework op of an HLO instruction, where the event names it
    traced: bool = False  # a call that traced its function
    buffer: str = ""  # XLA's name for the CUDA graph that replayed the kernel
    node: int | None = None  # the kernel's id in that graph


class Track(NamedTuple):
    name: str
    device: str
    side: Side
    nests: bool = True  # whether an event that spans another is its caller


@dataclass(eq=False)
class Trace:
    """Events are ordered by track, then by start, enclosing ones first. Times are picoseconds from the first."""

    tracks: list[Track]
    labels: list[Label]
    track: Ints
    start: Ints
    duration: Ints
    label: Ints
    link: Ints
    programs: dict[int, Graph] = field(default_factory=dict)
    # RunMetadata alone has these: what each node produced, and the nodes of the graph as it ran.
    outputs: dict[str, list[Tensor]] = field(default_factory=dict)
    optimized: frozenset[str] | None = None
    errors: list[str] = field(default_factory=list)  # the profiler's own
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.end: Ints = self.start + self.duration
        self.kind: Ints = np.array([label.kind for label in self.labels], np.int8)[self.label]
        self.on_device: Mask = flags(track.side == "device" for track in self.tracks)[self.track]

    def of_kind(self, *kinds: Kind) -> Mask:
        wanted = np.zeros(len(Kind) + 1, np.bool_)
        wanted[list(kinds)] = True
        return wanted[self.kind]

    @property
    def length(self) -> int:
        return int(self.end.max(initial=0))


def ordered_trace(
    tracks: list[Track], labels: list[Label], track: Ints, start: Ints, duration: Ints, label: Ints, link: Ints
) -> Trace:
    """A Trace of events given in any order, and from any origin of time."""
    order = np.argsort(track, kind="stable")
    for first, last in itertools.pairwise(np.searchsorted(track[order], np.arange(len(tracks) + 1, dtype=track.dtype))):
        order[first:last] = order[first:last][np.argsort(start[order[first:last]], kind="stable")]
    track, start = track[order], start[order]
    # Sorting everything by all four keys takes several times as long as sorting the few ties.
    same = (start[1:] == start[:-1]) & (track[1:] == track[:-1])
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same)) if same.any() else order[:0]
    rows = order[tied]
    kinds = np.array([each.kind for each in labels], np.int8)
    order[tied] = rows[np.lexsort((label[rows], kinds[label[rows]], -duration[rows], start[tied], track[tied]))]
    if start.size:
        start -= start.min()
    return Trace(tracks, labels, track, start, np.maximum(duration[order], 0), label[order], link[order])
