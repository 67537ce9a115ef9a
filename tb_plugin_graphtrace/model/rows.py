"""The rows of a report: each op of its graphs, and each thing that ran and is in no graph."""

import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .coded import Coded
from .columns import Ints, Mask, picked
from .graph import Graph
from .lean import blocks
from .ops import Role
from .texts import some_texts

Match = Literal["exact", "rewritten", "guess"]
Status = Literal["ran", "fused", "input", "unused", "not_taken", "optimized_away", "not_recorded"]
# What a row is when it is not part of the model: the input pipeline's work, or an op run eagerly.
Category = Literal["model", "data", "eager"]


@dataclass(frozen=True, eq=False)
class RowIds:
    """A row's id is its function and its name. They are joined on demand, since a million would take 100 MB."""

    function: Coded[str]
    name: Sequence[str]
    numbered: Mapping[int, str]  # the ids of the rows that would otherwise share one

    def __len__(self) -> int:
        return len(self.name)

    def __getitem__(self, row: int) -> str:
        return self.numbered.get(row) or f"{self.function[row]}:{self.name[row]}"

    def take(self, rows: Ints, names: Sequence[str] | None = None) -> list[str]:
        """`names` are those of the rows, if they are at hand."""
        if self.numbered:
            return list(map(self.__getitem__, rows.tolist()))
        prefixes = picked([f"{each}:" for each in self.function.values], self.function.codes[rows])
        return list(map(operator.add, prefixes, names or some_texts(self.name, rows)))

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(self.take(np.arange(each.start, each.stop)) for each in blocks(len(self)))


@dataclass(frozen=True, eq=False)
class Rows:
    """A report's rows, as columns."""

    id: RowIds
    name: Sequence[str]
    scope: Coded[str]
    type: Coded[str]
    role: Coded[Role]
    traits: Ints
    framework: Coded[str]
    graph: Ints  # a position among the report's graphs, or -1
    function: Coded[str]  # its graph's name, or that of the function that ran it
    category: Coded[Category]

    def __len__(self) -> int:
        return len(self.name)

    @property
    def on_graph(self) -> Mask:
        return self.graph >= 0


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The outcome of each row in the trace. With no trace, nothing is known."""

    match: Coded[Match | None]
    status: Coded[Status | None]
    reason: Coded[str | None]
    fused_into: Ints  # a row, or -1


@dataclass(frozen=True, eq=False)
class ShownGraph:
    """Op i of `graph` is row `first_row + i`."""

    graph: Graph
    name: str
    first_row: int
    why: str | None = None  # it was paired with the trace; None if it was not
    forward_only: bool = False  # the function that ran also trained, and the graph lacks that part

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.first_row + len(self.graph.ops))

    def holds(self, row: int) -> bool:
        return 0 <= row - self.first_row < len(self.graph.ops)
