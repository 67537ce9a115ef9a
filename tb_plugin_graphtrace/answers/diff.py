"""Compares two reports op by op, judging from the per-step samples so that one outlier is not a change."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..frameworks.base import framework_named
from ..model.messages import GraphTraceError
from ..model.names import without_scope_numbers
from ..model.report import JoinedReport
from ..model.rows import Rows
from ..model.timing import Stats
from ..model.units import counted

Verdict = Literal["faster", "slower", "same", "added", "removed"]

# A change must be beyond both spreads, and beyond these: two runs of the same code differ by about as much.
_MIN_RATIO = 1.1
_MIN_SHIFT_US = 5.0
_MIN_SAMPLES = 3
_FEW_SAMPLES = 10
_MOVED_TOGETHER = 0.8
_ENOUGH_OPS = 8
_LAST_NUMBER = re.compile(r"_\d+(?=/)")


@dataclass(frozen=True)
class RowChange:
    before_row: int  # -1 if it was added
    after_row: int  # -1 if it was removed
    before_us: float
    after_us: float
    verdict: Verdict


@dataclass(frozen=True)
class Changes:
    before_step_us: float
    after_step_us: float
    changes: list[RowChange]
    warnings: list[str]


def compare(before: JoinedReport, before_stats: Stats, after: JoinedReport, after_stats: Stats) -> Changes:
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
        changes.append(RowChange(old, new, before_us, after_us, verdict))
    changes.sort(key=lambda each: (each.verdict == "same", -abs(each.after_us - each.before_us)))
    warnings = _sample_warnings(samples) + _common_shift(changes, before_stats, after_stats)
    if before.timing and after.timing and before.timing.side != after.timing.side:
        warnings.append(f"One trace has {before.timing.side} times and the other {after.timing.side} times.")
    return Changes(before_stats.median_step_us, after_stats.median_step_us, changes, warnings)


def _verdict(before: float, after: float, spread: float) -> Verdict:
    if abs(after - before) <= max(spread, _MIN_SHIFT_US) or max(before, after) < _MIN_RATIO * min(before, after):
        return "same"
    return "slower" if after > before else "faster"


def _sample_warnings(samples: int) -> list[str]:
    few = f"One side has only {counted(samples, 'step')}"
    if samples < _MIN_SAMPLES:
        return [f"{few}, too few to tell a change from noise, so no op is called faster or slower."]
    return [f"{few}, so the verdicts are weak. Record {_FEW_SAMPLES} or more."] if samples < _FEW_SAMPLES else []


def _common_shift(changes: list[RowChange], before: Stats, after: Stats) -> list[str]:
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


class _Side:
    """One report's rows under ever looser names, and those that have no partner yet."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.categories = rows, rows.category.tolist()
        frameworks = map(framework_named, rows.framework.tolist())
        self.portable = [framework.portable_name(name) for framework, name in zip(frameworks, rows.name, strict=True)]
        self.unnumbered = [without_scope_numbers(name) for name in self.portable]
        self.less_one_number = [_LAST_NUMBER.sub("", name) for name in self.portable]
        self.unpaired = set(range(len(rows)))

    def groups(self, names: Sequence[str]) -> dict[Hashable, list[int]]:
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for row in sorted(self.unpaired):
            groups[self.categories[row], names[row]].append(row)
        return dict(groups)

    def take(self, rows: list[int]) -> list[int]:
        """Marks some rows as paired, and gives them in the order of the numbers in their scopes."""
        self.unpaired.difference_update(rows)
        return rows if len(rows) == 1 else sorted(rows, key=self._numbers)

    def _numbers(self, row: int) -> tuple[list[int], str]:
        return [int(number) for number in re.findall(r"_(\d+)/", self.portable[row])], self.rows.id[row]


def _pair_rows(before: Rows, after: Rows) -> list[tuple[int, int]]:
    """Tries ever looser names. Rows that share one pair in order, if both sides have as many."""
    old, new = _Side(before), _Side(after)
    pairs: list[tuple[int, int]] = []
    for old_names, new_names in (
        (before.id, after.id),
        (before.name, after.name),
        (old.portable, new.portable),
        (old.unnumbered, new.unnumbered),
        (old.portable, new.less_one_number),
        (old.less_one_number, new.portable),
    ):
        new_groups = new.groups(new_names)
        for key, old_rows in old.groups(old_names).items():
            if len(old_rows) == len(new_groups.get(key, ())):
                pairs += zip(old.take(old_rows), new.take(new_groups[key]), strict=True)
    return [*pairs, *((row, -1) for row in sorted(old.unpaired)), *((-1, row) for row in sorted(new.unpaired))]
