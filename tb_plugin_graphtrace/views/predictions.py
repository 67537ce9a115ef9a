"""What a change would gain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .. import results
from ..answers.replay.prediction import Change
from ..answers.study import Study
from ..answers.what_if import change_of, changeable, predict
from ..model.columns import ints
from ..model.messages import GraphTraceError
from ..model.timing import Stats
from ..model.units import microseconds

# The slider's stops: from no time at all to twice the time.
_FACTORS = np.linspace(0, 2, 41).round(2).tolist()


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


def curve(study: Study, stats: Stats, ops: Sequence[int]) -> WhatIfCurve | None:
    """For ops of the input pipeline alone, the whole input is scaled. None if the ops have no time to change."""
    if not all(0 <= op < len(study.report.rows) for op in ops):
        raise GraphTraceError("The report has no such op.")
    rows = changeable(study, stats, ints(ops))
    if rows.size:
        found, scope = predict(study, stats, [Change([(rows, factor)]) for factor in _FACTORS]), None
    elif (stats.mean_us[ints(ops)] > 0).any():
        found = predict(study, stats, [Change(input_factor=factor) for factor in _FACTORS])
        scope = "This scales the whole input pipeline."
    else:
        return None
    note = " ".join(filter(None, [scope, found.note])) or None
    return WhatIfCurve(_microseconds(found.measured), _FACTORS, list(map(microseconds, found.predicted or ())), note)
