"""Reads a file that holds one message, binary or text: a SavedModel, MetaGraphDef, GraphDef or RunMetadata.

Parsing one of these as another often succeeds, so each is accepted only if what it yields makes sense.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from ..formats.protos import SavedModel, text_saved_model
from ..model.graph import Graph
from ..model.messages import UnreadableError
from .graph_def import read_graph_def
from .meta_graph import read_meta_graph
from .run_metadata import is_timed, read_function_graphs, read_partition_graphs
from .sniff import HEAD_BYTES, decode_text, refuse_other_formats

_FIRST_FIELD = re.compile(r"(?:\s|#[^\n]*\n)*(\w+)\s*[:{<]")
_NAME = re.compile(r"[^\x00-\x1f]+")
_KINDS = "a SavedModel, MetaGraphDef, GraphDef, RunMetadata, event file, profile or timeline"


@dataclass
class ModelFile:
    kind: str
    # The one that is set decides the kind.
    meta_graphs: list[Any] = field(default_factory=list)
    graph_def: Any = None
    run_metadata: Any = None

    def graphs(self) -> list[Graph]:
        if self.graph_def is not None:
            return [read_graph_def(self.graph_def, "graph")]
        if self.run_metadata is not None:
            functions = list(read_function_graphs(self.run_metadata, "function"))
            return functions or list(read_partition_graphs(self.run_metadata, "graph"))
        return [graph for each in self.meta_graphs for graph in read_meta_graph(each, len(self.meta_graphs) > 1)]

    def graph_defs(self) -> list[Any]:
        """The GraphDefs as they are stored."""
        if self.run_metadata is not None:
            functions = [graphs.pre_optimization_graph for graphs in self.run_metadata.function_graphs]
            return functions or list(self.run_metadata.partition_graphs)
        return [each.graph_def for each in self.meta_graphs] or [self.graph_def]

    @property
    def is_timed(self) -> bool:
        return self.run_metadata is not None and is_timed(self.run_metadata)


def read_model_file(data: bytes) -> ModelFile:
    refuse_other_formats(data[:HEAD_BYTES])
    first = _FIRST_FIELD.match(decode_text(data[:HEAD_BYTES]))
    found = _from_text(data, first[1]) if first else None
    for parse in (_saved_model, MetaGraphDef.FromString, GraphDef.FromString, RunMetadata.FromString):
        try:
            found = found or _accepted(parse(data))
        except (DecodeError, UnicodeDecodeError):
            continue
    if found is None:
        raise UnreadableError(f"is damaged, or is not {_KINDS}")
    return found


def _saved_model(data: bytes) -> list[Any]:
    return [MetaGraphDef.FromString(each) for each in SavedModel.FromString(data).meta_graphs]


def _from_text(data: bytes, first_field: str) -> ModelFile | None:
    saved_model = first_field in ("saved_model_schema_version", "meta_graphs")
    kinds = [kind for kind in (GraphDef, MetaGraphDef, RunMetadata) if first_field in kind.DESCRIPTOR.fields_by_name]
    if not saved_model and not kinds:
        return None
    message = text_saved_model()() if saved_model else kinds[0]()
    try:
        text_format.Parse(decode_text(data), message, allow_unknown_field=True)
    except text_format.ParseError as error:
        raise UnreadableError(f"is not valid {message.DESCRIPTOR.name} text, at {str(error)[:200]}") from error
    return _accepted(_saved_model(message.SerializeToString()) if saved_model else message)


def _has_nodes(graph_def: Any) -> bool:
    nodes = graph_def.node[:20]
    return bool(nodes) and all(
        isinstance(value, str) and _NAME.fullmatch(value) for node in nodes for value in (node.name, node.op)
    )


def _accepted(message: Any) -> ModelFile | None:
    if isinstance(message, list):
        valid = message and all(_has_nodes(each.graph_def) for each in message)
        return ModelFile("SavedModel", meta_graphs=message) if valid else None
    if isinstance(message, MetaGraphDef):
        return ModelFile("MetaGraphDef", meta_graphs=[message]) if _has_nodes(message.graph_def) else None
    if isinstance(message, GraphDef):
        return ModelFile("GraphDef", graph_def=message) if _has_nodes(message) else None
    found = ModelFile("RunMetadata", run_metadata=message)
    return found if found.is_timed or any(map(_has_nodes, found.graph_defs())) else None
