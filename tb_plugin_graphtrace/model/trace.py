"""The events of one host of one profile, as columns."""

import functools
import itertools
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from . import event_table
from .columns import Ints, Mask, flags
from .cost import Feed, Peaks, Work
from .event_table import EventTable
from .graph import Graph
from .intervals import Intervals, union
from .labels import KERNEL_KINDS as KERNEL_KINDS
from .labels import Kind as Kind
from .labels import Label as Label
from .labels import Labels, as_columns
from .layers import LayerConfig
from .lean import Computed, Sparse, gathered, narrowest
from .memory import Allocations, Plan
from .tensors import Tensor

NO_LINK = event_table.NO_LINK
# The link of a run that has no id of its own, such as the one in which an optimizer evaluates constants.
SHARED_LINK = -1
# The device of a host's threads, where a trace does not tell its CPUs apart.
ANY_CPU = "/host:CPU"

Side = Literal["host", "device"]


class Track(NamedTuple):
    name: str
    device: str
    side: Side
    nests: bool = True  # whether an event that spans another is its caller
    takes_turns: bool = False  # with the thread that runs the steps, which waits while this one works


class TraceFacts:
    """The facts that are decoded only when they are asked for. A reader overrides what its format has."""

    # For whoever has no events of an allocator, or only some.
    how_to_record_allocations = ""

    def allocations(self) -> Sequence[Allocations]:
        return ()

    def failed_allocations(self, trace: "Trace") -> Ints:
        """The events that show one."""
        return np.empty(0, np.int64)

    def failed_request(self) -> int | None:
        """The bytes that the first of those asked for."""
        return None

    def plan(self, program: int) -> Plan | None:
        return None

    def may_know_work(self, label: Label) -> bool:
        """Whether such a kernel's work is to be asked of `work`, and not of the op that has its time.

        It may look at neither the label's text nor its name.
        """
        return False

    def work(self, label: Label, ran: Set[str]) -> Work | None:
        """Gives the work of one run of a kernel.

        `ran` names all that left events, so that a loop does not count its body again.
        """
        return None

    def peaks(self) -> Peaks:
        return Peaks()

    def device_name(self) -> str:
        """The model of the accelerator that ran the kernels, as its driver spells it."""
        return ""

    def stream_waits(self) -> tuple[Ints, Ints]:
        """The links of kernels that were told to wait for another stream, and of those that they were to wait for."""
        return np.empty(0, np.int64), np.empty(0, np.int64)

    def feed(self) -> Feed:
        return Feed()


@dataclass(frozen=True, eq=False)
class Trace:
    """Events are ordered by track, then by start, enclosing ones first. Times are picoseconds from the first."""

    tracks: Sequence[Track]
    labels: Labels
    track: Ints
    start: Ints
    end: Ints
    finish: Ints  # later than `end` where an event left its work to threads that record none
    label: Ints
    link: Sparse
    kind: Ints
    on_device: Mask
    programs: Mapping[int, Graph] = field(default_factory=dict)
    # Where a framework logs neither, and its events show them. A label's `op_id` is then of this graph.
    graph: Graph | None = None
    layer_config: LayerConfig | None = None
    # Few writers record these: what each op produced, by its name, and the names in the graph as it ran.
    outputs: Mapping[str, Sequence[Tensor]] = field(default_factory=dict)
    optimized: frozenset[str] | None = None
    steps_found_by: str = ""  # where the reader inferred the steps, and gives each as a call
    pauses: Sequence[int] = ()  # when `capture` saw validation or the end of an epoch
    errors: Sequence[str] = ()  # the profiler's own
    notes: Sequence[str] = ()
    facts: TraceFacts = field(default_factory=TraceFacts)

    def of_kind(self, *kinds: Kind) -> Mask:
        is_wanted = np.zeros(len(self.kind), np.bool_)
        for kind in self._kinds.intersection(kinds):
            is_wanted |= self.kind == kind.value
        return is_wanted

    @functools.cached_property
    def _kinds(self) -> frozenset[Kind]:
        return frozenset(label.kind for label in self.labels.template.values)

    @property
    def duration(self) -> Computed:
        return Computed(len(self.start), lambda events: self.end[events] - self.start[events])

    def during(self, events: Ints | Mask) -> Intervals:
        """Gives the instants in which any of the events is under way."""
        return union(self.start[events], self.end[events])

    def links_of(self, *kinds: Kind) -> tuple[Ints, Ints]:
        """The events of these kinds that have a link, and their links."""
        chosen = self.of_kind(*kinds)[self.link.positions]
        return self.link.positions[chosen].astype(np.int64), self.link.values[chosen]

    def track_bounds(self) -> Ints:
        """Finds where each track's events begin, and last where they all end."""
        return np.searchsorted(self.track, np.arange(len(self.tracks) + 1, dtype=self.track.dtype))

    def events_during(self, track: int, first: int, last: int) -> Ints:
        """Finds the events of a track that touch a stretch of time."""
        low, high = self.track_bounds()[track : track + 2].tolist()
        high = low + int(self.start[low:high].searchsorted(last, "right"))
        events: Ints = low + np.flatnonzero(self.end[low:high] >= first)
        return events

    @functools.cached_property
    def unrecorded_devices(self) -> list[str]:
        """The accelerators that are sent tensors, if the trace has no event of any."""
        return [] if self.on_device.any() else sorted({label.sends_to for label in self.labels.template.values} - {""})

    @property
    def length(self) -> int:
        return int(self.finish.max(initial=0))


def ordered_trace(
    tracks: list[Track], labels: list[Label], track: Ints, start: Ints, duration: Ints, label: Ints, link: Ints
) -> Trace:
    """A Trace of events given in any order, and from any origin of time."""
    order, table = np.argsort(track, kind="stable"), EventTable(len(track))
    for first, last in itertools.pairwise(np.searchsorted(track[order], np.arange(len(tracks) + 1))):
        own = order[first:last]
        table.add_events(start[own], duration[own], label[own], link[own])
        table.end_track()
    return finished_trace(table, tracks, as_columns(labels))[0]


def finished_trace(table: EventTable, tracks: list[Track], labels: Labels) -> tuple[Trace, int]:
    """Makes the trace, and gives the start of its first event, from which it counts."""
    kinds = np.array([each.kind for each in labels.template.values], np.int8)[labels.template.codes]
    start, end, label, link, counts = table.in_order(kinds)
    origin = int(start.min()) if start.size else 0
    start -= origin
    end -= origin
    track: Ints = np.repeat(np.arange(len(tracks)).astype(narrowest(len(tracks))), counts)
    label = label.astype(narrowest(len(labels)), copy=False)
    on_device = gathered(flags(each.side == "device" for each in tracks), track)
    return Trace(tracks, labels, track, start, end, end, label, link, gathered(kinds, label), on_device), origin
