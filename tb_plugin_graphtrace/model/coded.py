"""A column with few distinct values, such as op types, held as a small number per row."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from .columns import Ints, Mask, flags, picked

T = TypeVar("T", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Coded(Generic[T]):
    codes: Ints  # positions in `values`
    values: Sequence[T]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> T:
        return self.values[self.codes.item(row)]

    def tolist(self) -> list[T]:
        return list(self.values) * len(self) if len(self.values) == 1 else picked(self.values, self.codes)

    def take(self, rows: Ints | slice) -> "Coded[T]":
        return Coded(self.codes[rows], self.values)

    def matching(self, test: Callable[[T], object]) -> Mask:
        """Runs `test` once per distinct value."""
        return flags(map(test, self.values)).take(self.codes)

    def among(self, *wanted: T) -> Mask:
        return self.matching(wanted.__contains__)


class Codebook(Generic[T]):
    """Numbers values in the order in which they first come."""

    def __init__(self) -> None:
        self._codes: dict[T, int] = defaultdict(itertools.count().__next__)

    def code(self, value: T) -> int:
        return self._codes[value]

    def codes(self, values: Iterable[T]) -> Ints:
        return np.fromiter(map(self._codes.__getitem__, values), np.int32)

    @property
    def values(self) -> list[T]:
        return list(self._codes)


class CodedDraft(Generic[T]):
    """A Coded column while it is being filled in."""

    def __init__(self, size: int, default: T) -> None:
        self._book: Codebook[T] = Codebook()
        self._codes = np.full(size, self._book.code(default), np.int32)

    def __setitem__(self, rows: int | slice | Ints | Mask, value: T) -> None:
        self._codes[rows] = self._book.code(value)

    def finish(self) -> Coded[T]:
        return Coded(self._codes.copy(), self._book.values)


def coded(values: Iterable[T]) -> Coded[T]:
    book: Codebook[T] = Codebook()
    return Coded(book.codes(values), book.values)


def repeated(value: T, size: int) -> Coded[T]:
    return Coded(np.zeros(size, np.int32), [value])


def concatenated(columns: Iterable[Coded[T]]) -> Coded[T]:
    columns = list(columns)
    if len(columns) == 1:
        return columns[0]
    book: Codebook[T] = Codebook()
    parts = [book.codes(column.values).take(column.codes) for column in columns]
    return Coded(np.concatenate([book.codes([]), *parts]), book.values)
