"""Gathers the graphs that some runs logged. A function logged more than once is one graph."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...frameworks.base import framework_named
from ...model.columns import where
from ...model.edges import EdgeKind
from ...model.graph import Graph
from ...model.layers import LayerConfig
from ...model.messages import Problem
from ...model.names import UniqueNames
from ...model.pipelines import InputFunction, Pipelines
from ...readers.events.pipelines import read_pipelines
from ..storage.local import File
from .files import Files, GraphFile, blaming

# A graph is a mere helper if it has no more ops than this, and no more than this share of the largest one's.
_HELPER_OPS = 10
_HELPER_SHARE = 1 / 50


@dataclass(frozen=True)
class LoggedGraphs:
    """The graphs and layers in some files. The nearest and newest come first."""

    graphs: list[Graph]
    file_of: dict[Graph, File]
    # How many functions with these very ops one record held.
    copies: dict[Graph, int]
    layer_config: LayerConfig | None = None
    layer_config_file: File | None = None
    problems: list[Problem] = field(default_factory=list)

    def main(self) -> Graph | None:
        """The default graph: a model's first signature, else the largest of the first file that has one."""
        graphs = [graph for graph in self.graphs if not graph.wraps_eager_op]
        if not graphs:
            return None
        nearest = [graph for graph in graphs if self.file_of[graph] == self.file_of[graphs[0]]]
        return next((graph for graph in nearest if graph.serves), None) or max(nearest, key=lambda each: len(each.ops))


class _Kept(NamedTuple):
    graph: Graph
    file: File
    copies: int


def is_helper(graph: Graph, largest: int) -> bool:
    """Whether a graph is small enough to keep out of the way."""
    return graph.wraps_eager_op or len(graph.ops) <= min(_HELPER_OPS, largest * _HELPER_SHARE)


def gather_graphs(files: Files, graph_files: Sequence[GraphFile]) -> LoggedGraphs:
    problems: list[Problem] = []
    records: list[tuple[File, list[Graph]]] = []
    configs: list[tuple[LayerConfig, File]] = []
    for file, is_events in graph_files:
        with blaming(file, problems):
            for record in _event_records(files, file, problems) if is_events else _model_records(files, file, problems):
                if isinstance(record, LayerConfig):
                    configs.append((record, file))
                else:
                    records.append((file, record))
    kept = _named([each for each in _merged(records) if len(each.graph.ops)])
    if not kept:
        problems += files.unfinished(file for file, is_events in graph_files if is_events)
    return LoggedGraphs(
        graphs=[each.graph for each in kept],
        file_of={each.graph: each.file for each in kept},
        copies={each.graph: each.copies for each in kept},
        layer_config=configs[0][0] if configs else None,
        layer_config_file=configs[0][1] if configs else None,
        problems=problems,
    )


def gather_pipelines(files: Files, graph_files: Sequence[GraphFile], problems: list[Problem]) -> Pipelines:
    """The input functions of every recording in these files. Only a trace can show which of them are its own."""
    functions: list[Sequence[InputFunction]] = []
    for file in (each.file for each in graph_files if each.is_events):
        with blaming(file, problems):
            refs = [ref for ref in files.index(file, problems).refs if ref.is_pipelines]
            for _, payload in files.payloads(file, refs):
                functions += read_pipelines(payload).functions
    return Pipelines(functions)


def _model_records(files: Files, file: File, problems: list[Problem]) -> Iterator[list[Graph] | LayerConfig]:
    from ...readers.graphdef.debug_info import add_debug_info  # Only those who have such a file wait for it.

    model = files.model(file)
    graphs = model.graphs()
    yield model.layer_config or graphs
    if model.kind == "SavedModel" and (beside := files.debug_info(file)):
        with blaming(beside, problems), beside.open(for_all=True) as stream:
            add_debug_info(graphs, stream.read())


def _event_records(files: Files, file: File, problems: list[Problem]) -> Iterator[list[Graph] | LayerConfig]:
    from ...readers.events.records import read_record, records_to_draw  # Only those with event files wait for it.

    seen = set()
    for ref, payload in files.payloads(file, records_to_draw(files.index(file, problems).refs)):
        if (digest := hashlib.sha256(payload).digest()) not in seen:
            seen.add(digest)
            with blaming(file, problems):
                yield read_record(ref, payload)


def _merged(records: list[tuple[File, list[Graph]]]) -> list[_Kept]:
    sizes = Counter(_working_ops(graph) for _, graphs in records for graph in graphs)
    kept: dict[Hashable, _Kept] = {}
    for file, graphs in records:
        # Comparing is slow, and most graphs have no rival of their size.
        keys = [graph if graph.serves or sizes[_working_ops(graph)] == 1 else _fingerprint(graph) for graph in graphs]
        copies = Counter(keys)
        for graph, key in zip(graphs, keys, strict=True):
            copy = _Kept(graph, file, copies[key])
            kept[key] = _better(kept[key], copy) if key in kept else copy
    return list(kept.values())


def _better(newer: _Kept, older: _Kept) -> _Kept:
    """The copy with more detail, and with what only the other one knows."""
    best = max(newer, older, key=lambda each: (each.graph.captured, each.graph.has_shapes))
    graph = replace(
        best.graph,
        optimized=best.graph.optimized or newer.graph.optimized or older.graph.optimized,
        function=best.graph.function or newer.graph.function or older.graph.function,
        other_shapes=_other_shapes(best.graph, (newer.graph, older.graph)),
    )
    return _Kept(graph, best.file, max(newer.copies, older.copies))


def _other_shapes(best: Graph, copies: Sequence[Graph]) -> dict[str, Graph]:
    def argument_shapes(graph: Graph) -> list[object]:
        return [list(graph.facts.outputs(op)) for op in where(graph.ops.role.among("placeholder", "variable"))]

    others: dict[str, Graph] = {}
    for copy in reversed(copies):
        is_alike = copy.function and copy.has_shapes and list(copy.ops.name) == list(best.ops.name)
        others |= copy.other_shapes
        if is_alike and copy.function != best.function and argument_shapes(copy) != argument_shapes(best):
            others[copy.function or ""] = replace(copy, other_shapes={})
    return others


def _working_ops(graph: Graph) -> int:
    return int(graph.ops.role.among("").sum())


def _fingerprint(graph: Graph) -> Hashable:
    """A graph's ops and edges, without its arguments and results, which logs spell in several ways."""
    ops, edges, works = graph.ops, graph.edges, graph.ops.role.among("")
    inputs: dict[int, list[tuple[str, int]]] = {op: [] for op in where(works)}
    counted = (edges.kind == EdgeKind.ARGUMENT) & (edges.producer >= 0) & works[edges.producer] & works[edges.consumer]
    columns = (column[counted].tolist() for column in (edges.consumer, edges.producer, edges.port))
    for consumer, producer, port in zip(*columns, strict=True):
        inputs[consumer].append((ops.name[producer], port))
    return frozenset((ops.name[op], ops.type[op], *given) for op, given in inputs.items()) or frozenset(ops.name)


def _named(kept: list[_Kept]) -> list[_Kept]:
    """Signatures, and then the largest graphs, get the names without a number."""
    names, name_of = UniqueNames(), {}
    for graph in sorted((each.graph for each in kept), key=lambda graph: (not graph.serves, -len(graph.ops))):
        if graph.function and not graph.serves and not graph.wraps_eager_op:
            name_of[graph] = names.take(framework_named(graph.framework).function_name(graph.function))
        else:
            name_of[graph] = names.take(graph.name)
    return [each._replace(graph=replace(each.graph, name=name_of[each.graph])) for each in kept]
