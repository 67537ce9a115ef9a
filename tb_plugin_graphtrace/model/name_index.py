"""Finds names among as many as a million, where filling a dict and asking it for each would take a second."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from .columns import Ints, Mask, ints
from .texts import Texts, as_texts

# Looking for one name by its hash takes about as long as putting this many into a dict.
_ENTRIES_PER_SEARCH = 300


def may_repeat(names: Sequence[str], kinds: Ints | int = 0) -> Mask:
    """Marks the names that share their hash with another of their kind."""
    hashes = (names.hashes() if isinstance(names, Texts) else ints(map(hash, names))) ^ kinds
    ordered = np.sort(hashes)
    return np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])


class NameIndex:
    """The position of each name, counted from `first`. Of equal names, the last counts."""

    def __init__(self, names: Sequence[str], first: int = 0) -> None:
        self._names, self._first = names, first
        self._searches_left = 0  # before a dict is worth its making
        if isinstance(names, Texts):
            hashes = names.hashes()
            self._order = np.argsort(hashes)
            self._hashes = hashes[self._order]
            if (self._hashes[1:] != self._hashes[:-1]).all():
                self._searches_left = len(names) // _ENTRIES_PER_SEARCH

    @functools.cached_property
    def _by_name(self) -> dict[str, int]:
        return dict(zip(self._names, itertools.count(self._first)))

    def get(self, name: str) -> int | None:
        if not self._searches_left:
            return self._by_name.get(name)
        self._searches_left -= 1
        position = self._order.item(self._hashes.searchsorted(as_texts([name]).hashes().item(), "right") - 1)
        return self._first + position if self._names[position] == name else None

    def positions(self, names: Sequence[str]) -> Ints:
        """Gives -1 for a name that it lacks."""
        if not self._searches_left:
            return ints(map(self._by_name.get, names, itertools.repeat(-1)))
        wanted = as_texts(names)
        hashes = wanted.hashes()
        in_order = np.argsort(hashes)  # Searches in order stay in the processor's cache.
        position = np.empty_like(in_order)
        position[in_order] = self._order[self._hashes.searchsorted(hashes[in_order], "right") - 1]
        return np.where(as_texts(self._names).take(position).equals(wanted), self._first + position, -1)
