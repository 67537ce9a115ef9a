"""Each op's neighbours, in two flat columns."""

import itertools
from dataclasses import dataclass

import numpy as np

from .columns import Ints, Mask, where


@dataclass(frozen=True, eq=False)
class Adjacency:
    first: Ints  # op i's neighbours are others[first[i] : first[i + 1]]
    others: Ints

    def __getitem__(self, op: int) -> list[int]:
        others: list[int] = self.others[self.first.item(op) : self.first.item(op + 1)].tolist()
        return others

    @property
    def counts(self) -> Ints:
        return np.diff(self.first)

    def lists(self) -> list[list[int]]:
        others = self.others.tolist()
        return [others[start:end] for start, end in itertools.pairwise(self.first.tolist())]

    def reachable(self, starts: Mask) -> Mask:
        """The starts too. A graph can be as deep as it is large, so going level by level in NumPy would be slower."""
        first, others, seen = self.first.tolist(), self.others.tolist(), starts.tolist()
        pending = where(starts)
        while pending:
            op = pending.pop()
            for other in others[first[op] : first[op + 1]]:
                if not seen[other]:
                    seen[other] = True
                    pending.append(other)
        return np.array(seen, np.bool_)


def first_positions(ops: Ints, size: int) -> Ints:
    """Where each op's entries begin once they are ordered by op, and last where they all end."""
    return np.append(0, np.cumsum(np.bincount(ops, minlength=size)))


def adjacency(ops: Ints, others: Ints, size: int) -> Adjacency:
    """From pairs in any order. One op's neighbours keep theirs."""
    return Adjacency(first_positions(ops, size), others[np.argsort(ops, kind="stable")])
