"""Gathers the graphs that some runs logged. A function logged more than once is one graph."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from ..analysis.names import function_name
from ..analysis.pairing import is_eager_wrapper
from ..analysis.rows import unique_name
from ..model.graph import Graph
from ..model.keras import KerasModel
from ..model.messages import Problem, UnreadableError
from ..readers.graph_def import read_graph_def
from ..readers.keras_config import read_keras_config
from ..readers.meta_graph import read_meta_graph
from ..readers.run_metadata import parse_run_metadata, read_function_graphs, read_partition_graphs
from .files import Files, blaming
from .storage import File


@dataclass
class LoggedGraphs:
    """The nearest and newest come first."""

    graphs: list[Graph] = field(default_factory=list)
    file_of: dict[Graph, File] = field(default_factory=dict)
    # How many functions with these very ops one record held.
    copies: dict[Graph, int] = field(default_factory=dict)
    keras: KerasModel | None = None
    problems: list[Problem] = field(default_factory=list)

    def main(self) -> Graph | None:
        """A model's first signature, else the largest graph of the first file that has one."""
        graphs = [graph for graph in self.graphs if not is_eager_wrapper(graph)]
        if not graphs:
            return None
        nearest = [graph for graph in graphs if self.file_of[graph] == self.file_of[graphs[0]]]
        return next((graph for graph in nearest if graph.serves), None) or max(nearest, key=lambda each: len(each.ops))


def gather_graphs(files: Files, sources: Sequence[tuple[File, bool]]) -> LoggedGraphs:
    """Each source is a file, and whether it is an event file."""
    logged = LoggedGraphs()
    records: list[tuple[File, list[Graph]]] = []
    for file, is_events in sources:
        with blaming(file, logged.problems):
            found = _event_graphs(files, file, logged) if is_events else [files.model(file).graphs()]
            records += [(file, graphs) for graphs in found]

    sizes = Counter(_working_ops(graph) for _, graphs in records for graph in graphs)
    kept: dict[Hashable, Graph] = {}
    for file, graphs in records:
        # Comparing is slow, and most graphs have no rival of their size.
        keys = [graph if graph.serves or sizes[_working_ops(graph)] == 1 else _fingerprint(graph) for graph in graphs]
        for graph, key in zip(graphs, keys, strict=True):
            logged.file_of[graph] = file
            other = kept.get(key, graph)
            best = kept[key] = max(other, graph, key=lambda each: (each.captured, each.has_shapes))
            best.optimized = best.optimized or other.optimized or graph.optimized
            best.function = best.function or other.function or graph.function
            logged.copies[best] = max(keys.count(key), logged.copies.get(other, 1))
    logged.graphs = [graph for graph in kept.values() if graph.ops]
    logged.file_of = {graph: logged.file_of[graph] for graph in logged.graphs}
    logged.copies = {graph: logged.copies[graph] for graph in logged.graphs}
    _name(logged.graphs)
    return logged


def _event_graphs(files: Files, file: File, logged: LoggedGraphs) -> Iterator[list[Graph]]:
    refs = files.index(file, logged.problems).refs[::-1]
    wanted = [ref for ref in refs if ref.has_graph]
    if all(ref.kind == "keras_model" for ref in wanted):
        wanted += [ref for ref in refs if ref.has_partitions][:1]
    seen = set()
    for ref, payload in files.payloads(file, wanted):
        if (digest := hashlib.sha256(payload).digest()) in seen:
            continue
        seen.add(digest)
        with blaming(file, logged.problems):
            if ref.kind == "keras_model":
                logged.keras = logged.keras or read_keras_config(payload)
            else:
                yield _record_graphs(ref.kind, payload)


def _record_graphs(kind: str, payload: bytes) -> list[Graph]:
    if kind == "run_metadata":
        metadata = parse_run_metadata(payload)
        return list(read_function_graphs(metadata, "function")) or list(read_partition_graphs(metadata, "graph"))
    try:
        if kind == "graph":
            return [read_graph_def(GraphDef.FromString(payload), "graph")]
        return read_meta_graph(MetaGraphDef.FromString(payload))
    except DecodeError as error:
        raise UnreadableError("holds a damaged graph") from error


def _working_ops(graph: Graph) -> int:
    return sum(not op.role for op in graph.ops)


def _fingerprint(graph: Graph) -> Hashable:
    """Arguments and results are left out, since a GraphDef and a function graph spell them differently."""
    ops = graph.ops
    return frozenset(
        (op.name, op.type, *(graph.input_name(given) for given in op.inputs if not ops[given.op].role))
        for op in ops
        if not op.role
    ) or frozenset(op.name for op in ops)


def _name(graphs: list[Graph]) -> None:
    taken: set[str] = set()
    for graph in sorted(graphs, key=lambda each: (not each.serves, -len(each.ops))):
        if is_eager_wrapper(graph):
            graph.name = next(op.name for op in graph.ops if op.name == op.type)
        elif graph.function and not graph.serves:
            graph.name = function_name(graph.function)
        graph.name = unique_name(graph.name, taken)
        taken.add(graph.name)
