"""Findings on steps that differ: some that are slow, and all growing slower."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...model.columns import Ints
from ...model.intervals import Intervals
from ...model.ops import Source
from ...model.text import listed, ordinal
from ...model.units import PS_PER_US, counted, duration_text, picoseconds_text
from ..budget import Part, part_spans
from ..iterations import Iterations, sets_own_pace
from ..python_lines import PythonLine, python_lines
from ..series import Trend, find_trend
from ..study import Study
from ..uneven.differences import Cause, CauseKind, differences
from ..uneven.pace import pace
from ..uneven.slow_steps import SlowStep, beyond_chance, cost_of, slow_steps
from ..uneven.whole_run import WholeRun, whole_run
from .rule import Candidate, Context, Finding, Fix

_LEAST_SHARE = 0.05
_SAME_STALLS = 1.5  # Within this factor of the profile's, the stalls on the clock are taken to be the same.
_LATE_WARM_UP = 20
_LISTED_STEPS = 6
_LISTED_CAUSES = 3
# These have findings of their own.
_TOLD_ELSEWHERE: tuple[CauseKind, ...] = ("compile",)
_IN_BACKGROUND = "Do that less often, or in the background."
_MORE_OR_SHARED = "See whether those steps have larger inputs, or share the machine with other work."
_ADVICE: dict[CauseKind, str] = {
    "garbage": "Freeze the objects that last, so that a collection skips them.",
    "checkpoint": "Save less often, or in the background.",
    "input": "Keep more batches ready ahead of time, or make that part of the input faster.",
    "callback": _IN_BACKGROUND,
    "python": _IN_BACKGROUND,
    "event": _IN_BACKGROUND,
    "op": "See what that op is given in those steps, or run it less often.",
    "ops": _MORE_OR_SHARED,
    "routine": _MORE_OR_SHARED,
    "unknown": "Record the run with capture, which samples what Python does.",
}
_FREEZE = Fix(
    "gc.collect()\ngc.freeze()  # once, after the data and the model are loaded",
    caveat="What exists at that moment is never collected, unless its last reference goes.",
)


def in_background(line: Source) -> Fix:
    return Fix(
        "background = concurrent.futures.ThreadPoolExecutor(1)  # once, before the loop\n"
        "background.submit(slow_work, copies_of_its_data)",
        line,
        "This hides waiting, as for a disk or a network. Work in plain Python still holds the interpreter's lock.",
    )


def stalls(context: Context) -> list[SlowStep]:
    """The slow steps that `slow` reports, which other findings leave to it."""
    slow = beyond_chance(slow_steps(context.study, context.stats))
    own = [each for each in slow if each.difference.cause.kind not in _TOLD_ELSEWHERE]
    return own if cost_of(context.study, context.stats, own) >= _LEAST_SHARE * context.iteration else []


def stalled(context: Context, part: Part) -> float:
    """Gives what the stalls add to a part of the mean iteration."""
    return cost_of(context.study, context.stats, stalls(context), part)


def without_stalls(context: Context, part: Part) -> tuple[Intervals, int]:
    """Gives the spans of a part in the iterations that are not slow, and how many those are."""
    loop = context.budget.iterations
    ordinary = np.setdiff1d(loop.averaged, np.flatnonzero(np.isin(loop.step, [step for step, _ in stalls(context)])))
    return next(iter(part_spans(context.study, loop.spans(ordinary)).values()))[part], len(ordinary)


def main_line(context: Context, part: Part, time: float) -> PythonLine | None:
    """The user's line that takes most of some time in a part of the iterations that are not slow."""
    if context.study.report.samples is None:
        return None
    spans, count = without_stalls(context, part)
    line = next((each for each in python_lines(context.study, spans) if each.thread is None), None)
    return line if line is not None and 2 * line.time_ps > time * count else None


def starved(context: Context) -> Candidate | None:
    """Finds slow steps that hold nearly all the waiting for input."""
    wait = stalled(context, "input")
    holds_all = wait > 0 and context.budget.parts["input"] - wait < _LEAST_SHARE * context.iteration
    return slow(context) if holds_all else None


def slow(context: Context) -> Candidate | None:
    in_profile, run = _in_profile(context), whole_run(context.study)
    outside = None if run is None else _outside_profile(run)
    if run is None or outside is None or run.unseen_us < _LEAST_SHARE * run.mean_us:
        return in_profile
    if in_profile is None or (seen := _profiled_finding(context)) is None:
        return _as_in_run(outside, run, run.unseen_us)
    both = replace(seen, text=f"{seen.text} {outside.text}", evidence=f"{seen.evidence} {outside.evidence}")
    return _as_in_run(both, run, in_profile.weight / PS_PER_US + run.unseen_us)


def _profiled_finding(context: Context) -> Finding | None:
    study, stats, own = context.study, context.stats, stalls(context)
    if not own:
        return None
    by_cause: dict[Cause, list[SlowStep]] = defaultdict(list)
    for each in own:
        cause = each.difference.cause
        by_cause[next((known for known in by_cause if _are_one(known, cause)), cause)].append(each)
    causes = sorted(by_cause, key=lambda cause: -cost_of(study, stats, by_cause[cause]))
    main, numbers = by_cause[causes[0]], study.timing.steps.numbers
    excess = picoseconds_text(float(np.mean([each.difference.loss for each in main])))
    subject = _subject([each.step for each in main], [numbers[each.step] for each in main])
    advice = _ADVICE[causes[0].kind]
    if causes[0].kind == "unknown" and study.report.samples is not None:
        advice = "Open one in the timeline."
    if not sets_own_pace(study, stats) and main[0].difference.part == "between_steps":
        advice += " If it waits for requests, that is no fault."
    time, usual = (np.mean([getattr(each.difference, name) for each in own]) for name in ("time", "usual"))
    evidence = (
        f"{len(own)} of {counted(len(context.budget.iterations.step), 'iteration')} "
        f"({listed([numbers[each.step] for each in own], _LISTED_STEPS)}) took {picoseconds_text(time)}, against "
        f"{picoseconds_text(usual)} for those around {'it' if len(own) == 1 else 'them'}."
    )
    for cause in causes[1:_LISTED_CAUSES]:
        if lost := cost_of(study, stats, by_cause[cause]):
            evidence += f" The mean iteration also loses {picoseconds_text(lost)} to {cause.text}."
    return Finding(
        "slow_steps",
        f"{subject} {excess} to {causes[0].text}. {advice}",
        evidence,
        list(dict.fromkeys(cause.row for cause in causes if cause.row >= 0)),
        fix=_fix(causes[0]),
    )


def _are_one(cause: Cause, other: Cause) -> bool:
    return cause.kind == other.kind == "ops" or (cause.line is not None and cause.line == other.line)


def _in_profile(context: Context) -> Candidate | None:
    if (finding := _profiled_finding(context)) is None:
        return None
    cost, run = cost_of(context.study, context.stats, stalls(context)), whole_run(context.study)
    if run is not None and run.is_faster_than_profile:
        return _as_in_run(finding, run, min(cost / PS_PER_US, float(run.excess_us.sum()) / run.iterations))
    if run is not None and (run.counts == 1).all():
        # A stall varies by more than a short step takes, so the clock's own are taken out of its steps.
        own = context.baseline - float((run.times_us - run.excess_us * ~run.is_unseen).mean()) * PS_PER_US
        cost = own if cost / _SAME_STALLS < own < cost * _SAME_STALLS else cost
    # The profiler adds nothing to a stall. But a clock of few steps may hold none to take away.
    predicted = context.baseline - cost if 2 * (context.baseline - cost) > context.without(cost) else None
    return context.with_gain(finding, cost, predicted or context.without(cost), "With no slow step")


def _subject(steps: Sequence[int], numbers: Sequence[object]) -> str:
    """Begins a sentence about some steps, as in "Every 4th step loses"."""
    if len(steps) == 1:
        return f"Step {numbers[0]} loses"
    strides = set(np.diff(steps).tolist())
    if len(strides) == 1 and len(steps) > 2 and (stride := strides.pop()) > 1:
        return f"Every {ordinal(stride)} step loses"
    return f"{len(steps):,} slow steps each lose"


def _fix(cause: Cause) -> Fix | None:
    if cause.kind == "garbage":
        return _FREEZE
    if cause.kind in ("python", "callback", "checkpoint") and cause.line is not None:
        return in_background(cause.line)
    return None


def _as_in_run(
    finding: Finding, run: WholeRun, gain_us: float, condition: str = "With no slow step"
) -> Candidate | None:
    """Gives a finding a gain that the clock of the whole run shows, and the profile does not."""
    if gain_us < _LEAST_SHARE * run.mean_us:
        return None
    predicted = run.mean_us - gain_us
    prediction = f"{condition}: {duration_text(predicted)}."
    evidence = f"{finding.evidence} Over the whole run, an iteration takes {duration_text(run.mean_us)}. {prediction}"
    with_gain = replace(
        finding, evidence=evidence, prediction=prediction, gain_us=round(gain_us, 3), predicted_us=round(predicted, 3)
    )
    return Candidate(with_gain, gain_us * PS_PER_US)


def _outside_profile(run: WholeRun) -> Finding | None:
    # One slow step near the start is a late warm-up, as when a second function is first called.
    if not run.is_unseen.any() or run.longest_step[run.is_unseen].max() <= _LATE_WARM_UP:
        return None
    excess = run.excess_us[run.is_unseen]
    # A busy machine adds small ones, which would hide the period of the others.
    is_large = excess > excess.max() / 2
    steps = run.longest_step[run.is_unseen][is_large].tolist()
    return Finding(
        "slow_steps",
        f"{_subject(steps, steps)} {duration_text(float(excess[is_large].mean()))}, outside the profile. To see why, "
        f"record steps=({max(steps[0] - 3, 1)}, {steps[0] + 4}).",
        f"By the clock of the whole run, {counted(len(excess), 'iteration')} of {run.iterations:,} took far longer "
        f"than any in the profile, the worst at {'step' if len(steps) == 1 else 'steps'} "
        f"{listed(steps, _LISTED_STEPS)}.",
        [],
    )


def slowing(context: Context) -> Candidate | None:
    """The whole run decides where its clock is known, since a few steps may rise by chance."""
    study, paced, run = context.study, pace(context.study), whole_run(context.study)
    if paced is None or len(context.stats.steps) < len(paced.iterations.step):
        return None
    loop, ordinary = paced.iterations, np.flatnonzero(~paced.is_slow & ~paced.by_design)
    trend = _profiled_trend(study, loop, ordinary) if run is None else run.trend
    if trend is None:
        return None
    text, rows = "Steps grow slower as the run goes on.", []
    if cause := _cause_of_rise(study, loop, ordinary, trend):
        text, rows = f"Steps grow slower as the run goes on, and the added time goes to {cause.text}.", [cause.row]
    advice = "Look for something that grows with each step, such as a list that is summed or searched, or a graph."
    finding = Finding("slowing", f"{text} {advice}", _rise_text(trend, run), [row for row in rows if row >= 0])
    if run is not None:
        rest = run.times_us - run.excess_us / run.counts
        return _as_in_run(finding, run, float(np.average(rest, weights=run.counts)) - trend.first, "With no rise")
    gain = float(loop.length[ordinary].mean()) - trend.first * PS_PER_US
    return context.with_gain(finding, gain, context.without(gain), "With no rise")


def _profiled_trend(study: Study, loop: Iterations, ordinary: Ints) -> Trend | None:
    """Steps that vary much would hide a rise between them, so that is also looked for by itself."""
    step, times = loop.step[ordinary], loop.length[ordinary] / PS_PER_US
    within = study.timing.steps.wall[step] / PS_PER_US
    return find_trend(step, times) or find_trend(step, times - within + within.mean()) if step.size else None


def _cause_of_rise(study: Study, loop: Iterations, ordinary: Ints, trend: Trend) -> Cause | None:
    """Gives the cause of a trend, or None unless the profile's own iterations rise about as it says."""
    early, _, late = np.array_split(ordinary, 3)
    if not late.size:
        return None
    expected = trend.per_step * PS_PER_US * float(loop.step[late].mean() - loop.step[early].mean())
    (rise,) = differences(study, loop, [(late, early)])
    is_visible = expected > _LEAST_SHARE * rise.usual and expected / 2 < rise.excess < 2 * expected
    return rise.cause if is_visible else None


def _rise_text(trend: Trend, run: WholeRun | None) -> str:
    return (
        f"Over {'the profile' if run is None else 'the run'}, the usual iteration rises steadily from "
        f"{duration_text(trend.first)} to {duration_text(trend.last)}, by {duration_text(trend.per_step)} a step."
    )
