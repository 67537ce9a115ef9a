"""Says what a list of layers rests on, where that is less than a config or a graph."""

from collections.abc import Sequence

from ...model.columns import Floats
from ...model.text import listed
from ..phases import row_phases
from ..study import Study
from .tree import Layer, LayerTree

_LISTED_NAMES = 3


def layer_notes(study: Study, tree: LayerTree, shown: Sequence[Layer], mean_us: Floats) -> list[str]:
    notes = []
    if any(layer.is_guess for layer in shown):
        notes.append("A layer that is marked as a guess is a scope for which the logs show no config and no weights.")
    if any(layer.basis == "stack" for layer in shown):
        notes.append(
            "These modules open no scopes, so each is named by its class, and after @ by the line that calls it. "
            "Those that one place calls, as in a loop, are one layer."
        )
    if tree.guessed_calls:
        pairs = listed([f"{call} for {model}" for call, model in tree.guessed_calls.items()], _LISTED_NAMES)
        notes.append(
            f"Models whose layers have the same names are taken for calls of one: {pairs}. "
            "Only an op graph would prove it."
        )
    rows = study.report.rows
    if mean_us[row_phases(study).among("optimizer") & ~rows.on_graph].any():
        notes.append("Where an op is in no graph, its phase is a guess from when it ran, and an update has no layer.")
    return notes
