"""Sets of instants, as intervals that are in order and do not touch."""

from dataclasses import dataclass

import numpy as np

from .columns import Ints, Mask, ints


@dataclass(frozen=True, eq=False)
class Intervals:
    start: Ints
    end: Ints

    @property
    def length(self) -> int:
        return int((self.end - self.start).sum())

    def __or__(self, other: "Intervals") -> "Intervals":
        return union(np.append(self.start, other.start), np.append(self.end, other.end))

    def __sub__(self, other: "Intervals") -> "Intervals":
        return self._where(other, inside=False)

    def __and__(self, other: "Intervals") -> "Intervals":
        return self._where(other, inside=True)

    def _where(self, other: "Intervals", inside: bool) -> "Intervals":
        # A stable sort only merges the four runs, and `union` drops what lies between equal bounds.
        bounds = np.sort(np.concatenate([self.start, self.end, other.start, other.end]), kind="stable")
        kept = self._holds(bounds[:-1]) & (other._holds(bounds[:-1]) == inside)
        return union(bounds[:-1][kept], bounds[1:][kept])

    def _holds(self, times: Ints) -> Mask:
        holds: Mask = np.searchsorted(self.start, times, "right") > np.searchsorted(self.end, times, "right")
        return holds

    def length_before(self, times: Ints) -> Ints:
        """How much of the set lies before each time."""
        if not self.start.size:
            return np.zeros(len(times), np.int64)
        begun = np.searchsorted(self.start, times, "right")
        unfinished = np.where(begun > 0, np.maximum(self.end[begun - 1] - times, 0), 0)
        length: Ints = np.append(0, np.cumsum(self.end - self.start))[begun] - unfinished
        return length

    def length_within(self, start: Ints, end: Ints) -> Ints:
        """How much of the set lies in each of some windows."""
        return self.length_before(end) - self.length_before(start)


NEVER = Intervals(ints([]), ints([]))


def union(start: Ints, end: Ints) -> Intervals:
    """Of intervals in any order."""
    lasting = np.flatnonzero(end > start)
    if not lasting.size:
        return NEVER
    order = lasting[np.argsort(start[lasting])]
    start, reach = start[order], np.maximum.accumulate(end[order])
    first = np.flatnonzero(np.append(True, start[1:] > reach[:-1]))
    return Intervals(start[first], reach[np.append(first[1:], len(start)) - 1])
