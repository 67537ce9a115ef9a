"""Columns that take less room than an array, for the tables that have an entry per event."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
# One row, a stretch of rows, their positions, or a mask.
Rows = int | np.integer[Any] | slice | list[int] | Array

# Few enough that a block's temporaries stay in the processor's cache.
_BLOCK = 1 << 16


def blocks(size: int) -> Iterator[slice]:
    return (slice(first, min(first + _BLOCK, size)) for first in range(0, size, _BLOCK))


def narrowest(count: int) -> DTypeLike:
    """The type for positions among so many things. It has a bit to spare for a sum, but none for a product."""
    return np.int8 if count < 1 << 6 else np.int16 if count < 1 << 14 else np.int32


def uniform(size: int, value: np.generic) -> Array:
    """A column of one value, which takes no room. It is not to be written to."""
    return np.broadcast_to(value, size) if value else np.zeros(size, value.dtype)


class Column(Protocol):
    """An array, or anything that is read like one."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any, /) -> Any: ...


class Computed:
    """A column that is worked out for the rows that are read, and never held whole."""

    def __init__(self, size: int, of_rows: Callable[[Any], Any]) -> None:
        self._size, self._of_rows = size, of_rows

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, rows: Rows) -> Any:
        return self._of_rows(rows)

    def stored(self, dtype: DTypeLike) -> Array:
        column = np.empty(self._size, dtype)
        for block in blocks(self._size):
            column[block] = self._of_rows(block)
        return column


def looked_up(table: Array, positions: Column) -> Computed:
    """Gives `table[positions]`. For positions of 32 bits, `take` is twice as fast."""
    take = table.take if table.flags.c_contiguous else table.__getitem__  # `take` would copy any other each time.
    return Computed(len(positions), lambda rows: take(positions[rows]))


def gathered(table: Array, positions: Column) -> Array:
    if len(table) <= 2 * len(positions) and not table.any():
        return np.zeros(len(positions), table.dtype)  # Zeros take neither time nor room until they are written.
    return looked_up(table, positions).stored(table.dtype)


def renumbered(positions: Array, table: Array) -> Array:
    """Gives `table[positions]`, written over the positions."""
    for block in blocks(len(positions)):
        positions[block] = table.take(positions[block])
    return positions


def positions_of(mask: Column) -> Array:
    """Gives `np.flatnonzero`, in 32 bits."""
    positions = np.empty(sum(np.count_nonzero(mask[block]) for block in blocks(len(mask))), np.int32)
    count = 0
    for block in blocks(len(mask)):
        part = np.flatnonzero(mask[block])
        positions[count : count + len(part)] = part + block.start
        count += len(part)
    return positions


@dataclass(frozen=True, eq=False)
class Sparse:
    """A column of integers in which most rows hold `usual`."""

    size: int
    usual: int
    positions: Array  # of the other rows, in order
    values: Array

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, rows: Rows) -> Array:
        if isinstance(rows, slice):
            return self._stretch(*rows.indices(self.size)[:2])
        wanted = np.asarray(rows)
        if wanted.dtype == np.bool_:
            wanted = np.flatnonzero(wanted)
        if not self.positions.size:
            return np.full(wanted.shape, self.usual, np.int64)[()]
        # The same type on both sides, or NumPy would convert all the positions for each search.
        wanted = wanted.astype(self.positions.dtype) % self.size
        at = self.positions.searchsorted(wanted)
        is_held = self.positions.take(at, mode="clip") == wanted
        return np.where(is_held, self.values.take(at, mode="clip"), self.usual)[()]  # One row gives a number.

    def _stretch(self, first: int, last: int) -> Array:
        column = np.full(max(last - first, 0), self.usual, np.int64)
        own = slice(*np.searchsorted(self.positions, np.array((first, last), self.positions.dtype)))
        column[self.positions[own] - first] = self.values[own]
        return column


def sparse(column: Array, usual: int) -> Sparse:
    positions = positions_of(column != usual)
    return Sparse(len(column), usual, positions, column[positions].astype(np.int64, copy=False))
