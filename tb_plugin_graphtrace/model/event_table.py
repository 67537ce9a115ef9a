"""Gathers a trace's events a track at a time, in little more room than the finished columns take."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .columns import Ints
from .lean import Array, Sparse, renumbered, sparse

NO_LINK = int(np.iinfo(np.int64).min)


class Events(NamedTuple):
    start: Ints
    end: Ints
    label: Ints
    link: Sparse
    counts: Ints  # by track


class _Growing:
    """A column that is appended to. Room that is never written takes no memory."""

    def __init__(self, dtype: DTypeLike, expected: int = 0) -> None:
        self._room, self._size = np.empty(expected, dtype), 0

    def __len__(self) -> int:
        return self._size

    def extend(self, values: Ints) -> None:
        first, self._size = self._size, self._size + len(values)
        if self._size > len(self._room):
            held, self._room = self._room, np.empty(2 * self._size, self._room.dtype)
            self._room[:first] = held[:first]
        self._room[first : self._size] = values

    def finish(self) -> Array:
        if len(self._room) > self._size:
            self._room.resize(self._size, refcheck=False)
        return self._room


class EventTable:
    def __init__(self, expected: int) -> None:
        """With more events than are expected, the columns are copied."""
        self._bounds = [0]
        self._start, self._end, self._label = (_Growing(dtype, expected) for dtype in (np.int64, np.int64, np.int32))
        self._linked, self._link = _Growing(np.int32), _Growing(np.int64)

    def add_events(self, start: Ints, duration: Ints, label: Ints, link: Ints) -> None:
        """Adds events of the track that is ended next, in any order and from any origin of time."""
        linked = np.flatnonzero(link != NO_LINK)
        self._linked.extend(linked + len(self._start))
        self._link.extend(link[linked])
        self._start.extend(start)
        self._end.extend(start + np.maximum(duration, 0))
        self._label.extend(label)

    def end_track(self) -> None:
        self._bounds.append(len(self._start))

    def renumber_labels(self, numbers: Ints) -> None:
        renumbered(self._label.finish(), numbers)

    def in_order(self, kinds: Ints) -> Events:
        """Sorts the events, after which none can be added. `kinds` ranks the labels, for events with the same span."""
        start, end, label = self._start.finish(), self._end.finish(), self._label.finish()
        link = Sparse(len(start), NO_LINK, self._linked.finish(), self._link.finish())
        for own in itertools.starmap(slice, itertools.pairwise(self._bounds)):
            if not (start[own][1:] > start[own][:-1]).all():
                order = _order(start[own], end[own], label[own], kinds)
                for column in (start, end, label):
                    column[own] = column[own][order]
                _reorder(link, own, order)
        return Events(start, end, label, link, np.diff(self._bounds))


def _order(start: Ints, end: Ints, label: Ints, kinds: Ints) -> Ints:
    """Orders by start, enclosing events first. Sorting all by four keys takes several times as long as sorting ties."""
    order = np.argsort(start, kind="stable")
    same = np.diff(start[order]) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    rows = order[tied]
    order[tied] = rows[np.lexsort((label[rows], kinds[label[rows]], -end[rows], start[rows]))]
    return order


def _reorder(link: Sparse, rows: slice, order: Ints) -> None:
    own = slice(*np.searchsorted(link.positions, np.array((rows.start, rows.stop), np.int32)))
    if own.stop > own.start:
        moved = sparse(link[rows][order], NO_LINK)
        link.positions[own], link.values[own] = moved.positions + rows.start, moved.values
