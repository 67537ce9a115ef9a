"""What an iteration would take if some ops, or the input, took another time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..model.columns import Ints, flags
from ..model.messages import GraphTraceError
from ..model.text import clipped
from ..model.timing import Stats
from ..model.units import share_text
from .budget import IS_SPENT, budget
from .gains import scalable_rows
from .replay.prediction import Change, NoReplay, as_range, replay
from .scopes import lost_origins
from .study import Study
from .waits import input_waits

_SLIGHT_SHARE = 0.01
# If even no ops at all would gain less than this, they are not what holds a step.
_HOST_SHARE = 0.25


@dataclass(frozen=True)
class Prediction:
    """A prediction is what a replay says of some changes, in picoseconds per iteration."""

    measured: float | None
    replayed: float | None
    predicted: list[float] | None  # for each change
    note: str | None  # why there is no prediction, or what it may miss
    baseline: float | None = None  # what the predictions compare with: the iteration with no profiler, if known
    # For each change, the shortest and the longest iteration, where the logs cannot support one number.
    ranges: Sequence[tuple[float, float] | None] = ()


def predict(study: Study, stats: Stats, changes: Sequence[Change]) -> Prediction:
    model = replay(study, stats)
    if isinstance(model, NoReplay):
        return Prediction(model.measured, model.replayed, None, model.reason)
    predicted, best, worst = (each.tolist() for each in model.predict_with_ranges(changes))
    ranges = [
        as_range(low, high, model.baseline.iteration, model.of_workers * change.input_factor)
        for change, low, high in zip(changes, best, worst, strict=True)
    ]
    return Prediction(model.measured, model.replayed, predicted, model.caveat, model.baseline.iteration, ranges)


def what_holds(study: Study, stats: Stats, change: Change) -> str | None:
    """Says what sets the pace instead, if a change that makes something faster gains next to nothing."""
    model, spent = replay(study, stats), budget(study, stats)
    factors = [change.input_factor, *(factor for _, factor in change.factors)]
    if isinstance(model, NoReplay) or spent is None or min(factors) >= 1 or max(factors) > 1:
        return None
    slight = _SLIGHT_SHARE * model.baseline.iteration
    (changed,) = model.predict([change])
    if model.supply.of_workers * change.input_factor > max(model.baseline.iteration - slight, changed + slight):
        return "That gains nothing: the input's workers only just keep up."
    # A small op may well gain all of its time.
    saved = sum((1 - factor) * model.op_times[rows].sum() for rows, factor in change.factors)
    if model.baseline.iteration - changed > min(slight, saved / 2 or slight):
        return None
    everything = np.flatnonzero(scalable_rows(study))
    fed, emptied = model.predict([replace(change, input_factor=0.0), replace(change, factors=[(everything, 0.0)])])
    if changed - fed > max(slight, changed - emptied):
        return "That gains nothing: the input sets the pace."
    if changed - emptied <= _HOST_SHARE * changed and spent.bound == "compute":
        return "That gains nothing: what launches or feeds the ops takes as long as they do."
    if changed - emptied <= _HOST_SHARE * changed:
        return f"That gains nothing: {share_text(spent.share(spent.bound), 1)} of an iteration {IS_SPENT[spent.bound]}."
    others = model.deciding.copy()
    for rows, _ in change.factors:
        others[rows] = 0
    return f"That gains nothing: other ops set the pace, most of all {study.report.rows.name[int(others.argmax())]}."


def change_of(study: Study, stats: Stats, factors: Mapping[str, float], input_factor: float) -> Change:
    """`factors` is by a regular expression to search for in the ops' names."""
    for factor in (*factors.values(), input_factor):
        if not 0 <= factor < np.inf:
            raise GraphTraceError(f"A factor must be a number from 0 up, such as 0.5 for half the time, not {factor}.")
    if input_factor != 1 and not input_waits(study).event.size:
        raise GraphTraceError(
            "The trace shows no input pipeline or queue to scale. Batches that Python makes are in the budget's "
            "parts `host` and `between_steps`."
        )
    names = _full_names(study) if factors else []
    scaled = [(_matching(study, stats, names, pattern), factor) for pattern, factor in factors.items()]
    return Change(scaled, input_factor)


def changeable(study: Study, stats: Stats, rows: Ints) -> Ints:
    """Keeps the rows with time of their own in the model."""
    return rows[scalable_rows(study)[rows] & (stats.mean_us[rows] > 0)]


def _full_names(study: Study) -> list[str]:
    """The rows' names, with the op that it came from before each instruction whose compiler dropped that."""
    names = list(study.report.rows.name)
    for shown in study.report.graphs:
        for op, origin in lost_origins(shown.graph):
            names[shown.first_row + op] = f"{origin}/{names[shown.first_row + op]}"
    return names


def _matching(study: Study, stats: Stats, names: list[str], pattern: str) -> Ints:
    report = study.report
    try:
        named = np.flatnonzero(flags(map(re.compile(pattern).search, names)))
    except re.error as error:
        raise GraphTraceError(f"{pattern!r} is not a regular expression: {error}.") from error
    except (OverflowError, RecursionError) as error:
        raise GraphTraceError(f"The regular expression {clipped(pattern, 60)!r} is too large.") from error
    if not named.size:
        raise GraphTraceError(f"No op's name matches {pattern!r}.")
    rows, workers = changeable(study, stats, named), report.outcomes.fused_into[named]
    if rows.size:
        return rows
    if (stats.mean_us[named] > 0).any():
        raise GraphTraceError(f"{pattern!r} matches only the input's work. Scale the input as a whole instead.")
    fused = f" Its kernel is that of {report.rows.name[workers.max()]}." if workers.max() >= 0 else ""
    raise GraphTraceError(f"No op that matches {pattern!r} has time of its own in the chosen steps.{fused}")
