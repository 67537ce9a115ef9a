"""The graphs, Keras configs and step stats among an event file's records."""

from collections.abc import Iterable, Sequence

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from ...model.graph import Graph
from ...model.layers import LayerConfig
from ...model.messages import UnreadableError
from ...model.trace import Trace
from ..debugger.debug_ops import may_hold_debug_ops, strip_debug_ops
from ..graphdef.inlining import read_encoded_graph_def, read_graph_def
from ..graphdef.meta_graph import read_meta_graph
from ..graphdef.run_metadata import parse_run_metadata, read_metadata_graphs
from ..graphdef.step_stats import read_step_stats
from ..keras.config import read_keras_config
from .index import RecordRef


def records_to_draw(refs: Sequence[RecordRef]) -> list[RecordRef]:
    """Newest first. The graph as it ran is wanted only if the graph as it was written is missing."""
    wanted = [ref for ref in reversed(refs) if ref.has_graph]
    if all(ref.is_layer_config for ref in wanted):
        wanted += [ref for ref in reversed(refs) if ref.has_partitions][:1]
    return wanted


def read_record(ref: RecordRef, payload: bytes) -> list[Graph] | LayerConfig:
    if ref.is_layer_config:
        return read_keras_config(payload)
    if ref.kind == "run_metadata":
        metadata = parse_run_metadata(payload)
        for graphs in metadata.function_graphs if may_hold_debug_ops(payload) else ():
            strip_debug_ops(graphs.pre_optimization_graph)
        return read_metadata_graphs(metadata)
    try:
        if ref.kind == "graph" and not may_hold_debug_ops(payload):
            return [read_encoded_graph_def(payload, "graph")]
        if ref.kind == "graph":
            graph_def = GraphDef.FromString(payload)
            strip_debug_ops(graph_def)
            return [read_graph_def(graph_def, "graph")]
        return read_meta_graph(MetaGraphDef.FromString(payload))
    except DecodeError as error:
        raise UnreadableError("holds a damaged graph", "damaged") from error


def read_trace(timed: Iterable[tuple[RecordRef, bytes]]) -> Trace:
    return read_step_stats((ref.tag, parse_run_metadata(payload)) for ref, payload in timed)
