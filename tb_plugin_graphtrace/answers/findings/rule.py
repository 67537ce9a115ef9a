"""What a rule is: it looks at a `Context`, and gives a finding with its gain, or nothing.

General rules are the modules beside this one. A framework's own are the `RULES` of `frameworks/KEY/rules`.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...frameworks.base import Wording, framework_named
from ...model.columns import Ints, Mask
from ...model.intervals import Intervals, union
from ...model.ops import Source
from ...model.settings import Setting, Settings
from ...model.timing import Stats
from ...model.trace import Kind
from ...model.units import PS_PER_US, microseconds, picoseconds_text, share_text
from ..budget import Budget
from ..pieces import model_kernels
from ..replay.prediction import TOLERANCE, Change, NoReplay, Replay, as_range, replay
from ..replay.supply import Supply, supply_of
from ..replay.unprofiled import baseline_of
from ..study import Study

# Any loop spends up to this long per batch on taking it and going round, more so under a profiler.
PLUMBING_PS = 750 * PS_PER_US
# A step that follows a wait finds the cores and their caches cold. With no wait, it may take this much of that time.
WARMER = 0.85
# Calling a compiled function takes up to this long.
_CALL_PS = 1000 * PS_PER_US
_NO_PREDICTION = "No gain can be predicted; `graphtrace what-if` says why."
_NOT_YET_PREDICTED = "`graphtrace findings` predicts the gain, which takes longer for so large a step."


@dataclass(frozen=True)
class Fix:
    code: str
    """What to write. It may have several lines."""
    source: Source | None = None
    """The user's line to change, if the logs have it."""
    caveat: str | None = None
    """What the change costs, such as precision or memory."""


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    evidence: str
    ops: list[int]
    """Rows of the report."""
    gain_us: float | None = None
    """How much shorter an iteration would be without the cause; null if that cannot be predicted."""
    predicted_us: float | None = None
    fix: Fix | None = None
    is_bound: bool = False
    """Whether the gain is only the most that the change could bring."""
    range_us: tuple[float, float] | None = None
    """Where the logs cannot support one number: the shortest and the longest that the iteration may become."""
    prediction: str | None = None
    """The sentence with which `evidence` ends, if it ends with one on what the iteration would become."""


class Candidate(NamedTuple):
    """A finding, with what ranks it among the others."""

    finding: Finding
    weight: float  # its gain, or with no prediction the time that it concerns


class Between(NamedTuple):
    """A prediction that the logs can only bracket."""

    best: float
    worst: float


class AtBest(NamedTuple):
    """A prediction that the change may fall far short of."""

    best: float


Predicted = float | Between | AtBest | None


def at_best(predicted: float | None) -> AtBest | None:
    return None if predicted is None else AtBest(predicted)


class Rule(NamedTuple):
    """One known mistake."""

    check: Callable[["Context"], Candidate | None]
    # The kinds of finding that only describe this mistake's symptoms. They are left out where it is found.
    explains: tuple[str, ...] = ()
    # Whether it only says where the time is. Such a finding never stands before one with a fix, and is then left out.
    only_describes: bool = False
    # Whether it has nothing to say of a trace in which no op has a time.
    needs_ops: bool = True


@dataclass(frozen=True)
class Context:
    """The answers that rules draw on, and their ways to predict a gain. Times are picoseconds per iteration.

    Evidence is on the profile's clock. Predictions are on the clock with no profiler, if the logs have one.
    """

    study: Study
    stats: Stats
    budget: Budget
    predicts: bool = True

    @property
    def replay(self) -> Replay | NoReplay:
        return replay(self.study, self.stats) if self.predicts else NoReplay("None was asked for.")

    @property
    def iteration(self) -> float:
        return self.budget.iterations.mean_ps

    @property
    def baseline(self) -> float:
        """The iteration from which gains are counted."""
        return baseline_of(self.study, self.iteration).iteration

    @functools.cached_property
    def supply(self) -> Supply:
        return supply_of(self.study, self.budget.iterations)

    @property
    def window(self) -> Intervals:
        """The iterations that every mean is over."""
        loop = self.budget.iterations
        return union(loop.start[loop.averaged], loop.end[loop.averaged])

    @property
    def settings(self) -> Settings:
        return self.study.report.settings

    @property
    def on_device(self) -> bool:
        return self.study.timing.side == "device"

    def per_iteration(self, total: float) -> float:
        return total / len(self.budget.iterations.averaged)

    def time_in(self, spans: Intervals) -> float:
        return self.per_iteration((spans & self.window).length)

    def statement_at(self, line: Source | None) -> str | None:
        return None if line is None else self.study.report.code.statements.get((line.file, line.line))

    def statement_of(self, setting: Setting | None) -> str | None:
        return None if setting is None else setting.statement or self.statement_at(setting.line)

    @property
    def wording(self) -> Wording:
        """The advice of the framework that runs the step."""
        timing = self.study.timing
        roots = timing.kernels.root[model_kernels(self.study) & (timing.kernels.root >= 0)]
        label = int(np.bincount(timing.trace.label[roots]).argmax()) if roots.size else None
        return framework_named("" if label is None else timing.trace.labels[label].framework).wording

    def of_iteration(self, time: float) -> str:
        """Words a time as "3 ms of its 4 ms (75.0%)"."""
        return (
            f"{picoseconds_text(time)} of its {picoseconds_text(self.iteration)} ({share_text(time, self.iteration)})"
        )

    def slowest_first(self, rows: Mask, most: int | None = None) -> list[int]:
        order: list[int] = self.stats.order[(rows & (self.stats.count > 0))[self.stats.order]][:most].tolist()
        return order

    def predict(self, change: Change) -> float | None:
        return None if isinstance(self.replay, NoReplay) else self.replay.predict([change]).item()

    def between(self, *changes: Change) -> Between | None:
        """Predicts a change of which the logs show only that it lies among these."""
        return None if isinstance(self.replay, NoReplay) else Between(*self.replay.bracket(changes))

    def scaled(self, rows: Ints, factor: float) -> float | None:
        return self.predict(Change([(rows, factor)]))

    def without(self, time: float) -> float:
        """Predicts the iteration without some of its time, by plain subtraction."""
        return self.baseline * (1 - time / (self.iteration or 1))

    def without_idling(self, time: float) -> Between | None:
        """Predicts the iteration without some time in which no op runs.

        Where the profile's pace is not the run's, a wait takes as long in both, and work differs as all else does.
        """
        if isinstance(self.replay, NoReplay):
            return None
        as_work = float(self.replay.paced(self.replay.unhindered - time))
        as_wait = max(self.baseline - time, float(self.replay.paced(0.0)), as_work / 2)
        return Between(min(as_wait, as_work), max(as_wait, as_work))

    def as_compiled(self, overhead: float, work: float, calls: float = 1, was_eager: bool = False) -> Between:
        """Predicts the iteration without some overhead, once its `work` is run by calls of compiled functions.

        That work may find the caches warm. A compiler may fuse most of it, an eager op has more set-up than an op of a
        graph, and an executor adds gaps between its ops. Stalls outside the profile may go too, since tracing and
        dispatching leave much garbage to collect.
        """
        left, fuses = self.without_overhead(overhead), self.study.timing.trace.labels.of_kind(Kind.INSTRUCTION).any()
        saved, added = 0.85 if was_eager else 0.75 if fuses else 0.5, 0.05 if fuses else 0.5
        usual = left - baseline_of(self.study, self.iteration).stalls
        supplied = min(self.supply.period, usual)
        # At best, the profiler slowed what is left as much as it did the rest.
        best = max((usual - saved * min(work, usual)) * min(self.baseline / self.iteration, 1), supplied)
        return Between(best, max(min(left + added * work + calls * _CALL_PS, self.baseline), best))

    def without_overhead(self, time: float) -> float:
        """Predicts the iteration without some of the host's time between ops, with which the profiler's cost goes."""
        iteration, stalls = baseline_of(self.study, self.iteration)
        left = max(self.iteration - time, self.supply.period, 0)
        return left * max((iteration - stalls) / self.iteration, 1) + stalls

    def with_gain(
        self,
        finding: Finding,
        time: float,
        predicted: Predicted,
        condition: str,
        now: float | None = None,
        least: float = 0.0,
    ) -> Candidate | None:
        """Adds a prediction to a finding, and drops the finding if it would gain next to nothing.

        `time` is what the finding concerns, and `condition` reads as in "Without this wait". The gain is counted from
        `now`, or else from the baseline. `least` is a time that the change surely leaves.
        """
        if predicted is None:
            evidence = f"{finding.evidence} {_NO_PREDICTION if self.predicts else _NOT_YET_PREDICTED}"
            return Candidate(replace(finding, evidence=evidence), time)
        baseline = now or self.baseline
        _, expected, unhindered = _with_outcome(finding, predicted, baseline, least)
        if baseline - expected < TOLERANCE * baseline:
            return None
        # Workers that keep up now may not then. The finding stays, since more of them would bring the whole gain.
        supplied = min(self.supply.of_workers, baseline)
        is_held = expected < supplied
        finding, expected, outcome = _with_outcome(
            finding, _at_least(predicted, supplied), baseline, max(least, supplied)
        )
        gain = baseline - expected
        is_other_clock = abs(baseline - self.iteration) > TOLERANCE * self.iteration
        against = f", against {picoseconds_text(baseline)} now with no profiler" if is_other_clock else ""
        prediction = f"{condition}: {outcome} per iteration{against}."
        if is_held:
            prediction += f" The input's workers would then set the pace; with more of them, {unhindered}."
        finding = replace(finding, evidence=f"{finding.evidence} {prediction}", prediction=prediction)
        finding = replace(finding, gain_us=microseconds(gain), predicted_us=microseconds(expected))
        return Candidate(finding, gain)


def _at_least(predicted: float | Between | AtBest, least: float) -> float | Between | AtBest:
    if isinstance(predicted, Between | AtBest):
        return type(predicted)(*(max(each, least) for each in predicted))
    return max(predicted, least)


def _with_outcome(
    finding: Finding, predicted: float | Between | AtBest, now: float, least: float
) -> tuple[Finding, float, str]:
    """Gives the finding with what kind of prediction it has, the figure that ranks it, and that in words."""
    if isinstance(predicted, AtBest):
        return replace(finding, is_bound=True), predicted.best, f"at best {picoseconds_text(predicted.best)}"
    if isinstance(predicted, Between):
        between, predicted = as_range(*predicted, now, least), sum(predicted) / 2
        if between is not None:
            best, worst = between
            ranged = replace(finding, range_us=(microseconds(best), microseconds(worst)))
            return ranged, predicted, f"{picoseconds_text(best)} to {picoseconds_text(worst)}"
    return finding, predicted, picoseconds_text(predicted)
