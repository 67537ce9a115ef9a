"""What a change would gain."""

from dataclasses import dataclass

import numpy as np

from ..answers.layers import layer_tree
from ..answers.replay.prediction import Change
from ..answers.study import Study
from ..answers.what_if import changeable, predict
from ..model.columns import Ints, ints
from ..model.timing import Stats
from ..model.units import microseconds
from .pictures import pictures, rows_in_scope

# The slider's stops: from no time at all to twice the time.
_FACTORS = np.linspace(0, 2, 41).round(2).tolist()
_MAX_DIGITS = 12


@dataclass(frozen=True)
class WhatIfCurve:
    """An iteration's time if some ops took each of several factors of theirs."""

    measured_us: float | None
    """What the predictions compare with: the iteration with no profiler, where that is known."""
    factors: list[float]
    predicted_us: list[float]
    """Empty, with a note, if nothing can be predicted."""
    ranges_us: list[list[float]]
    """The shortest and the longest for each factor, where one number would claim too much; else empty."""
    note: str | None


def ops_of(study: Study, of: str, name: str, graph: int) -> Ints:
    """The ops of what the tab has selected: ops by their indexes, a scope by its graph and place, a layer or a type."""
    rows = study.report.rows
    if of == "op":
        indexes = (int(each) for each in name.split(",") if each.isdecimal() and len(each) <= _MAX_DIGITS)
        return ints(index for index in indexes if index < len(rows))
    if of == "scope":
        drawn = list(pictures(study))
        return rows_in_scope(study, drawn[graph], name) if 0 <= graph < len(drawn) else ints([])
    if of == "layer":
        layer = layer_tree(study).find(name)
        return ints([]) if layer is None else np.flatnonzero(layer_tree(study).rows_in(layer))
    return np.flatnonzero(rows.type.among(name))


def curve(study: Study, stats: Stats, ops: Ints) -> WhatIfCurve:
    """Predicts a curve for some ops. For those of the input pipeline alone, the whole input is scaled."""
    if not (stats.mean_us[ops] > 0).any():
        return WhatIfCurve(None, [], [], [], "It has no time in the chosen steps, so there is nothing to predict.")
    rows, scope = changeable(study, stats, ops), None
    changes = [Change([(rows, factor)]) for factor in _FACTORS]
    if not rows.size:
        changes, scope = [Change(input_factor=factor) for factor in _FACTORS], "This scales the whole input pipeline."
    outcome = predict(study, stats, changes)
    note = " ".join(filter(None, [scope if outcome.predicted else None, outcome.note])) or None
    now = outcome.baseline or outcome.measured
    measured = None if now is None else microseconds(now)
    predicted = list(map(microseconds, outcome.predicted or ()))
    ranges = [list(map(microseconds, each or ())) for each in outcome.ranges]
    return WhatIfCurve(measured, _FACTORS, predicted, ranges, note)
