"""Which event encloses which, on each track."""

import itertools
from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from ..model.activities import Events
from ..model.columns import Ints, Mask
from ..model.lean import Column, Computed, blocks, gathered, uniform
from ..model.trace import Trace


def parents(trace: Trace) -> Ints:
    """The innermost event that spans each event, or -1."""
    bounds = zip(trace.tracks, itertools.pairwise(trace.track_bounds()), strict=True)
    parent = _enclosing(trace.end, trace.end, (own for track, own in bounds if track.nests))
    return parent if parent.max(initial=-1) >= 0 else uniform(len(parent), np.int32(-1))


def parents_by_start(events: Events) -> Ints:
    """Gives each raw event, in order, the one in which it began, or -1. By rounding it may seem to outlast that one."""
    bounds = np.concatenate([[0], np.flatnonzero(np.diff(events.thread)) + 1, [len(events)]])
    return _enclosing(events.end, np.minimum(events.start + 1, events.end), itertools.pairwise(bounds))


def _enclosing(end: Ints, needed: Ints, tracks: Iterable[tuple[int, int]]) -> Ints:
    """Gives each event, in order of start, the nearest earlier one of its track that lasts until the time it needs."""
    parent = np.full(len(end), -1, np.int32)
    for first, last in tracks:
        if last - first < 2:
            continue
        own_end, own_needed = end[first:last], needed[first:last]
        pending = _enclosed(own_end, own_needed)
        until = own_needed.take(pending)
        # Whatever encloses an event also encloses the first one after itself, so no other is a candidate.
        candidate = pending - 1
        candidate *= own_end.take(candidate) >= until
        np.maximum.accumulate(candidate, out=candidate)
        candidate += first
        pending += first
        while pending.size:
            parent[pending] = candidate
            too_short = np.flatnonzero(end.take(candidate) < until)
            pending, until = pending.take(too_short), until.take(too_short)
            candidate = parent.take(candidate[too_short])
    return parent


def _enclosed(end: Ints, needed: Ints) -> Ints:
    """The events of one track that have a parent."""
    enclosed, reach = [], -1
    for block in blocks(len(end)):
        ends_before = np.maximum.accumulate(np.append(reach, end[block]))
        enclosed.append(block.start + np.flatnonzero(ends_before[:-1] >= needed[block]))
        reach = ends_before[-1]
    return np.concatenate(enclosed)


def events_at(events: Events, parent: Ints, thread: Ints, time: Ints, until: Ints) -> Ints:
    """Finds among raw events in order the innermost of each thread that began by `time` and lasts to `until`, or -1."""
    around = np.full(len(time), -1)
    for each in np.unique(thread).tolist():
        first, last = np.searchsorted(events.thread, [each, each + 1])
        begun = np.searchsorted(events.start[first:last], time[thread == each], "right")
        around[thread == each] = np.where(begun > 0, first + begun - 1, -1)
    pending = np.flatnonzero(around >= 0)
    while pending.size:
        pending = pending[events.end[around[pending]] < until[pending]]
        around[pending] = parent[around[pending]]
        pending = pending[around[pending] >= 0]
    return around


def nearest(parent: Ints, wanted: Mask, events: Ints | None = None) -> Ints:
    """The innermost wanted event around each event, or around some; else -1."""
    if not wanted.any():
        return np.full(len(parent if events is None else events), -1, parent.dtype)
    outer = parent.copy() if events is None else gathered(parent, events)
    # For all events, each pass can jump as far as the one above has got.
    above = outer if events is None else parent
    for block in blocks(len(outer)):
        own = outer[block]  # a view
        pending = np.flatnonzero((own >= 0) & ~wanted.take(own))
        while pending.size:
            own[pending] = reached = above.take(own[pending])
            pending = pending[(reached >= 0) & ~wanted.take(reached)]
    return outer


def innermost(parent: Ints, wanted: Mask, events: Ints) -> Ints:
    """Each event if it is wanted, or else the innermost wanted one around it; -1 stays."""
    chosen, known = np.full(len(events), -1), np.flatnonzero(events >= 0)
    chosen[known] = np.where(wanted[events[known]], events[known], nearest(parent, wanted, events[known]))
    return chosen


def outermost(parent: Ints, wanted: Mask, events: Ints) -> Ints:
    """The outermost wanted event around each of some events, or -1."""
    outer = nearest(parent, wanted, events)
    while (inner := np.flatnonzero(outer >= 0)).size and ((above := nearest(parent, wanted, outer[inner])) >= 0).any():
        outer[inner[above >= 0]] = above[above >= 0]
    return outer


def depths(parent: Ints, events: Ints) -> Ints:
    depth = np.zeros(len(events), np.int32)
    pending, above = np.arange(len(events)), parent[events]
    while (inside := above >= 0).any():
        pending, above = pending[inside], parent[above[inside]]
        depth[pending] += 1
    return depth


def within(start: Ints, end: Ints, times: Column, dtype: DTypeLike = np.int32) -> Ints:
    """The last of some windows, in order of start, to begin by each time; -1 if it has ended, or there is none."""
    if not start.size:
        return np.full(len(times), -1, dtype)

    def window_of(rows: slice) -> Ints:
        own = times[rows]
        # A block of times lies in a few windows, and a search among those alone is quicker.
        first, last = np.searchsorted(start, (own.min(), own.max()), "right")
        window = np.searchsorted(start[first:last], own, "right") + (first - 1)
        return np.where(own <= end[window], window, -1)

    return Computed(len(times), window_of).stored(dtype)
