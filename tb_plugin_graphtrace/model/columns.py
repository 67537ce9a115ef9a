"""NumPy helpers for tables held as columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Up to this range, counting keys in a table beats sorting them.
_DENSE_KEYS = 1 << 23


def ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


def flags(values: Iterable[object]) -> Mask:
    return np.fromiter(map(bool, values), np.bool_)


def factorize(keys: Ints) -> tuple[Ints, Ints]:
    """The sorted distinct keys, and each key's position among them."""
    if keys.size and keys.min() >= 0 and keys.max() < min(_DENSE_KEYS, 64 * keys.size):
        seen = np.zeros(int(keys.max()) + 1, np.bool_)
        seen[keys] = True
        return np.flatnonzero(seen), (np.cumsum(seen, dtype=np.int32) - 1)[keys]
    distinct, position = np.unique(keys, return_inverse=True)
    return distinct, position


def group_rows(*columns: Ints) -> tuple[Ints, Ints]:
    """Numbers the distinct rows of a table in sorted order. Gives one example row per group, and each row's group."""
    group: Ints = np.zeros(len(columns[0]), np.int64)
    count = min(1, len(group))
    for column in columns:
        values, position = factorize(column)
        distinct, group = factorize(group.astype(np.int64, copy=False) * len(values) + position)
        count = len(distinct)
    example = np.empty(count, np.int64)
    example[group] = np.arange(len(group))
    return example, group


def sum_by(group: Ints, values: Ints | Floats, size: int) -> Floats:
    return np.bincount(group, weights=values, minlength=size).astype(np.float64, copy=False)


def min_by(group: Ints, values: Ints, size: int) -> Ints:
    """A group with no value gets the largest integer."""
    least = np.full(size, np.iinfo(np.int64).max)
    np.minimum.at(least, group, values.astype(np.int64, copy=False))
    return least


def max_by(group: Ints, values: Ints, size: int) -> Ints:
    """For values that are not negative. A group with none gets 0."""
    greatest = np.zeros(size, np.int64)
    np.maximum.at(greatest, group, values.astype(np.int64, copy=False))
    return greatest


def lookup(keys: Ints, values: Ints, wanted: Ints) -> Ints:
    """The value at the first occurrence of each wanted key, or -1."""
    if not keys.size:
        return np.full(len(wanted), -1)
    order = np.argsort(keys, kind="stable")
    found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[found] == wanted, values[found], -1)


def mask_of(positions: Ints | Iterable[int], size: int) -> Mask:
    mask = np.zeros(size, np.bool_)
    mask[positions if isinstance(positions, np.ndarray) else ints(positions)] = True
    return mask


def where(mask: Mask) -> list[int]:
    positions: list[int] = np.flatnonzero(mask).tolist()
    return positions
