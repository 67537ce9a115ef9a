"""What a change would gain."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .. import results
from ..answers.layers import layer_tree
from ..answers.replay.prediction import Change
from ..answers.study import Study
from ..answers.what_if import change_of, changeable, predict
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
    factors: list[float]
    predicted_us: list[float]
    """Empty, with a note, if nothing can be predicted."""
    note: str | None


def _microseconds(picoseconds: float | None) -> float | None:
    return None if picoseconds is None else microseconds(picoseconds)


def what_if(study: Study, stats: Stats, factors: Mapping[str, float], input_factor: float) -> results.WhatIf:
    change, ids = change_of(study, stats, factors, input_factor), study.report.rows.id
    found = predict(study, stats, [change])
    scaled = [
        results.Scaled(pattern, factor, [ids[row] for row in rows], round(float(stats.mean_us[rows].sum()), 3))
        for pattern, (rows, factor) in zip(factors, change.factors, strict=True)
    ]
    predicted = microseconds(found.predicted[0]) if found.predicted else None
    return results.WhatIf(_microseconds(found.measured), _microseconds(found.replayed), predicted, found.note, scaled)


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
    """For ops of the input pipeline alone, the whole input is scaled."""
    if not (stats.mean_us[ops] > 0).any():
        return WhatIfCurve(None, [], [], "It has no time in the chosen steps, so there is nothing to predict.")
    rows, scope = changeable(study, stats, ops), None
    changes = [Change([(rows, factor)]) for factor in _FACTORS]
    if not rows.size:
        changes, scope = [Change(input_factor=factor) for factor in _FACTORS], "This scales the whole input pipeline."
    found = predict(study, stats, changes)
    note = " ".join(filter(None, [scope if found.predicted else None, found.note])) or None
    return WhatIfCurve(_microseconds(found.measured), _FACTORS, list(map(microseconds, found.predicted or ())), note)
