"""Which event encloses which, on each track."""

import itertools

import numpy as np

from ..model.columns import Ints, Mask
from ..model.lean import Column, Computed, blocks, gathered
from ..model.trace import Trace


def parents(trace: Trace) -> Ints:
    """The innermost event that spans each event, or -1."""
    parent = np.full(len(trace.start), -1, np.int32)
    for track, (first, last) in zip(trace.tracks, itertools.pairwise(trace.track_bounds()), strict=True):
        if not track.nests or last - first < 2:
            continue
        # Events are in order of start, so the parent is the nearest earlier one that ends no sooner.
        pending = first + _enclosed(trace.end[first:last])
        parent[pending] = pending - 1
        while pending.size:
            candidate = parent[pending]
            too_short = trace.end[candidate] < trace.end[pending]
            pending = pending[too_short]
            parent[pending] = parent[candidate[too_short]]
    return parent


def _enclosed(end: Ints) -> Ints:
    """The events of one track that end no later than an earlier one."""
    found, reach = [], -1
    for block in blocks(len(end)):
        ends_before = np.maximum.accumulate(np.append(reach, end[block]))
        found.append(block.start + np.flatnonzero(ends_before[:-1] >= end[block]))
        reach = ends_before[-1]
    return np.concatenate(found)


def nearest(parent: Ints, wanted: Mask, events: Ints | None = None) -> Ints:
    """The innermost wanted event around each event, or around some; else -1."""
    if not wanted.any():
        return np.full(len(parent if events is None else events), -1, parent.dtype)
    found, stops = parent.copy() if events is None else gathered(parent, events), np.append(wanted, True)
    # For all events, each pass can jump as far as the one above has got.
    above = found if events is None else parent
    pending = np.flatnonzero(~gathered(stops, found))
    while pending.size:
        found[pending] = above[found[pending]]
        pending = pending[~stops[found[pending]]]
    return found


def depths(parent: Ints, events: Ints) -> Ints:
    depth = np.zeros(len(events), np.int32)
    pending, above = np.arange(len(events)), parent[events]
    while (inside := above >= 0).any():
        pending, above = pending[inside], parent[above[inside]]
        depth[pending] += 1
    return depth


def within(start: Ints, end: Ints, times: Column) -> Ints:
    """The last of some windows, in order of start, to begin by each time; -1 if it has ended, or there is none."""
    if not start.size:
        return np.full(len(times), -1, np.int32)

    def window_of(rows: slice) -> Ints:
        own = times[rows]
        window = np.searchsorted(start, own, "right") - 1
        return np.where(own <= end[window], window, -1)

    return Computed(len(times), window_of).stored(np.int32)
