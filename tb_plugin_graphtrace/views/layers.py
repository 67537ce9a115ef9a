"""The layers, as a list at one depth for the API, and as a whole tree for the tab."""

from dataclasses import dataclass

import numpy as np

from .. import results
from ..answers.cost.layers import listed_layers
from ..answers.cost.notes import work_notes
from ..answers.layers import Layer, layer_times, layer_tree, phase_times
from ..answers.layers.notes import layer_notes
from ..answers.measures import group_values
from ..answers.phases import PHASES, row_phases
from ..answers.study import Study
from ..model.columns import Floats, Ints, Mask
from ..model.ops import Phase
from ..model.timing import Stats
from ..model.units import SCALES
from .configured_layers import configured_layers
from .memory import memory_measures


@dataclass(frozen=True)
class LayerNode:
    name: str
    parent: int
    """A position in the same list, or -1. Models are left out, so their layers have none."""
    guess: bool


@dataclass(frozen=True)
class LayerTable:
    layers: list[LayerNode]
    """Each after its parent."""
    totals: dict[str, Floats]
    """Of each measure that a group of ops can have, by name and then by layer, with its sublayers."""
    layer: Ints
    """By op: the innermost, as a position in `layers`, or -1."""
    phase: Ints
    """By op: a position in `phases`."""
    phases: list[Phase]
    notes: list[str]


def measure_totals(study: Study, stats: Stats, groups: list[Ints]) -> list[dict[str, float | None]]:
    totals = {measure.name: measure.numbers(column) for measure, column in group_values(study, stats, groups).items()}
    return [{name: column[position] for name, column in totals.items()} for position in range(len(groups))]


def layers(study: Study, stats: Stats, depth: int | None, counted: Mask) -> results.Layers:
    if not len(study.report.rows) and study.report.layer_config:
        return configured_layers(study.report.layer_config, depth, study.report.batch_size)
    mean_us = stats.mean_us * counted
    found, phases = listed_layers(study, stats, counted, depth), phase_times(study, mean_us)
    totals = measure_totals(study, stats, [each.rows[counted[each.rows]] for each in found])
    listed = [
        results.Layer(
            name=each.layer.name,
            forward_us=round(each.times["forward"], 3),
            backward_us=round(each.times["backward"], 3),
            optimizer_us=round(each.times["optimizer"], 3),
            depth=each.layer.depth,
            type=each.layer.type,
            guess=each.layer.is_guess,
            opened=each.opened,
            measures=measures,
        )
        for each, measures in zip(found, totals, strict=True)
    ]
    tree = layer_tree(study)
    return results.Layers(
        layers=listed,
        phases={str(phase): round(time, 3) for phase, time in phases.items()},
        in_no_layer_us=round(float(mean_us[tree.rows_at(depth) < 0].sum()), 3),
        notes=layer_notes(study, tree, [each.layer for each in found], mean_us) + work_notes(study, stats),
    )


def layer_table(study: Study, stats: Stats) -> LayerTable:
    tree = layer_tree(study)
    kept = [index for index, layer in enumerate(tree.layers) if layer.depth]
    position = np.full(len(tree.layers) + 1, -1)
    position[kept] = np.arange(len(kept))
    members = tree.members()
    groups = [members[index] for index in kept]
    totals = group_values(study, stats, groups)
    for measure, values in memory_measures(study, stats).items():
        totals[measure] = np.array([measure.total_of(values[rows]) for rows in groups])

    def node(layer: Layer) -> LayerNode:
        return LayerNode(layer.name, position.item(layer.parent), layer.is_guess)

    timed = [each.layer for each in layer_times(study, stats.mean_us)]
    return LayerTable(
        layers=[node(tree.layers[index]) for index in kept],
        totals={measure.name: column.round(SCALES[measure.unit].decimals) for measure, column in totals.items()},
        layer=position[tree.of_row],
        phase=row_phases(study).codes,
        phases=list(PHASES),
        notes=layer_notes(study, tree, timed, stats.mean_us),
    )
