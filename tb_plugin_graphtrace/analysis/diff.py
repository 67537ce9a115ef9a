"""Compares two reports op by op, judging from the per-step samples so that one outlier is not a change."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..model.messages import GraphTraceError
from ..model.report import Report, Row, Stats
from ..model.units import counted
from .names import without_call_wrappers, without_scope_suffixes

Verdict = Literal["faster", "slower", "same", "added", "removed"]

# A change must be beyond both spreads, and beyond these: two runs of the same code differ by about as much.
_MIN_RATIO = 1.1
_MIN_SHIFT_US = 5.0
_MIN_SAMPLES = 3
_FEW_SAMPLES = 10
_MOVED_TOGETHER = 0.8
_ENOUGH_OPS = 8
_LAST_SUFFIX = re.compile(r"_\d+(?=/)")


@dataclass(frozen=True)
class Change:
    before_row: int  # -1 if it was added
    after_row: int  # -1 if it was removed
    before_us: float
    after_us: float
    verdict: Verdict


@dataclass(frozen=True)
class Comparison:
    before_step_us: float
    after_step_us: float
    changes: list[Change]
    warnings: list[str]


def compare(before: Report, before_stats: Stats, after: Report, after_stats: Stats) -> Comparison:
    if before_stats.median_step_us is None or after_stats.median_step_us is None:
        lacking = before if before_stats.median_step_us is None else after
        raise GraphTraceError(f"The run {lacking.run!r} has no trace with steps, so there is nothing to compare.")
    samples = min(len(before_stats.steps), len(after_stats.steps))
    changes = []
    for old, new in _pair_rows(before.rows, after.rows):
        before_us = float(before_stats.mean_us[old]) if old >= 0 else 0.0
        after_us = float(after_stats.mean_us[new]) if new >= 0 else 0.0
        if not before_us and not after_us:
            continue
        verdict: Verdict = "added" if old < 0 else "removed" if new < 0 else "same"
        if verdict == "same" and samples >= _MIN_SAMPLES:
            spread = before_stats.spread_us[old] + after_stats.spread_us[new]
            verdict = _verdict(before_stats.median_us[old], after_stats.median_us[new], spread)
        changes.append(Change(old, new, before_us, after_us, verdict))
    changes.sort(key=lambda each: (each.verdict == "same", -abs(each.after_us - each.before_us)))
    warnings = _sample_warnings(samples) + _common_shift(changes, before_stats, after_stats)
    if before.timing and after.timing and before.timing.side != after.timing.side:
        warnings.append(f"One trace has {before.timing.side} times and the other {after.timing.side} times.")
    return Comparison(before_stats.median_step_us, after_stats.median_step_us, changes, warnings)


def _verdict(before: float, after: float, spread: float) -> Verdict:
    if abs(after - before) <= max(spread, _MIN_SHIFT_US) or max(before, after) < _MIN_RATIO * min(before, after):
        return "same"
    return "slower" if after > before else "faster"


def _sample_warnings(samples: int) -> list[str]:
    few = f"One side has only {counted(samples, 'step')}"
    if samples < _MIN_SAMPLES:
        return [f"{few}, too few to tell a change from noise, so no op is called faster or slower."]
    return [f"{few}, so the verdicts are weak. Record {_FEW_SAMPLES} or more."] if samples < _FEW_SAMPLES else []


def _common_shift(changes: list[Change], before: Stats, after: Stats) -> list[str]:
    pairs = [
        (before.median_us[each.before_row], after.median_us[each.after_row])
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


def _bare(row: Row) -> str:
    return without_call_wrappers(row.name)


def _unnumbered(row: Row) -> str:
    return _LAST_SUFFIX.sub("", _bare(row))


def _pair_rows(before: list[Row], after: list[Row]) -> list[tuple[int, int]]:
    """Tries ever looser names. Rows that share a key pair in order, if both sides have as many."""
    Key = Callable[[Row], Hashable]
    stages: list[tuple[Key, Key]] = [
        *((key, key) for key in (lambda row: row.id, lambda row: row.name, _bare)),
        (lambda row: without_scope_suffixes(_bare(row)),) * 2,
        (_bare, _unnumbered),
        (_unnumbered, _bare),
    ]
    left, right = set(range(len(before))), set(range(len(after)))
    pairs: list[tuple[int, int]] = []
    for old_key, new_key in stages:
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (rows, unpaired, key) in enumerate(((before, left, old_key), (after, right, new_key))):
            for index in sorted(unpaired):
                groups[rows[index].category, key(rows[index])][side].append(index)
        for old, new in groups.values():
            if len(old) == len(new):
                pairs += zip(_in_order(before, old), _in_order(after, new), strict=True)
                left.difference_update(old)
                right.difference_update(new)
    return [*pairs, *((index, -1) for index in sorted(left)), *((-1, index) for index in sorted(right))]


def _in_order(rows: list[Row], indexes: list[int]) -> list[int]:
    if len(indexes) == 1:
        return indexes
    return sorted(
        indexes, key=lambda i: ([int(number) for number in re.findall(r"_(\d+)/", _bare(rows[i]))], rows[i].id)
    )
