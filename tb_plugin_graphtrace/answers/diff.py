"""Compares two reports op by op, judging from the per-step samples so that one outlier is not a change."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..model.columns import Floats
from ..model.messages import GraphTraceError
from ..model.timing import Stats
from ..model.units import counted
from .counterparts import pair_rows
from .iterations import iteration_us, sets_own_pace
from .study import Study

Verdict = Literal["faster", "slower", "same", "added", "removed"]

# A change must be beyond both spreads, and beyond these: two runs of the same code differ by about as much.
_MIN_RATIO = 1.1
_MIN_SHIFT_US = 5.0
_MIN_SAMPLES = 3
_FEW_SAMPLES = 10
_MOVED_TOGETHER = 0.8
_ENOUGH_OPS = 8


@dataclass(frozen=True)
class RowChange:
    before_row: int  # -1 if it was added
    after_row: int  # -1 if it was removed
    before_us: float
    after_us: float
    verdict: Verdict


@dataclass(frozen=True)
class Changes:
    """Times are for as many batches as a step has in the report that came after."""

    before_batches: int
    after_batches: int
    before_step_us: float
    after_step_us: float
    before_iteration_us: float
    after_iteration_us: float
    # Whether both programs set their own pace, as training does. A server's iterations are its clients'.
    iterations_count: bool
    changes: list[RowChange]
    warnings: list[str]


def compare(before_study: Study, before_stats: Stats, after_study: Study, after_stats: Stats) -> Changes:
    before, after = before_study.report, after_study.report
    if before_stats.median_step_us is None or after_stats.median_step_us is None:
        lacking = before if before_stats.median_step_us is None else after
        raise GraphTraceError(f"The run {lacking.run!r} has no trace with steps, so there is nothing to compare.")
    samples = min(len(before_stats.steps), len(after_stats.steps))
    before_steps, after_steps = before_study.timing.steps, after_study.timing.steps
    scale = after_steps.batches / before_steps.batches
    changes = []
    for old, new in pair_rows(before_study, before_stats, after_study, after_stats):
        before_us = scale * float(before_stats.mean_us[old]) if old >= 0 else 0.0
        after_us = float(after_stats.mean_us[new]) if new >= 0 else 0.0
        if not before_us and not after_us:
            continue
        verdict: Verdict = "added" if old < 0 else "removed" if new < 0 else "same"
        if verdict == "same" and samples >= _MIN_SAMPLES:
            spread = scale * before_stats.spread_us[old] + after_stats.spread_us[new]
            least = max(spread, _MIN_SHIFT_US * after_steps.batches)
            verdict = _verdict(scale * before_stats.median_us[old], after_stats.median_us[new], least)
        changes.append(RowChange(old, new, before_us, after_us, verdict))
    changes.sort(key=lambda each: (each.verdict == "same", -abs(each.after_us - each.before_us)))
    warnings = _sample_warnings(samples) + _common_shift(changes, scale * before_stats.median_us, after_stats.median_us)
    if before.timing and after.timing and before.timing.side != after.timing.side:
        warnings.append(f"One trace has {before.timing.side} times and the other {after.timing.side} times.")
    if before_steps.kind != after_steps.kind and (before_steps.others or after_steps.others):
        warnings.append(f"This compares {before_steps.kind} steps with {after_steps.kind} steps.")
    return Changes(
        before_batches=before_steps.batches,
        after_batches=after_steps.batches,
        before_step_us=scale * before_stats.median_step_us,
        after_step_us=after_stats.median_step_us,
        before_iteration_us=scale * (iteration_us(before_study, before_stats) or 0.0),
        after_iteration_us=iteration_us(after_study, after_stats) or 0.0,
        iterations_count=sets_own_pace(before_study, before_stats) and sets_own_pace(after_study, after_stats),
        changes=changes,
        warnings=warnings,
    )


def _verdict(before: float, after: float, least: float) -> Verdict:
    if abs(after - before) <= least or max(before, after) < _MIN_RATIO * min(before, after):
        return "same"
    return "slower" if after > before else "faster"


def _sample_warnings(samples: int) -> list[str]:
    few = f"One side has only {counted(samples, 'step')}"
    if samples < _MIN_SAMPLES:
        return [f"{few}, too few to tell a change from noise, so no op is called faster or slower."]
    return [f"{few}, so the verdicts are weak. Record {_FEW_SAMPLES} or more."] if samples < _FEW_SAMPLES else []


def _common_shift(changes: list[RowChange], before_us: Floats, after_us: Floats) -> list[str]:
    pairs = [
        (before_us[each.before_row], after_us[each.after_row])
        for each in changes
        if min(each.before_row, each.after_row) >= 0
    ]
    ratios = np.array([new / old for old, new in pairs if min(old, new) > _MIN_SHIFT_US])
    for word, moved in (("slower", ratios > _MIN_RATIO), ("faster", ratios < 1 / _MIN_RATIO)):
        if len(ratios) >= _ENOUGH_OPS and moved.mean() >= _MOVED_TOGETHER:
            return [
                f"{moved.mean():.0%} of the ops got {word} together, typically to {np.median(ratios):.2f} times their "
                "time. That points to the machine, its load or the batch size, more than to any one op."
            ]
    return []
