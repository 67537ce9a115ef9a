"""Sums a report over a choice of steps."""

import re
from collections.abc import Iterator

import numpy as np

from ..model.columns import Floats, Ints, Mask, min_by, order_by, sum_by
from ..model.lean import Column, Computed, looked_up
from ..model.messages import GraphTraceError
from ..model.progress import stage
from ..model.report import JoinedReport
from ..model.timing import OUTSIDE, Processor, Stats, StepSpans, Timing, Totals
from ..model.units import PS_PER_US, counted, duration_text, microseconds
from .counts import run_counts

_RANGE = re.compile(r"(\d*):(\d*)")
# Two numbers of 64 bits fit. Python refuses to read one of thousands of digits.
_LONGEST_CHOICE = 41
# The table of rows by steps is filled a part at a time: this many cells, or more if that would take over _PASSES.
_CELLS_AT_ONCE = 1 << 22
_PASSES = 4
_SORTED_AT_ONCE = 1 << 16


def choose_steps(steps: StepSpans, choice: str) -> list[int]:
    count = len(steps)
    if choice in ("steady", "all"):
        return list(range(steps.warm_up if choice == "steady" and steps.warm_up < count else 0, count))
    if len(choice) > _LONGEST_CHOICE:
        raise GraphTraceError(
            f"Steps cannot be {choice[:_LONGEST_CHOICE]}…: the trace has {counted(count, 'step')}, from 0."
        )
    if bounds := _RANGE.fullmatch(choice):
        chosen = range(count)[int(bounds[1] or 0) : int(bounds[2] or count)]
    elif choice.isdecimal():
        chosen = range(count)[int(choice) : int(choice) + 1]
    else:
        raise GraphTraceError(f"Steps must be steady, all, a number N or a range A:B, not {choice!r}.")
    if not chosen:
        raise GraphTraceError(f"The choice {choice} holds no step: the trace has {counted(count, 'step')}, from 0.")
    return list(chosen)


def warm_up_note(steps: StepSpans, stats: Stats) -> str | None:
    if not steps.warm_up:
        return None
    if steps.warm_up == len(steps):
        return "Every step traced or compiled, or is warm-up for its length, so none is left out."
    cause = (
        "traced or compiled"
        if steps.traced[: steps.warm_up].all()
        else "traced, compiled or took over twice the median"
    )
    fate = "left out" if min(stats.steps) >= steps.warm_up else "included in this choice"
    which = "step" if steps.warm_up == 1 else f"{steps.warm_up} steps"
    return f"Warm-up is {fate}: the first {which} ({duration_text(warm_up_us(steps))}), which {cause}."


def warm_up_us(steps: StepSpans) -> float:
    """The time from the start of the first step to that of the first one after warm-up."""
    if not steps.warm_up:
        return 0.0
    runs_on = steps.consecutive and steps.warm_up < len(steps)
    return microseconds(steps.start[steps.warm_up] - steps.start[0] if runs_on else steps.wall[: steps.warm_up].sum())


def typical_step(steps: StepSpans, chosen: list[int]) -> int | None:
    """The step whose wall time is the median."""
    return sorted(chosen, key=steps.wall.__getitem__)[(len(chosen) - 1) // 2] if chosen else None


def chosen_kernels(timing: Timing, steps: list[int], whole: bool) -> Column:
    wanted = np.zeros(len(timing.steps) + 1, np.bool_)
    wanted[steps], wanted[OUTSIDE] = True, whole
    return looked_up(wanted, timing.kernels.step)


def _group_totals(timing: Timing, chosen: Column) -> tuple[Floats, Floats]:
    """Gives each group the count and the time of its chosen kernels."""
    kernels, size = timing.kernels, len(timing.groups)
    count = sum_by(kernels.group, chosen, size)
    return count, sum_by(kernels.group, Computed(len(chosen), lambda at: kernels.time[at] * chosen[at]), size)


@stage("Adding up the times")
def compute_stats(report: JoinedReport, choice: str = "steady") -> Stats:
    size, timing = len(report.rows), report.timing
    if timing is None:
        return _untimed(size)
    steps, kernels, row = choose_steps(timing.steps, choice), timing.kernels, timing.groups.row
    chosen = chosen_kernels(timing, steps, choice == "all")
    group_count, group_ps = _group_totals(timing, chosen)
    group_us = group_ps / PS_PER_US
    on_device = timing.groups.on_device
    host_us, device_us = sum_by(row, group_us * ~on_device, size), sum_by(row, group_us * on_device, size)
    other_count, other_us = np.zeros((2, len(row)))
    if choice == "all" and (others := kernels.in_other_kinds).size:
        other_count = sum_by(kernels.group[others], np.ones(len(others), np.int64), len(row))
        other_us = sum_by(kernels.group[others], kernels.time[others], len(row)) / PS_PER_US
    group_step_us = np.maximum(group_us - other_us, 0) / max(len(steps), 1)
    mean_us = sum_by(row, group_step_us * timing.groups.on_main_side, size)
    count = run_counts(report, timing, chosen, group_count)

    median_us, spread_us = np.zeros(size), np.zeros(size)
    for rows, samples in _step_samples(timing, steps, _busy_rows(timing, group_count, len(steps))):
        low, median_us[rows], high = quartiles(samples)
        spread_us[rows] = high - low
    outside = np.flatnonzero(kernels.step == OUTSIDE)
    matched, guessed = ~timing.groups.match.among(None), timing.groups.match.among("guess")

    def totals(side: Mask) -> Totals:
        return Totals(*(round(float(group_us[part].sum()), 3) for part in (side, side & matched, side & guessed)))

    return Stats(
        steps=steps,
        whole=choice == "all",
        median_step_us=microseconds(np.median(timing.steps.wall[steps])) if steps else None,
        outside_us=microseconds(kernels.time[outside][timing.groups.on_main_side[kernels.group[outside]]].sum()),
        count=count,
        host_us=host_us,
        device_us=device_us,
        mean_us=mean_us,
        median_us=median_us,
        spread_us=spread_us,
        group_count=group_count,
        group_us=group_us,
        group_step_us=group_step_us,
        own_share=1 - sum_by(row, other_count, size) / np.maximum(sum_by(row, group_count, size), 1),
        host=totals(~on_device),
        device=totals(on_device),
        order=order_by(-mean_us, -device_us, -host_us, -count),
    )


def _untimed(size: int) -> Stats:
    zeros, nothing = np.zeros(size), Totals(0.0, 0.0, 0.0)
    return Stats(
        steps=[],
        whole=False,
        median_step_us=None,
        outside_us=0.0,
        count=np.zeros(size, np.int64),
        host_us=zeros,
        device_us=zeros,
        mean_us=zeros,
        median_us=zeros,
        spread_us=zeros,
        group_count=np.zeros(0),
        group_us=np.zeros(0),
        group_step_us=np.zeros(0),
        own_share=np.ones(size),
        host=nothing,
        device=nothing,
        order=np.arange(size),
    )


def device_times(timing: Timing, stats: Stats) -> dict[Processor, float]:
    """Sums each processor's time over the chosen steps."""
    processor = timing.groups.processor
    totals = sum_by(processor.codes, stats.group_us, len(processor.values))
    return dict(sorted((processor.values[code], float(totals[code])) for code in np.unique(processor.codes)))


def quartiles(samples: Floats) -> tuple[Floats, Floats, Floats]:
    """Gives the quartiles of each row. Sorting short rows is several times faster than `np.percentile`."""
    ordered, last = np.sort(samples, axis=1), samples.shape[1] - 1

    def at(position: float) -> Floats:
        below = int(position)
        value: Floats = ordered[:, below] + (position - below) * (ordered[:, min(below + 1, last)] - ordered[:, below])
        return value

    return at(last / 4), at(last / 2), at(last * 3 / 4)


def _busy_rows(timing: Timing, group_count: Floats, steps: int) -> Ints:
    """The others ran in so few of the steps that all their quartiles are 0."""
    groups = timing.groups
    runs = np.bincount(groups.row, group_count * groups.on_main_side)
    return np.flatnonzero(runs >= max(steps // 4, 1))


def _step_samples(timing: Timing, steps: list[int], rows: Ints) -> Iterator[tuple[Ints, Floats]]:
    """Yields some of the rows at a time, with their microseconds in each of the steps."""
    if not steps:
        return
    batch = max(_CELLS_AT_ONCE // len(steps), len(rows) // _PASSES + 1)
    for own in (rows[first : first + batch] for first in range(0, len(rows), batch)):
        table = _times_by_step(timing, steps, own)
        count = _SORTED_AT_ONCE // len(steps) + 1
        for part in (slice(first, first + count) for first in range(0, len(own), count)):
            yield own[part], np.divide(table[part], PS_PER_US, order="C")
        del table  # Or it would be held beside the next.


def _times_by_step(timing: Timing, steps: list[int], rows: Ints) -> Floats:
    """What is not wanted goes to a spare last row and column, which costs less than picking out the rest."""
    groups, kernels, width = timing.groups, timing.kernels, len(rows) + 1
    # A step's cells lie together, since its kernels do.
    first_cell = np.full(len(timing.steps) + 1, len(steps) * width)
    first_cell[steps] = np.arange(len(steps)) * width
    position = np.full(max(groups.row.max(), rows.max()) + 1, len(rows))
    position[rows] = np.arange(len(rows))
    column = np.where(groups.on_main_side, position[groups.row], len(rows))
    cell = Computed(len(kernels.event), lambda at: first_cell.take(kernels.step[at]) + column.take(kernels.group[at]))
    return sum_by(cell, kernels.time, (len(steps) + 1) * width).reshape(-1, width)[:-1, :-1].T


def first_starts(timing: Timing, stats: Stats) -> Floats:
    """Finds when each row first ran in the chosen steps, in microseconds; meaningless for a row that did not."""
    chosen, kernels = chosen_kernels(timing, stats.steps, stats.whole), timing.kernels
    group = Computed(len(chosen), lambda at: np.where(chosen[at], kernels.group[at], -1))
    first = min_by(group, looked_up(timing.trace.start, kernels.event), len(timing.groups) + 1)[:-1]
    return min_by(timing.groups.row, first, len(stats.count)) / PS_PER_US
