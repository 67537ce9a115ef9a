"""Reads RunMetadata: step stats as a trace, and function graphs as graphs."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.graph_pb2 import GraphDef

from ..model.graph import Graph, Tensor
from ..model.messages import Note, UnreadableError
from ..model.trace import Trace
from ..model.units import PS_PER_US
from .graph_def import read_graph_def
from .node_facts import dtype_text, proto_shape_text
from .node_runs import NodeRun, trace_of_steps

_KERNEL_TYPE = re.compile(r" = (\w+)\(")
# Old tensorboardX gives every node this time.
_PLACEHOLDER_US = 42


def parse_run_metadata(data: bytes) -> Any:
    try:
        return RunMetadata.FromString(data)
    except DecodeError as error:
        raise UnreadableError("holds damaged RunMetadata") from error


def is_timed(metadata: Any) -> bool:
    nodes = (node for device in metadata.step_stats.dev_stats for node in device.node_stats)
    return any(node.all_end_rel_micros not in (0, _PLACEHOLDER_US) for node in nodes)


def _node_names(graph_defs: Iterable[Any]) -> frozenset[str] | None:
    return frozenset(node.name for graph_def in graph_defs for node in graph_def.node) or None


def _merged(graph_defs: Iterable[Any]) -> Any:
    merged = GraphDef()
    for graph_def in graph_defs:
        merged.MergeFrom(graph_def)
    return merged


def read_function_graphs(metadata: Any, name: str) -> Iterator[Graph]:
    for graphs in metadata.function_graphs:
        ran = [graphs.post_optimization_graph, *graphs.partition_graphs]
        if graphs.pre_optimization_graph.node:
            graph = read_graph_def(graphs.pre_optimization_graph, name)
            graph.optimized, graph.origin = _node_names(ran), "function graph"
            yield graph
        elif _node_names(ran):
            yield _optimized_only(ran[:1] if ran[0].node else ran, name)


def read_partition_graphs(metadata: Any, name: str) -> Iterator[Graph]:
    if _node_names(metadata.partition_graphs):
        yield _optimized_only(metadata.partition_graphs, name)


def _optimized_only(graph_defs: Iterable[Any], name: str) -> Graph:
    graph = read_graph_def(_merged(graph_defs), name)
    graph.origin = "optimized graph"
    graph.notes.append(Note("Only the optimized graph was logged, so these are not the ops as they were written."))
    return graph


def read_step_stats(tagged: Iterable[tuple[str, Any]]) -> Trace:
    """Each RunMetadata is one step."""
    steps = []
    outputs: dict[str, list[Tensor]] = {}
    optimized: frozenset[str] = frozenset()
    for tag, metadata in tagged:
        runs = []
        for device in metadata.step_stats.dev_stats:
            for node in device.node_stats:
                runs.append(_node_run(device.device, node))
                if node.output:
                    outputs[runs[-1].name] = _outputs(node)
        steps.append((tag, runs))
        optimized |= _node_names(metadata.partition_graphs) or frozenset()
    trace = trace_of_steps(steps)
    trace.outputs, trace.optimized = outputs, optimized or None
    return trace


def _node_run(device: str, node: Any) -> NodeRun:
    name, _, op_type = re.split("#|@@", node.node_name)[0].partition(":")
    if in_label := _KERNEL_TYPE.search(node.timeline_label):
        op_type = in_label[1]
    op_type = op_type.partition(":")[0] or name
    if node.all_start_nanos:
        return NodeRun(device, name, op_type, node.all_start_nanos * 1000, node.all_end_rel_nanos * 1000)
    return NodeRun(device, name, op_type, node.all_start_micros * PS_PER_US, node.all_end_rel_micros * PS_PER_US)


def _outputs(node: Any) -> list[Tensor]:
    described = {output.slot: output.tensor_description for output in node.output}
    return [
        Tensor(None, None)
        if (tensor := described.get(slot)) is None
        else Tensor(
            dtype_text(tensor.dtype),
            proto_shape_text(tensor.shape),
            tensor.allocation_description.requested_bytes or None,
        )
        for slot in range(min(max(described), 1 << 16) + 1)
    ]
