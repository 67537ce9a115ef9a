"""The rows of a report as they are gathered: each graph's ops together, under names and ids that are unique."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..frameworks.base import framework_named
from ..model.coded import Coded, coded, concatenated, repeated
from ..model.columns import Ints, flags, ints, where
from ..model.graph import Graph
from ..model.name_index import may_repeat
from ..model.names import UniqueNames, scope_column
from ..model.ops import Role
from ..model.rows import Category, RowIds, Rows, ShownGraph
from ..model.texts import TextsDraft


class ApartRow(NamedTuple):
    """Something that ran and is in no graph."""

    function: str
    name: str
    type: str
    category: Category
    framework: str


class _Block(NamedTuple):
    """The columns of `Rows` apart from the ids, for rows that lie together."""

    name: Sequence[str]
    scope: Coded[str]
    type: Coded[str]
    role: Coded[Role]
    traits: Ints
    framework: Coded[str]
    graph: Ints
    function: Coded[str]
    category: Coded[Category]


class RowTable:
    def __init__(self) -> None:
        self._size = 0
        self._graphs: list[ShownGraph] = []
        self._graph_names = UniqueNames()
        self._positions: dict[tuple[Graph, int], int] = {}
        self._apart: dict[tuple[str, str, str], int] = {}
        # In the order of the rows: a graph's position, or some rows that are in no graph.
        self._blocks: list[int | list[ApartRow]] = []

    def is_shown(self, graph: Graph | None) -> bool:
        return (graph, 0) in self._positions

    def show(
        self, graph: Graph, why: str | None = None, function: str = "", copy: int = 0, forward_only: bool = False
    ) -> int:
        """Adds a graph's ops, once, and gives the first one's row.

        A graph that its file does not name takes the name of the function that ran.
        """
        position = self._positions.setdefault((graph, copy), len(self._graphs))
        if position == len(self._graphs):
            name = self._graph_names.take(graph.name if graph.serves else function or graph.name)
            self._graphs.append(ShownGraph(graph, name, self._size, why, forward_only))
            self._blocks.append(position)
            self._size += len(graph.ops)
        elif why is not None and self._graphs[position].why is None:
            self._graphs[position] = dataclasses.replace(self._graphs[position], why=why, forward_only=forward_only)
        return self._graphs[position].first_row

    def add_apart(self, row: ApartRow) -> int:
        index = self._apart.setdefault((row.function, row.name, row.type), self._size)
        if index == self._size:
            if self._blocks and isinstance(self._blocks[-1], list):
                self._blocks[-1].append(row)
            else:
                self._blocks.append([row])
            self._size += 1
        return index

    def finish(self) -> tuple[Rows, list[ShownGraph]]:
        blocks: list[_Block] = []
        for block in self._blocks:
            if isinstance(block, list):
                blocks.append(_apart_rows(block))
            else:
                blocks.append(_graph_rows(self._graphs[block], block))
        return _joined(blocks), list(self._graphs)


def _graph_rows(shown: ShownGraph, position: int) -> _Block:
    ops = shown.graph.ops
    return _Block(
        name=ops.name,
        scope=ops.scope,
        type=ops.type,
        role=ops.role,
        traits=ops.traits,
        framework=repeated(shown.graph.framework, len(ops)),
        graph=np.full(len(ops), position),
        function=repeated(shown.name, len(ops)),
        category=repeated("model", len(ops)),
    )


def _apart_rows(rows: list[ApartRow]) -> _Block:
    return _Block(
        name=[row.name for row in rows],
        scope=scope_column([row.name for row in rows]),
        type=coded(row.type for row in rows),
        role=coded(framework_named(row.framework).role(row.type) for row in rows),
        traits=ints(framework_named(row.framework).traits(row.type) for row in rows),
        framework=coded(row.framework for row in rows),
        graph=np.full(len(rows), -1),
        function=coded(row.function for row in rows),
        category=coded(row.category for row in rows),
    )


def _ids(function: Coded[str], name: Sequence[str]) -> RowIds:
    plain = RowIds(function, name, {})
    # Unless a function's name has a colon too, ids are equal only if both their parts are.
    has_colon = any(":" in each for each in function.values)
    is_doubtful = may_repeat(list(plain)) if has_colon else may_repeat(name, function.codes)
    if not is_doubtful.any():
        return plain
    unique = UniqueNames(separator="#")
    taken = {row: unique.take(plain[row]) for row in where(is_doubtful | flags("#" in each for each in plain))}
    return RowIds(function, name, {row: each for row, each in taken.items() if each != plain[row]})


def _joined(blocks: list[_Block]) -> Rows:
    name = TextsDraft(block.name for block in blocks).finish()
    function = concatenated(block.function for block in blocks)
    return Rows(
        id=_ids(function, name),
        name=name,
        scope=concatenated(block.scope for block in blocks),
        type=concatenated(block.type for block in blocks),
        role=concatenated(block.role for block in blocks),
        traits=np.concatenate([ints([]), *(block.traits for block in blocks)], dtype=np.int32),
        framework=concatenated(block.framework for block in blocks),
        graph=np.concatenate([ints([]), *(block.graph for block in blocks)]),
        function=function,
        category=concatenated(block.category for block in blocks),
    )
