"""NumPy helpers for tables held as columns."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .lean import Array, Column, Computed, blocks, looked_up, narrowest

T = TypeVar("T")
Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

# While the keys' range is within this many times their number, or is this small, a table beats sorting them.
_DENSE_KEYS = 16
_FEW_KEYS = 1 << 12


def ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


def flags(values: Iterable[object]) -> Mask:
    return np.frombuffer(bytearray(map(bool, values)), np.bool_)


def picked(values: Sequence[T], positions: Ints) -> list[T]:
    return list(map(values.__getitem__, positions.data))


def distinct(values: Ints) -> Ints:
    """Does as `np.unique`, which since NumPy 2.3 hashes, and takes tens of times as long where most values differ."""
    ordered = np.sort(values)
    is_new = np.ones(len(ordered), np.bool_)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


def order_by(first: Array, *others: Array) -> Ints:
    """Gives the stable order by some keys, none of them NaN. Where the first seldom ties, it beats `np.lexsort`."""
    order = np.argsort(first)
    ordered = first[order]
    is_tied = np.zeros(len(order), np.bool_)
    is_tied[1:] = same = ordered[1:] == ordered[:-1]
    is_tied[:-1] |= same
    rows = np.sort(order[is_tied])
    order[is_tied] = rows[np.lexsort([key[rows] for key in (*reversed(others), first)])]
    return order


def factorize(keys: Column) -> tuple[Ints, Ints]:
    """The sorted distinct keys, and each key's position among them."""
    return _factorized(keys, _range_of(keys))


def _range_of(keys: Column) -> range:
    bounds = [(int(part.min()), int(part.max())) for part in map(keys.__getitem__, blocks(len(keys)))]
    return range(min(low for low, _ in bounds), max(high for _, high in bounds) + 1) if bounds else range(0)


def _factorized(keys: Column, within: range, narrow: bool = False) -> tuple[Ints, Ints]:
    least, span = within.start, within.stop - within.start
    if span <= 1:
        return ints(within), np.zeros(len(keys), np.int32 if span else np.int64)
    if span > max(_DENSE_KEYS * len(keys), _FEW_KEYS):
        values, position = np.unique(keys[:], return_inverse=True)
        return values, position
    above_least = Computed(len(keys), lambda rows: np.subtract(keys[rows], least, dtype=np.int64))
    seen = np.zeros(span, np.bool_)
    for block in blocks(len(keys)):
        seen[above_least[block]] = True
    present = np.flatnonzero(seen)
    position = np.empty(span, np.int32)  # Its pages cost nothing until they are written.
    position[present] = np.arange(len(present))
    return present + least, looked_up(position, above_least).stored(narrowest(len(present)) if narrow else np.int32)


def group_rows(*columns: Column, narrow: bool = False) -> tuple[Ints, Ints]:
    """Numbers the distinct rows of a table in sorted order. Gives one example row per group, and each row's group.

    With `narrow`, the groups may be of the `narrowest` type.
    """
    keys, within = columns[0], _range_of(columns[0])
    for column in columns[1:]:
        keys, within = _paired(keys, within, column, _range_of(column))
    values, group = _factorized(keys, within, narrow)
    example = np.empty(len(values), np.int64)
    for block in blocks(len(group)):
        example[group[block].astype(np.intp)] = np.arange(block.start, block.stop)
    return example, group


def _paired(major: Column, majors: range, minor: Column, minors: range) -> tuple[Column, range]:
    """One key that sorts as two do. Each comes with the range of its values."""
    height, width = majors.stop - majors.start, minors.stop - minors.start
    if height <= 1 or width <= 1:
        return (major, majors) if width <= 1 else (minor, minors)
    if height * width > max(len(major), _FEW_KEYS):  # Most values in these ranges may be unused.
        (major_values, major), (minor_values, minor) = _factorized(major, majors), _factorized(minor, minors)
        majors, minors = range(len(major_values)), range(len(minor_values))

    def key(rows: slice) -> Ints:
        keys: Ints = np.subtract(major[rows], majors.start, dtype=np.int64) * len(minors)
        keys += np.subtract(minor[rows], minors.start, dtype=np.int64)
        return keys

    return Computed(len(major), key), range(len(majors) * len(minors))


def _reduced(ufunc: np.ufunc, totals: Array, group: Column, values: Column) -> Array:
    for block in blocks(len(group)):
        # Any other pair of types takes a path that is ten times slower.
        ufunc.at(totals, group[block].astype(np.intp, copy=False), values[block].astype(totals.dtype, copy=False))
    return totals


def sum_by(group: Column, values: Column, size: int) -> Floats:
    return _reduced(np.add, np.zeros(size), group, values)


def min_by(group: Column, values: Column, size: int) -> Ints:
    """A group with no value gets the largest integer."""
    return _reduced(np.minimum, np.full(size, np.iinfo(np.int64).max), group, values)


def max_by(group: Column, values: Column, size: int) -> Ints:
    """Gives each group's greatest value. None may be negative, and a group with none gets 0."""
    return _reduced(np.maximum, np.zeros(size, np.int64), group, values)


def lookup(keys: Ints, values: Ints, wanted: Ints) -> Ints:
    """The value at the first occurrence of each wanted key, or -1."""
    if not keys.size:
        return np.full(len(wanted), -1)
    order = np.argsort(keys, kind="stable")
    nearest = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[nearest] == wanted, values[nearest], -1)


def mask_of(positions: Ints | Iterable[int], size: int) -> Mask:
    mask = np.zeros(size, np.bool_)
    mask[positions if isinstance(positions, np.ndarray) else ints(positions)] = True
    return mask


def where(mask: Mask) -> list[int]:
    positions: list[int] = np.flatnonzero(mask).tolist()
    return positions
