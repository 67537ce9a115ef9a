"""What the Model view draws."""

from dataclasses import dataclass

from ..answers.outline import NodeKind, outline
from ..answers.study import Study
from ..model.tensors import Dims
from ..model.text import dims_text
from .frames import frame_key


@dataclass(frozen=True)
class ModelInput:
    node: int
    shape: str | None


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
    inputs: list[ModelInput]
    frame: str | None
    """For a loop or a side of a branch, its key in `Measurements.rounds`."""


def model_nodes(study: Study) -> list[ModelNode]:
    """In the order of the forward pass, each followed by those in it."""
    found, config = outline(study), study.report.layer_config
    # A graph may lack the shapes that a config has.
    configured = {layer.path: layer.dims for layer in config.layers} if config else {}

    def given(source: int, dims: Dims | None) -> ModelInput:
        dims = configured.get(found.nodes[source].name) if dims is None else dims
        return ModelInput(source, None if dims is None else dims_text(dims))

    return [
        ModelNode(
            name=node.name,
            title=node.title,
            kind=node.kind,
            parent=node.parent,
            type=node.type,
            guess=node.guess,
            inputs=[given(source, dims) for source, dims in node.inputs.items()],
            frame=frame_key(study.report.rows.graph.item(node.row), node.region) if node.region >= 0 else None,
        )
        for node in found.nodes
    ]
