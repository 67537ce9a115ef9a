"""Works out when a schedule's nodes end, with a step in Python only where one thread waits for another.

A lane is a run of nodes that each wait for the one before, as on a thread. Along it, ends are a running sum plus a
shift, which only a wait for another lane can raise. Most waits never do: durations are not negative, so a wait adds
nothing if its lane has already waited for that node, or for one that follows it.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...model.columns import Floats, Ints, factorize, group_rows, mask_of
from ...model.lean import blocks


@dataclass(frozen=True, eq=False)
class Lanes:
    """A place counts along one lane after another. A wait has an entry in each column that says so."""

    node: Ints  # by place
    place: Ints  # by node
    last_wait: Ints  # by place: the latest of its lane, which gives its shift
    # By wait, each after those that it needs. With none before it, or none awaited, it has -1.
    waiting: Ints  # a place
    awaited: Ints  # a place
    wait_before: Ints  # on its own lane

    def ends(self, cases: Iterable[Floats], nodes: Ints) -> Floats:
        """Gives the ends of some nodes, with a column for each case.

        A case has a cost for each place: the time from the end of all that it awaits to its own.
        """
        places, shifts_by_case, sums_by_case = self.place[nodes], [], []
        # The running sum is read only at these places, and adding up the stretches between them is far quicker.
        read = np.concatenate([[0, len(self.node)], self.awaited + 1, self.waiting, places + 1])
        marks, mark = factorize(read)
        _, after_awaited, before_waiting, after_nodes = np.split(
            mark, np.cumsum([2, len(self.waiting), len(self.waiting)])
        )
        sums = np.zeros(len(marks))
        for costs in cases:
            np.cumsum(np.add.reduceat(costs, marks[:-1]), out=sums[1:])
            shifts_by_case.append(sums[after_awaited] - sums[before_waiting])
            sums_by_case.append(sums[after_nodes])
        shifts = np.stack(shifts_by_case, axis=1)
        rows, needed = list(shifts), np.where(self.awaited < 0, -1, self.last_wait[self.awaited])
        for shift, other, before in zip(rows, needed.tolist(), self.wait_before.tolist(), strict=True):
            if other >= 0:
                np.add(shift, rows[other], shift)
            if before >= 0:
                np.maximum(shift, rows[before], out=shift)
        ends: Floats = np.stack(sums_by_case, axis=1) + shifts[self.last_wait[places]]
        return ends


def lanes_of(previous: Ints, waiting: Ints, awaited: Ints) -> Lanes:
    """Sorts nodes into lanes.

    Each node comes after all that it waits for. `previous` is the one before it on its lane, or -1.
    """
    size = len(previous)
    head = np.where(previous < 0, np.arange(size), previous)
    while not np.array_equal(next_head := head[head], head):
        head = next_head
    node = np.argsort(head, kind="stable")
    place = np.empty(size, np.int64)
    place[node] = np.arange(size)

    waiting, awaited = _telling_waits(head, waiting, awaited)
    # A lane that begins with no wait begins at time 0.
    free = np.flatnonzero((previous < 0) & ~mask_of(waiting, size))
    order = np.argsort(np.append(waiting, free), kind="stable")
    waiting, awaited = np.append(waiting, free)[order], np.append(place[awaited], np.full(len(free), -1))[order]
    along = np.argsort(place[waiting], kind="stable")
    wait_before = np.full(len(waiting), -1)
    follows = head[waiting[along[1:]]] == head[waiting[along[:-1]]]
    wait_before[along[1:][follows]] = along[:-1][follows]
    last_wait = along[np.searchsorted(place[waiting[along]], np.arange(size), "right") - 1]
    return Lanes(node, place, last_wait, place[waiting], awaited, wait_before)


def _telling_waits(lane: Ints, waiting: Ints, awaited: Ints) -> tuple[Ints, Ints]:
    """Keeps the waits for a later node of another lane than any that their own lane has waited for."""
    parts = [_telling_among(lane, waiting[block], awaited[block]) for block in blocks(len(waiting))]
    return _telling_among(lane, *np.concatenate([np.empty((2, 0), np.int64), *parts], axis=1))


def _telling_among(lane: Ints, waiting: Ints, awaited: Ints) -> tuple[Ints, Ints]:
    """A wait that tells nothing among some tells nothing among all, so that a block can be sifted by itself."""
    crosses = lane[waiting] != lane[awaited]
    waiting, awaited = waiting[crosses], awaited[crosses]
    _, pair = group_rows(lane[waiting], lane[awaited])
    order = np.lexsort((-awaited, waiting, pair))
    reached = np.maximum.accumulate(pair[order].astype(np.int64) * len(lane) + awaited[order])
    telling = order[np.diff(reached, prepend=-1) > 0]
    return waiting[telling], awaited[telling]
