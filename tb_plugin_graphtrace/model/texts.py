"""Columns of up to a million texts, such as ops' names. A list would take three times the room, and a step for each.

A short column stays a list, so code that reads a column expects any `Sequence[str]`.
"""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .coded import Coded, coded
from .columns import Ints, Mask, factorize, flags, ints, picked
from .lean import blocks

# With more texts than these, NumPy is quicker at telling them apart; and it pays to keep no string for each.
_MANY_TO_CODE, _MANY_TO_KEEP = 5_000, 100_000
_WINDOW = 32  # bytes that are read at once
# By a number of bytes, the words that keep so many of a window's.
_KEEPING = ((np.arange(_WINDOW) < np.arange(_WINDOW + 1)[:, None]) * np.uint8(0xFF)).view(np.uint64)
_HIGH_BITS = np.uint64(0x8080808080808080)
_MIXER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


@dataclass(frozen=True, eq=False)
class Texts(Sequence[str]):
    """Texts as spans of one buffer of UTF-8, such as the message that they came in."""

    data: bytes
    start: Ints
    end: Ints

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, row: Any) -> Any:
        return self.data[self.start.item(row) : self.end.item(row)].decode("utf-8", "replace")

    def __iter__(self) -> Iterator[str]:
        return map(bytes.decode, self.encoded(), itertools.repeat("utf-8"), itertools.repeat("replace"))

    def encoded(self) -> Iterator[bytes]:
        return map(self.data.__getitem__, map(slice, self.start.data, self.end.data))

    def take(self, rows: Ints | slice) -> "Texts":
        return Texts(self.data, self.start[rows], self.end[rows])

    def cut_to(self, lengths: Ints) -> "Texts":
        """Keeps so many bytes of each."""
        return Texts(self.data, self.start, self.start + lengths)

    def starting_like(self, pattern: re.Pattern[str]) -> Mask:
        """The pattern's characters are ASCII's."""
        match = re.compile(pattern.pattern.encode()).match
        return flags(map(match, itertools.repeat(self.data), self.start.data, self.end.data))

    def before_last(self, separator: str) -> "Texts":
        """A text without the separator, which is one of ASCII's characters, becomes empty."""
        data, end = np.frombuffer(self.data, np.uint8), np.empty_like(self.end)
        for block in blocks(len(self)):
            first, last = self.start[block].min(), self.end[block].max()
            marks = np.append(-1, first + np.flatnonzero(data[first:last] == ord(separator)))
            end[block] = np.maximum(marks[marks.searchsorted(self.end[block]) - 1], self.start[block])
        return Texts(self.data, self.start, end)

    def hashes(self) -> Ints:
        """Equal texts have equal hashes, in any column."""
        hashes = (self.end - self.start).astype(np.uint64)
        for rows, words in self._windows():
            own = hashes[rows]
            for word in words.T:
                own ^= word
                own *= _MIXER
                own ^= own >> _HALF
            hashes[rows] = own
        return hashes.view(np.int64)

    def equals(self, other: "Texts") -> Mask:
        """Compares two columns row by row."""
        lengths, their_lengths = self.end - self.start, other.end - other.start
        is_equal: Mask = lengths == their_lengths
        shared = np.minimum(lengths, their_lengths)
        pairs = zip(self.cut_to(shared)._windows(), other.cut_to(shared)._windows(), strict=True)
        for (rows, ours), (_, theirs) in pairs:
            is_equal[rows[np.flatnonzero(ours != theirs) // ours.shape[1]]] = False
        return is_equal

    def are_ascii(self) -> bool:
        return not any((words & _HIGH_BITS).any() for _, words in self._windows())

    def numbered(self) -> tuple[Ints, Ints]:
        """Numbers the distinct texts in the order in which they come. Gives the first row of each, and each row's."""
        hashes = self.hashes()
        is_new = np.append(True, hashes[1:] != hashes[:-1])
        runs = np.flatnonzero(is_new)
        _, first_run, group = np.unique(hashes[runs], return_index=True, return_inverse=True)
        first = runs[first_run][group][np.cumsum(is_new) - 1]
        # A text that only shares another's hash stands alone.
        return factorize(np.where(self.equals(self.take(first)), first, np.arange(len(self))))

    def _windows(self) -> Iterator[tuple[Ints, NDArray[np.uint64]]]:
        """Yields some rows at a time, with their next bytes as words, until all have been read."""
        data = self.data.ljust(_WINDOW)
        last = len(data) - _WINDOW
        # Only the few texts at the very end need a copy with room behind it.
        windows, tail = (
            np.ndarray((len(each) - _WINDOW + 1,), f"V{_WINDOW}", each, strides=(1,))
            for each in (data, data[last:] + bytes(_WINDOW))
        )
        for block in blocks(len(self)):
            rows, at, end = np.arange(block.start, block.stop), self.start[block], self.end[block]
            while rows.size:
                read, late = windows[np.minimum(at, last)], np.flatnonzero(at > last)
                read[late] = tail[at[late] - last]
                yield rows, read.view(np.uint64).reshape(len(rows), -1) & _KEEPING.take(end - at, axis=0, mode="clip")
                longer = np.flatnonzero(end - at > _WINDOW)
                rows, at, end = rows[longer], at[longer] + _WINDOW, end[longer]


def as_texts(texts: Sequence[str]) -> Texts:
    if isinstance(texts, Texts):
        return texts
    encoded = [text.encode("utf-8", "replace") for text in texts]
    bounds = np.append(0, np.cumsum(ints(map(len, encoded))))
    return Texts(b"".join(encoded), bounds[:-1], bounds[1:])


def some_texts(texts: Sequence[str], rows: Ints) -> Sequence[str]:
    return texts.take(rows) if isinstance(texts, Texts) else picked(texts, rows)


def coded_texts(texts: Sequence[str]) -> Coded[str]:
    """Does as `coded`, and makes a string only of each distinct text."""
    if not isinstance(texts, Texts) or len(texts) <= _MANY_TO_CODE:
        return coded(texts)
    examples, numbers = texts.numbered()
    return coded(texts.take(examples)).take(numbers)


class TextsDraft(Sequence[str]):
    """A column of texts while it is being filled in."""

    def __init__(self, parts: Iterable[Sequence[str]] = ()) -> None:
        self._last: list[str] = []
        self._parts: list[Sequence[str]] = [self._last]
        self._firsts = [0]
        for part in parts:
            self.extend(part)

    def __len__(self) -> int:
        return self._firsts[-1] + len(self._last)

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(self._parts)

    def __getitem__(self, row: Any) -> Any:
        part = bisect.bisect(self._firsts, row) - 1
        return self._parts[part][row - self._firsts[part]]

    def append(self, text: str) -> None:
        self._last.append(text)

    def extend(self, texts: Sequence[str]) -> None:
        if isinstance(texts, Texts) and len(self) + len(texts) > _MANY_TO_CODE:
            self._firsts += len(self), len(self) + len(texts)
            self._last = []
            self._parts += texts, self._last
        else:
            self._last += texts

    def finish(self) -> Sequence[str]:
        parts = list(filter(len, self._parts))
        if len(parts) == 1 and (isinstance(parts[0], list) or len(self) > _MANY_TO_KEEP):
            return parts[0]
        if len(self) <= _MANY_TO_KEEP:
            return list(self)
        columns = list(map(as_texts, parts))
        buffers = {id(each.data): each.data for each in columns}  # Several parts may share one.
        sizes = list(map(len, buffers.values()))
        if len(sizes) == 1 or sum(sizes) < 2 * sum(int((each.end - each.start).sum()) for each in columns):
            offsets = dict(zip(buffers, itertools.accumulate(sizes, initial=0), strict=False))
            starts = [each.start + offsets[id(each.data)] for each in columns]
            ends = [each.end + offsets[id(each.data)] for each in columns]
            return Texts(b"".join(buffers.values()), np.concatenate(starts), np.concatenate(ends))
        # The messages hold far more than the texts, so only those are copied.
        pieces = [each.take(block) for each in columns for block in blocks(len(each))]
        bounds = np.cumsum(np.concatenate([[0], *(each.end - each.start for each in pieces)]))
        return Texts(b"".join(b"".join(each.encoded()) for each in pieces), bounds[:-1], bounds[1:])
