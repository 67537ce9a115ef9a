"""What the Model view draws."""

import itertools
from dataclasses import dataclass

from ..answers.outline import Carried, NodeKind, outline
from ..answers.study import Study
from ..answers.tensors import outputs_of, tensor_at
from ..model.text import dims_text
from .frames import frame_key


@dataclass(frozen=True)
class ModelNode:
    name: str
    """Unique. A layer's is the one that the commands give it."""
    title: str
    kind: NodeKind
    parent: int
    """A position in the same list, or -1."""
    type: str | None
    guess: bool
    inputs: list[int]
    """Positions in the same list."""
    frame: str | None
    """For a loop or a side of a branch, its key in `Measurements.rounds`."""


def model_nodes(study: Study) -> list[ModelNode]:
    """In the order of the forward pass, each followed by those in it."""
    return [
        ModelNode(
            name=node.name,
            title=node.title,
            kind=node.kind,
            parent=node.parent,
            type=node.type,
            guess=node.guess,
            inputs=list(node.inputs),
            frame=frame_key(study.report.rows.graph.item(node.row), node.region) if node.region >= 0 else None,
        )
        for node in outline(study).nodes
    ]


def input_shapes(study: Study) -> list[list[str | None]]:
    """By node, and then by input."""
    nodes, config = outline(study).nodes, study.report.layer_config
    # A graph may lack the shapes that a config has.
    configured = {layer.path: layer.dims for layer in config.layers} if config else {}

    def shape(source: int, carried: Carried) -> str | None:
        in_graph = (tensor_at(outputs_of(study, row), port).dims for row, port in carried.outputs)
        candidates = itertools.chain([carried.dims], in_graph, [configured.get(nodes[source].name)])
        return next((dims_text(dims) for dims in candidates if dims is not None), None)

    return [[shape(*each) for each in node.inputs.items()] for node in nodes]
