"""Turns live TensorFlow graphs into annotated GraphDefs, each beside its optimized form."""

from collections.abc import Iterable, Mapping
from typing import Any

from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.graph_pb2 import GraphDef

from ..formats import annotations
from . import tf_internals
from .captured import CapturedNames
from .problems import Problems
from .sources import source_of

ARGUMENT_TYPES = ("Placeholder", "_Arg")


def describe(graphs: Mapping[str, Any], collected: Iterable[bytes], problems: Problems) -> dict[str, RunMetadata]:
    optimized = [graph for metadata in collected for graph in RunMetadata.FromString(metadata).function_graphs]
    names = CapturedNames()
    described = {}
    for function, graph in graphs.items():
        with problems.attempt(f"record the graph of {function}"):
            graph_def = _with_shapes(graph)
            if not graph_def.node:
                continue
            graph_def.node[0].attr[annotations.VERSION].i = annotations.FORMAT_VERSION
            graph_def.node[0].attr[annotations.FUNCTION].s = function.encode()
            with problems.attempt("record every name and source line"):
                _annotate(graph_def.node, graph, names)
                library = tf_internals.library_graphs(graph)
                for body in graph_def.library.function:
                    if body.signature.name in library:
                        _annotate(body.node_def, library[body.signature.name], names)
            described[function] = _beside_optimized(graph_def, optimized)
    return described


def _with_shapes(graph: Any) -> GraphDef:
    try:
        return GraphDef.FromString(graph.as_graph_def(add_shapes=True).SerializeToString())
    except AssertionError:  # A gradient has added inputs to a loop or branch; the outer graph's shapes still hold.
        graph_def = GraphDef.FromString(graph.as_graph_def().SerializeToString())
        for node in graph_def.node:
            for output in graph.get_operation_by_name(node.name).outputs:
                node.attr["_output_shapes"].list.shape.add().ParseFromString(
                    output.shape.as_proto().SerializeToString()
                )
        return graph_def


def _annotate(nodes: Iterable[Any], graph: Any, names: CapturedNames) -> None:
    ops = {op.name: op for op in graph.get_operations()}
    captured = names.in_graph(graph)
    for node in nodes:
        if node.name in captured:
            node.attr[annotations.CAPTURED_NAME].s = captured[node.name].encode()
        if node.name in ops and (source := source_of(ops[node.name].traceback)):
            node.attr[annotations.SOURCE].s = f"{source.file}:{source.line}".encode(errors="replace")
            if source.is_library:
                node.attr[annotations.SOURCE_IS_LIBRARY].b = True


def _beside_optimized(graph_def: GraphDef, collected: list[Any]) -> RunMetadata:
    """TensorFlow does not say which function a collected graph is of. Its op names do, and then its shapes."""
    metadata = RunMetadata()
    entry = metadata.function_graphs.add(pre_optimization_graph=graph_def)
    ops, shapes = _op_names(graph_def), _argument_shapes(graph_def)
    matches = [other for other in collected if _op_names(other.pre_optimization_graph) == ops]
    matches = [other for other in matches if _agree(_argument_shapes(other.pre_optimization_graph), shapes)]
    if matches:
        entry.post_optimization_graph.CopyFrom(matches[-1].post_optimization_graph)
        if len(matches[-1].partition_graphs) > 1:  # A single partition repeats the optimized graph.
            entry.partition_graphs.extend(matches[-1].partition_graphs)
    return metadata


def _op_names(graph_def: GraphDef) -> set[tuple[str, str]]:
    renamed = (*ARGUMENT_TYPES, "_Retval", "Const")  # A captured constant becomes an argument at run time.
    return {(node.name, node.op) for node in graph_def.node if node.op not in renamed}


def _argument_shapes(graph_def: GraphDef) -> dict[str, Any]:
    arguments = (node for node in graph_def.node if node.op in ARGUMENT_TYPES and "_output_shapes" in node.attr)
    return {node.name: node.attr["_output_shapes"] for node in arguments}


def _agree(first: dict[str, Any], second: dict[str, Any]) -> bool:
    return all(first[name] == second[name] for name in first.keys() & second.keys())
