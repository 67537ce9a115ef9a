"""Events as columns, and how they nest."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...frameworks.pytorch.events import What
from ...model.columns import Ints, Mask, flags

NONE = -1  # of an id that an event lacks


@dataclass(frozen=True, eq=False)
class Events:
    """Times are nanoseconds."""

    names: Sequence[str]
    name: Ints  # a position among those
    what: Ints
    thread: Ints  # or stream
    start: Ints
    end: Ints
    external: Ints  # an op's id, which its launches and kernels repeat
    correlation: Ints  # joins a launch to its kernels
    sequence: Ints  # joins a forward op to its autograd node
    detail: Ints  # where its arguments are kept

    def __len__(self) -> int:
        return len(self.name)

    def take(self, rows: Ints | Mask) -> "Events":
        columns = (field.name for field in dataclasses.fields(self)[1:])
        return Events(self.names, *(getattr(self, column)[rows] for column in columns))

    def are(self, *wanted: What) -> Mask:
        return flags(code in wanted for code in range(len(What) + 1))[self.what]

    def name_of(self, event: int) -> str:
        return self.names[self.name.item(event)]

    def in_order(self) -> "Events":
        """By thread, then by start, enclosing ones first. Where whole microseconds leave a tie, ids rise inwards."""
        entry = np.where(self.what == What.RUNTIME, np.iinfo(np.int64).max, self.external)
        return self.take(np.lexsort((self.what, entry, -self.end, self.start, self.thread)))


def parents_of(events: Events) -> Ints:
    """For events in order, the one in which each began, or -1. Rounding may make it seem to end after that one."""
    parent = np.arange(-1, len(events) - 1, dtype=np.int32)
    parent[1:][events.thread[1:] != events.thread[:-1]] = -1
    pending = np.flatnonzero(parent >= 0)
    while pending.size:
        reach = events.end[parent[pending]]
        pending = pending[(reach <= events.start[pending]) & (reach < events.end[pending])]
        parent[pending] = parent[parent[pending]]
        pending = pending[parent[pending] >= 0]
    return parent


def nested(events: Events) -> tuple[Events, Ints]:
    """In order, and with their parents."""
    events = events.in_order()
    parent = parents_of(events)
    # A collective's event may stay open after the call that began it, and is then not around what follows.
    outlasts = np.flatnonzero((events.what == What.COLLECTIVE) & (parent >= 0) & (events.end > events.end[parent]))
    outlasts = outlasts[events.are(What.COLLECTIVE, What.NODE, What.OP, What.CUSTOM)[parent[outlasts]]]
    if outlasts.size:
        events.end[outlasts] = events.end[parent[outlasts]]
        parent = parents_of(events)
    return events, parent
