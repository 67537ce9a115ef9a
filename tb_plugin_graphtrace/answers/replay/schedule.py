"""Events that wait for one another, and when they would end if some took another time."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...model.adjacency import Adjacency, first_positions
from ...model.columns import Floats, Ints, Mask, distinct, ints, mask_of, max_by
from ...model.intervals import Intervals
from ...model.lean import looked_up
from .lanes import Lanes, lanes_of

# However much a profiler costs, it is taken to make no event more than this many times as long.
_MOST_SLOWING = 3


class Tie(enum.IntEnum):
    """The order of nodes that start at the same time and take none."""

    DONE = enum.auto()
    POINT = enum.auto()
    BEGIN = enum.auto()
    WORK = enum.auto()


class Span(NamedTuple):
    """A stretch of a schedule, from the end of one node to the end of another."""

    first: int
    last: int
    overlap: int = 0  # with the next iteration

    def length(self, ends: Floats) -> float:
        return float(ends[self.last] - ends[self.first] - self.overlap)


@dataclass(frozen=True, eq=False)
class Schedule:
    """The nodes of one iteration as columns, each after all that it waits for. Times are picoseconds."""

    awaits: Adjacency
    lanes: Lanes
    start: Ints  # as recorded
    on_host: Mask
    delay: Floats  # from the end of the last that it waits for; for a node that waits for none, its start
    duration: Floats
    row: Ints  # whose time it is, or -1
    is_input: Mask  # whether it is the making of a batch on the thread that asked for it
    # The iteration lasts as long as the longer of these: that of the work, and that of the thread which launches it.
    spans: tuple[Span, ...]
    may_miss_a_wait: bool  # of that thread, for the work

    @property
    def costs(self) -> Floats:
        """Gives each node the time from the end of all that it awaits to its own end."""
        return self.delay + self.duration

    def ends(self) -> Floats:
        """Gives the time at which each node ends, with nothing changed."""
        costs = self.costs[self.lanes.node]
        return self.lanes.ends([costs], np.arange(len(costs)))[:, 0]

    def lightened(self, cost: float) -> "Schedule":
        """Gives the schedule without a profiler's cost in each of the host's events, and in each gap between them."""

        def less(times: Floats) -> Floats:
            return np.where(self.on_host, np.maximum(times - cost, times / _MOST_SLOWING), times)

        return replace(self, delay=less(self.delay), duration=less(self.duration))

    def scaled_costs(self, factors: Floats, input_factor: float) -> Floats:
        """`factors` has one for each row of the report, and a last for the nodes that have none."""
        costs = factors.take(self.row)
        costs[self.is_input] = input_factor
        costs *= self.duration
        costs += self.delay
        return costs

    def host_time_in(self, spans: Intervals) -> Floats:
        """Gives each node the part of its cost in which the host was within some spans, and not at a row's work."""
        own = np.where((self.row < 0) & ~self.is_input, self.duration, 0).astype(np.int64)
        time = spans.length_within(self.start - self.delay.astype(np.int64), self.start + own)
        return np.where(self.on_host & (self.awaits.counts > 0), time, 0.0)

    def lengths_of(self, cases: Iterable[Floats]) -> Floats:
        """Replays each case, which has a cost for each node."""
        first, last, overlap = np.array(self.spans).T
        by_place = (costs.take(self.lanes.node) for costs in cases)
        began, ended = np.split(self.lanes.ends(by_place, np.append(first, last)), 2)
        longest: Floats = (ended - began - overlap[:, None]).max(axis=0)
        return longest

    def length(self, ends: Floats) -> float:
        return max(span.length(ends) for span in self.spans)

    def deciding_nodes(self, ends: Floats) -> Ints:
        """The chain of nodes that decides the length of one case."""
        span = max(self.spans, key=lambda each: each.length(ends))
        return self.awaits.latest_chain(ends, span.last, span.first)


def _paired(high: Ints, low: Ints) -> Ints:
    """Packs two numbers of 32 bits into one that sorts as they do."""
    return high.astype(np.int64) << 32 | low


class ScheduleDraft:
    """Nodes as they were recorded, and the edges between them."""

    def __init__(self) -> None:
        self._room = np.empty((3, 0), np.int64)  # It doubles, since points come one at a time.
        self.start, self.end, self._tie = self._room
        self._edges: list[tuple[Ints, Ints]] = []  # pairs of a node and one that it waits for
        self._next_in_lane = [(ints([]), ints([]))]  # pairs of a node and the one before it

    def add(self, start: Ints, end: Ints, tie: Tie) -> Ints:
        first, size = len(self.start), len(self.start) + len(start)
        if size > self._room.shape[1]:
            held, self._room = self._room, np.empty((3, 2 * size), np.int64)
            self._room[:, :first] = held[:, :first]
        self.start, self.end, self._tie = self._room[:, :size]
        self.start[first:], self.end[first:], self._tie[first:] = start, end, tie
        return np.arange(first, size)

    def link(self, waiting: Ints, awaited: Ints) -> None:
        """An edge from no node, or one that the recorded times contradict, is left out."""
        holds = (awaited >= 0) & (awaited != waiting) & (self.end[awaited] <= self.start[waiting])
        self._edges.append((waiting[holds].astype(np.int32), awaited[holds].astype(np.int32)))

    def last_ended(self, candidates: Ints, group: Ints, times: Ints, wanted_group: Ints) -> Ints:
        """Finds, for each time, the candidate of the wanted group that had most recently ended; or -1."""
        if not (candidates.size and times.size):
            return np.full(len(times), -1)
        # Times as ranks, so that a group and a time fit one number.
        instants = distinct(self.end[candidates])
        width = len(instants) + 1
        keys = group.astype(np.int64) * width + np.searchsorted(instants, self.end[candidates], "right")
        order = np.lexsort((self.start[candidates], keys))
        wanted = wanted_group.astype(np.int64) * width + np.searchsorted(instants, times, "right")
        position = np.searchsorted(keys[order], wanted, "right") - 1
        return np.where((position >= 0) & (group[order[position]] == wanted_group), candidates[order[position]], -1)

    def chain(self, nodes: Ints, lane: Ints) -> None:
        """Keeps the nodes of each lane in their order. A node may be in one lane only."""
        order = np.lexsort((self._tie[nodes], self.end[nodes], self.start[nodes], lane))
        nodes, lane = nodes[order], lane[order]
        follows = lane[1:] == lane[:-1]
        self.link(nodes[1:][follows], nodes[:-1][follows])
        self._next_in_lane.append(self._edges[-1])
        overlaps = 1 + np.flatnonzero(follows & (self.end[nodes[:-1]] > self.start[nodes[1:]]))
        self.link(nodes[overlaps], self.last_ended(nodes, lane, self.start[nodes[overlaps]], lane[overlaps]))

    def ready(self) -> Ints:
        """Gives the time at which the last that each node waits for had ended; 0 if it waits for none."""
        ready = np.zeros(len(self.start), np.int64)
        for waiting, awaited in self._edges:
            np.maximum.at(ready, waiting, self.end[awaited])
        return ready

    def _last_ended_before(self, nodes: Ints, position: Ints) -> Ints:
        """Finds, for each node, the last to have ended of those before it in the order; or -1."""
        ended = np.flatnonzero(self.end <= self.start[nodes].max(initial=0))
        ended = ended[np.lexsort((position[ended], self.end[ended]))]
        ends, latest = self.end[ended], np.full(len(nodes), -1)
        bound = np.searchsorted(ends, self.start[nodes], "right")
        # Those that end at its very start may all come after it. Any that ended sooner come before it.
        for _ in range(2):
            searching = np.flatnonzero((latest < 0) & (bound > 0))
            bound[searching] = first = np.searchsorted(ends, ends[bound[searching] - 1])
            latest[searching] = np.where(position[ended[first]] < position[nodes[searching]], ended[first], -1)
        return latest

    def _edges_in_order(self, position: Ints, firsts: list[int]) -> tuple[Ints, Ints]:
        """Gives the edges that lead to a later position, as positions, sorted. The draft no longer has them."""
        is_loose, pairs = ~mask_of(firsts, len(position)), []
        while self._edges:
            waiting, awaited = self._edges.pop()
            forward = position[awaited] < position[waiting]
            is_loose[waiting[forward]] = False
            pairs.append(_paired(position[waiting[forward]], position[awaited[forward]]))
        # A node that waits for none would stay at its recorded time, whatever is changed.
        loose = np.flatnonzero(is_loose)
        earlier = self._last_ended_before(loose, position)
        edges = np.concatenate([*pairs, _paired(position[loose[earlier >= 0]], position[earlier[earlier >= 0]])])
        pairs.clear()
        edges.sort()
        awaited = edges.astype(np.int32)  # the low half
        edges >>= 32
        return edges.astype(np.int32), awaited

    def finish(
        self, row: Ints, on_host: Mask, is_input: Mask, skipped: Floats, spans: tuple[Span, ...], may_miss_a_wait: bool
    ) -> Schedule:
        """`skipped` is the part of each node's duration, or for a point of its delay, that the replay leaves out."""
        size = len(self.start)
        order = np.lexsort((self._tie, self.end, self.start))
        position = np.empty(size, np.int32)
        position[order] = np.arange(size)
        waiting, awaited = self._edges_in_order(position, [span.first for span in spans])
        previous = np.full(size, -1)
        for later, before in ((position[later], position[before]) for later, before in self._next_in_lane):
            previous[later[before < later]] = before[before < later]
        delay = self.start - max_by(waiting, looked_up(self.end[order], awaited), size)[position]
        duration = self.end - self.start
        return Schedule(
            awaits=Adjacency(first_positions(waiting, size), awaited),
            lanes=lanes_of(previous, waiting, awaited),
            start=self.start[order],
            on_host=on_host[order],
            delay=np.maximum(delay - skipped * (duration == 0), 0)[order],
            duration=np.maximum(duration - skipped, 0)[order],
            row=row[order],
            is_input=is_input[order],
            spans=tuple(Span(int(position[first]), int(position[last]), overlap) for first, last, overlap in spans),
            may_miss_a_wait=may_miss_a_wait,
        )
