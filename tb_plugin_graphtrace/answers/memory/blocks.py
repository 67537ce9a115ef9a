"""Memory as blocks, each alive for a span of time, whatever says so."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from ...model.coded import Coded, coded, concatenated
from ...model.columns import Ints, Mask, ints

Basis = Literal["measured", "planned", "estimated"]
MemoryKind = Literal[
    "weights", "optimizer_state", "activations", "left_behind", "temporaries", "inputs", "results", "unknown"
]

# The start and the end of a block that is there before and after all that is known.
EVER, FOREVER = -(1 << 62), 1 << 62


class Block(NamedTuple):
    row: int  # of the op that made it, or -1
    bytes: int
    kind: MemoryKind
    start: int = EVER
    end: int = FOREVER
    shape: str = ""
    name: str = ""  # for one with no row


@dataclass(frozen=True, eq=False)
class Blocks:
    """Blocks of memory, as columns. A block is alive from its start up to, and not at, its end."""

    row: Ints
    bytes: Ints
    kind: Coded[MemoryKind]
    start: Ints
    end: Ints
    shape: Coded[str]
    name: Coded[str]

    def alive_at(self, time: int) -> Mask:
        return (self.start <= time) & (time < self.end)

    def with_kind(self, chosen: Mask, kind: MemoryKind) -> "Blocks":
        kinds = self.kind.values
        return replace(self, kind=Coded(np.where(chosen, len(kinds), self.kind.codes), [*kinds, kind]))

    def levels(self) -> tuple[Ints, Ints]:
        """Gives each time at which the total changes, and the total from then on. The first time is EVER."""
        times, at = np.unique(np.concatenate([[EVER], self.start, self.end]), return_inverse=True)
        changes = np.zeros(len(times), np.int64)
        np.add.at(changes, at[1:], np.append(self.bytes, -self.bytes))
        known = times < FOREVER
        return times[known], np.cumsum(changes)[known]


def as_columns(blocks: Sequence[Block]) -> Blocks:
    return Blocks(
        row=ints(each.row for each in blocks),
        bytes=ints(each.bytes for each in blocks),
        kind=coded(each.kind for each in blocks),
        start=ints(each.start for each in blocks),
        end=ints(each.end for each in blocks),
        shape=coded(each.shape for each in blocks),
        name=coded(each.name for each in blocks),
    )


def joined(first: Blocks, second: Blocks) -> Blocks:
    return Blocks(
        row=np.append(first.row, second.row),
        bytes=np.append(first.bytes, second.bytes),
        kind=concatenated([first.kind, second.kind]),
        start=np.append(first.start, second.start),
        end=np.append(first.end, second.end),
        shape=concatenated([first.shape, second.shape]),
        name=concatenated([first.name, second.name]),
    )


@dataclass(frozen=True, eq=False)
class Account:
    """An account is what one basis says of memory."""

    basis: Basis
    blocks: Blocks
    known: tuple[int, int]  # the time that it covers
    searched: tuple[int, int]  # the part of that in which to look for the peak
    source: str  # a sentence on where it comes from
    notes: Sequence[str] = field(default_factory=list)
    partial: bool = False
    allocator: str | None = None
    own_peak: int | None = None  # by the allocator's count, in the searched time
    # Each time at which the allocator's reserve is known, and its size from then on. It includes what is in use.
    reserved: tuple[Ints, Ints] | None = None

    def reserved_at(self, time: int) -> int | None:
        if self.reserved is None:
            return None
        times, sizes = self.reserved
        return int(sizes[max(int(np.searchsorted(times, time, "right")) - 1, 0)])
