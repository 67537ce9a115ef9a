"""Reads a MetaGraphDef: one graph per signature, then the whole graph with its save and restore ops."""

import dataclasses
from typing import Any

from tensorboard.compat.proto.graph_pb2 import GraphDef

from ...frameworks.tensorflow.ops import CALLS
from ...model.graph import Graph
from .facts import given_name
from .inlining import read_function, read_graph_def

_DEFAULT_SIGNATURE = "serving_default"


def read_meta_graph(meta_graph: Any, one_of_several: bool = False) -> list[Graph]:
    graph_def, signatures = meta_graph.graph_def, meta_graph.signature_def
    tags = f"{'+'.join(meta_graph.meta_info_def.tags)}." if one_of_several else ""
    nodes = {node.name: node for node in graph_def.node} if signatures else {}
    graphs = []
    for key in sorted(signatures, key=lambda key: (key != _DEFAULT_SIGNATURE, key)):
        outputs = {_node_name(tensor.name) for tensor in signatures[key].outputs.values()} & nodes.keys()
        if outputs and not key.startswith("__saved_model"):
            graph = _signature_graph(graph_def, nodes, outputs, tags + key)
            graphs.append(dataclasses.replace(graph, origin="signature", saved=True, serves=True))
    whole = read_graph_def(graph_def, f"{tags}graph")
    return [*graphs, dataclasses.replace(whole, origin="MetaGraphDef", saved=True)]


def _node_name(tensor: str) -> str:
    return tensor.lstrip("^").partition(":")[0]


def _signature_graph(graph_def: Any, nodes: dict[str, Any], outputs: set[str], name: str) -> Graph:
    call = nodes[min(outputs)]
    if len(outputs) == 1 and call.op in CALLS:
        for function in graph_def.library.function:
            if function.signature.name == call.attr["f"].func.name:
                given = (nodes.get(_node_name(tensor)) for tensor in call.input)
                names = [given_name(node) if node and node.op == "VarHandleOp" else None for node in given]
                return read_function(function, graph_def.library, name, names)
    needed, pending = set(outputs), list(outputs)
    while pending:
        for producer in map(_node_name, nodes[pending.pop()].input):
            if producer in nodes and producer not in needed:
                needed.add(producer)
                pending.append(producer)
    part = GraphDef(node=[node for node in graph_def.node if node.name in needed], library=graph_def.library)
    graph = read_graph_def(part, name)
    return dataclasses.replace(graph, outputs=[op for op, own in enumerate(graph.ops.name) if own in outputs])
