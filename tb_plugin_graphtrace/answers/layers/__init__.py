"""The model's layers as a tree, the layer of each row, and their times."""

from dataclasses import dataclass

import numpy as np

from ...model.adjacency import adjacency
from ...model.coded import Coded
from ...model.columns import Floats, Ints, ints, order_by, sum_by
from ...model.ops import Phase
from ...model.progress import stage
from ..phases import PHASES, row_phases
from ..study import Study, stored
from .calls import with_shared_models_apart
from .choosing import choose_layers
from .credit import with_credit
from .scope_tree import scope_tree
from .tree import Layer, LayerTree

__all__ = ["NO_LAYER", "Layer", "LayerTime", "LayerTree", "layer_times", "layer_tree", "phase_times", "row_layers"]

NO_LAYER = "(in no layer)"


@dataclass(frozen=True, slots=True)
class LayerTime:
    layer: Layer
    opened: bool  # whether its sublayers are listed apart, which leaves it the ops between them
    times: dict[Phase, float]  # means per step
    rows: Ints


@stored
@stage("Finding the layers")
def layer_tree(study: Study) -> LayerTree:
    return with_credit(study, choose_layers(study.report, with_shared_models_apart(scope_tree(study))))


def row_layers(study: Study) -> Coded[str | None]:
    """Gives each row its layer. Models and blocks are open, and what they are built of is not."""
    tree = layer_tree(study)
    return Coded(tree.rows_at(None) + 1, [None, *(layer.name for layer in tree.layers)])


def layer_times(study: Study, mean_us: Floats, depth: int | None = None, most: int | None = None) -> list[LayerTime]:
    """Lists the layers that took any time, slowest first. No row is in two of them."""
    tree, phases = layer_tree(study), row_phases(study)
    listed_as, count = tree.listed_as(depth), len(tree.layers) + 1
    code = ints([*listed_as, -1])[tree.of_row] + 1
    opened = {tree.layers[index].parent for index, listed in enumerate(listed_as) if index == listed}
    times = sum_by(code * len(PHASES) + phases.codes, mean_us, count * len(PHASES)).reshape(count, len(PHASES))[1:]
    timed, members = np.flatnonzero(times.any(axis=1)), adjacency(code, np.arange(len(code)), count)
    timed = timed[order_by(-times[timed].sum(axis=1))][:most]
    return [
        LayerTime(tree.layers[index], index in opened, dict(zip(PHASES, own, strict=True)), members.of(index + 1))
        for index, own in zip(timed.tolist(), times[timed].tolist(), strict=True)
    ]


def phase_times(study: Study, mean_us: Floats) -> dict[Phase, float]:
    return dict(zip(PHASES, sum_by(row_phases(study).codes, mean_us, len(PHASES)).tolist(), strict=True))
