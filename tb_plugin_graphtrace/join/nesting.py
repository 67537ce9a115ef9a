"""Which event encloses which, on each track."""

import itertools

import numpy as np

from ..model.columns import Ints, Mask
from ..model.trace import Trace


def parents(trace: Trace) -> Ints:
    """The innermost event that spans each event, or -1."""
    parent = np.full(len(trace.start), -1, np.int32)
    bounds = np.searchsorted(trace.track, np.arange(len(trace.tracks) + 1))
    for track, (first, last) in zip(trace.tracks, itertools.pairwise(bounds), strict=True):
        if not track.nests or last - first < 2:
            continue
        end = trace.end[first:last]
        # Events are in order of start, so the parent is the nearest earlier one that ends no sooner.
        pending = first + 1 + np.flatnonzero(np.maximum.accumulate(end[:-1]) >= end[1:])
        parent[pending] = pending - 1
        while pending.size:
            candidate = parent[pending]
            too_short = trace.end[candidate] < trace.end[pending]
            pending = pending[too_short]
            parent[pending] = parent[candidate[too_short]]
    return parent


def nearest(parent: Ints, wanted: Mask, events: Ints | None = None) -> Ints:
    """The innermost wanted event around each event, or around some; else -1."""
    found, stops = parent.copy() if events is None else parent[events], np.append(wanted, True)
    # For all events, each pass can jump as far as the one above has got.
    above = found if events is None else parent
    pending = np.flatnonzero(~stops[found])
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


def within(start: Ints, end: Ints, times: Ints) -> Ints:
    """The last of some windows, in order of start, to begin by each time; -1 if it has ended, or there is none."""
    if not start.size:
        return np.full(len(times), -1)
    window = np.searchsorted(start, times, "right") - 1
    return np.where(times <= end[window], window, -1)
