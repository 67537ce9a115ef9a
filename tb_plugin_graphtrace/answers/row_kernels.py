"""The kernels of one row."""

import functools

import numpy as np

from ..model.adjacency import Adjacency, adjacency
from ..model.columns import Ints
from ..model.timing import Timing
from .study import Study, remembered

# Sorting all kernels takes about as long as this many searches through them.
_SEARCHES = 50


class _Finder:
    """A click asks for one row, and an export for all. So it searches at first, and then sorts."""

    def __init__(self, timing: Timing) -> None:
        self._timing, self._asked = timing, 0

    def find(self, row: int) -> Ints:
        groups, group = self._timing.groups.of_row(row), self._timing.kernels.group
        self._asked += 1
        if self._asked <= _SEARCHES:
            return np.flatnonzero((group >= groups.start) & (group < groups.stop))
        return self._by_group.others[self._by_group.first[groups.start] : self._by_group.first[groups.stop]]

    @functools.cached_property
    def _by_group(self) -> Adjacency:
        group = self._timing.kernels.group
        return adjacency(group, np.arange(len(group), dtype=np.int32), len(self._timing.groups))


@remembered
def _finder(study: Study) -> _Finder:
    return _Finder(study.timing)


def kernels_of(study: Study, row: int) -> Ints:
    return _finder(study).find(row)
