"""What would an iteration take after a change?"""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass

from ..answers.what_if import change_of, predict, what_holds
from ..model.units import counted, duration_text, microseconds
from ..render.data import Records
from ..render.page import Page
from ..render.results import Result, Tabular
from .declaration import Option, Question, non_negative
from .subject import Subject


@dataclass(frozen=True)
class Scaled:
    pattern: str
    factor: float
    ops: list[str]  # ids
    mean_us: float  # theirs together, before the change


@dataclass(frozen=True, repr=False)
class WhatIf(Tabular):
    """Times of an iteration."""

    measured_us: float | None
    replayed_us: float | None  # with nothing changed
    predicted_us: float | None  # None, with a note, if nothing can be predicted
    note: str | None
    scaled: list[Scaled]
    input_factor: float = 1.0
    baseline_us: float | None = None  # what the prediction compares with: with no profiler, where that is known
    range_us: tuple[float, float] | None = None  # the shortest and the longest, where one number would claim too much

    def _page(self) -> Page:
        is_changed = bool(self.scaled) or self.input_factor != 1
        if self.measured_us and self.replayed_us and self.baseline_us and self.predicted_us is not None:
            figures = self.range_us or [self.predicted_us]
            growth = " to ".join(f"{100 * (each / self.baseline_us - 1):+.1f}%" for each in figures)
            predicted = f"Predicted: {' to '.join(map(duration_text, figures))} per iteration ({growth})."
            yield predicted if is_changed else "Nothing was changed: see --scale and --scale-input."
            measured = duration_text(self.measured_us)
            if self.baseline_us != self.measured_us:
                measured = f"{duration_text(self.baseline_us)} with no profiler, and {measured} with it"
            yield f"Measured: {measured}. Replayed unchanged: {duration_text(self.replayed_us)}."
        if self.note:
            yield self.note
        for each in self.scaled:
            ops = f"{counted(len(each.ops), 'op')} of {duration_text(each.mean_us)}"
            yield f"× {each.factor:g}: {ops}, by {each.pattern}"
        if self.input_factor != 1:
            yield f"× {self.input_factor:g}: the input"

    def _records(self) -> Records:
        return Result._records(self)


def what_if(subject: Subject, scale: Mapping[str, float] | None = None, *, scale_input: float = 1.0) -> WhatIf:
    """An iteration's time if the ops whose names match each regular expression took that factor of theirs."""
    study, stats, factors = subject.study, subject.stats, dict(scale or {})
    change, ids = change_of(study, stats, factors, scale_input), study.report.rows.id
    outcome = predict(study, stats, [change])
    scaled = [
        Scaled(pattern, factor, [ids[row] for row in rows], round(float(stats.mean_us[rows].sum()), 3))
        for pattern, (rows, factor) in zip(factors, change.factors, strict=True)
    ]
    times = outcome.measured, outcome.replayed, outcome.predicted[0] if outcome.predicted else None, outcome.baseline
    measured, replayed, predicted, baseline = (None if time is None else microseconds(time) for time in times)
    note = " ".join(filter(None, [what_holds(study, stats, change), outcome.note])) or None
    between = next(((microseconds(best), microseconds(worst)) for best, worst in filter(None, outcome.ranges)), None)
    return WhatIf(measured, replayed, predicted, note, scaled, scale_input, baseline, between)


def _factor(text: str) -> float:
    return non_negative(text, "a factor is a number from 0 up, such as 0.5 for half the time")


def _scale(text: str) -> tuple[str, float]:
    pattern, equals, factor = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must be REGEX=FACTOR, such as conv_b=0.5, not {text!r}")
    return pattern, _factor(factor)


QUESTION = Question(
    what_if,
    [
        Option(
            "--scale",
            "the ops whose name contains a match take FACTOR times as long; may be repeated, and the last counts",
            metavar="REGEX=FACTOR",
            type=_scale,
            action="append",
        ),
        Option(
            "--scale-input", "making a batch takes FACTOR times as long", metavar="FACTOR", type=_factor, default=1.0
        ),
    ],
)
