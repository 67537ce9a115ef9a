"""The rows of a report as they are gathered: each graph's ops together, under names and ids that are unique."""

from collections.abc import Container, Iterable

from ..model.graph import Graph
from ..model.report import Row, ShownGraph
from .names import function_name


def unique_name(wanted: str, taken: Container[str], separator: str = "_") -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}{separator}{number}"
    return name


def name_programs(programs: Iterable[Graph]) -> None:
    """TensorFlow's module names run to a hundred characters, and the function's own name is its op graph's."""
    taken: set[str] = set()
    for graph in programs:
        module = graph.function or graph.name
        graph.name = unique_name(module if function_name(module) == module else f"{function_name(module)}.hlo", taken)
        taken.add(graph.name)


class RowTable:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.graphs: list[ShownGraph] = []
        self._shown: dict[tuple[Graph, int], ShownGraph] = {}
        self._apart: dict[tuple[str, str, str], int] = {}

    def is_shown(self, graph: Graph | None) -> bool:
        return (graph, 0) in self._shown

    def show(self, graph: Graph, why: str | None = None, function: str = "", copy: int = 0) -> ShownGraph:
        """Adds a graph's ops, once. A graph that its file does not name takes the name of the function that ran."""
        shown = self._shown.get((graph, copy))
        if shown is None:
            name = graph.name if graph.serves else function or graph.name
            name = unique_name(name, {each.name for each in self.graphs})
            shown = self._shown[graph, copy] = ShownGraph(graph, name, len(self.rows))
            self.rows += [Row(op.name, op.type, len(self.graphs), op, name) for op in graph.ops]
            self.graphs.append(shown)
        shown.why = shown.why or why
        return shown

    def add_apart(self, row: Row) -> int:
        index = self._apart.setdefault((row.function, row.name, row.type), len(self.rows))
        if index == len(self.rows):
            self.rows.append(row)
        return index

    def assign_ids(self) -> None:
        taken: set[str] = set()
        for row in self.rows:
            row.id = unique_name(f"{row.function}:{row.name}", taken, "#")
            taken.add(row.id)
