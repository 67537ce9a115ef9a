"""Sums a report over a choice of steps."""

import re
from collections.abc import Iterator

import numpy as np

from ..model.columns import Floats, Ints, Mask, factorize, min_by, sum_by
from ..model.messages import GraphTraceError
from ..model.report import JoinedReport
from ..model.timing import OUTSIDE, Processor, SideTotals, Stats, StepSpans, Timing
from ..model.units import PS_PER_US, counted, microseconds
from .counts import run_counts

_RANGE = re.compile(r"(\d*):(\d*)")
# Two numbers of 64 bits fit. Python refuses to read one of thousands of digits.
_LONGEST_CHOICE = 41
_CELLS_AT_ONCE = 1 << 16


def choose_steps(steps: StepSpans, choice: str) -> list[int]:
    count = len(steps)
    if choice in ("steady", "all"):
        return list(range(steps.warm_up if choice == "steady" and steps.warm_up < count else 0, count))
    if len(choice) > _LONGEST_CHOICE:
        raise GraphTraceError(
            f"Steps cannot be {choice[:_LONGEST_CHOICE]}…: the trace has {counted(count, 'step')}, from 0."
        )
    if found := _RANGE.fullmatch(choice):
        chosen = range(count)[int(found[1] or 0) : int(found[2] or count)]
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
    return f"Warm-up is {fate}: the first {which}, which {cause}."


def typical_step(steps: StepSpans, chosen: list[int]) -> int | None:
    """The step whose wall time is the median."""
    return sorted(chosen, key=steps.wall.__getitem__)[(len(chosen) - 1) // 2] if chosen else None


def chosen_cells(timing: Timing, steps: list[int], whole: bool) -> Mask:
    wanted = np.zeros(len(timing.steps) + 1, np.bool_)
    wanted[steps], wanted[OUTSIDE] = True, whole
    return wanted.take(timing.table.step, mode="wrap")


def compute_stats(report: JoinedReport, choice: str = "steady") -> Stats:
    size, timing = len(report.rows), report.timing
    if timing is None:
        return _untimed(size)
    steps, table, row = choose_steps(timing.steps, choice), timing.table, timing.groups.row
    cells = chosen_cells(timing, steps, choice == "all")
    group_count, group_us = table.sum_by_group(table.count * cells), table.sum_by_group(table.time * cells) / PS_PER_US
    on_device = timing.groups.on_device
    host_us, device_us = sum_by(row, group_us * ~on_device, size), sum_by(row, group_us * on_device, size)
    ranked = device_us if timing.side == "device" else host_us
    count = run_counts(report, timing, cells, group_count)

    median_us, spread_us = np.zeros(size), np.zeros(size)
    for rows, samples in step_samples(timing, steps):
        low, median_us[rows], high = quartiles(samples)
        spread_us[rows] = high - low
    outside = np.flatnonzero(table.step == OUTSIDE)
    matched, guessed = ~timing.groups.match.among(None), timing.groups.match.among("guess")

    def totals(side: Mask) -> SideTotals:
        return SideTotals(*(round(float(group_us[part].sum()), 3) for part in (side, side & matched, side & guessed)))

    return Stats(
        steps=steps,
        whole=choice == "all",
        median_step_us=microseconds(np.median(timing.steps.wall[steps])) if steps else None,
        outside_us=microseconds(table.time[outside][timing.groups.ranks[table.group[outside]]].sum()),
        count=count,
        host_us=host_us,
        device_us=device_us,
        mean_us=ranked / max(len(steps), 1),
        median_us=median_us,
        spread_us=spread_us,
        group_count=group_count,
        group_us=group_us,
        host=totals(~on_device),
        device=totals(on_device),
        order=np.lexsort((-count, -host_us, -ranked)),
    )


def _untimed(size: int) -> Stats:
    zeros, nothing = np.zeros(size), SideTotals(0.0, 0.0, 0.0)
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
        host=nothing,
        device=nothing,
        order=np.arange(size),
    )


def device_times(timing: Timing, stats: Stats) -> dict[Processor, float]:
    """Summed over the chosen steps."""
    processor = timing.groups.processor
    totals = sum_by(processor.codes, stats.group_us, len(processor.values))
    return dict(sorted((processor.values[code], float(totals[code])) for code in np.unique(processor.codes)))


def quartiles(samples: Floats) -> tuple[Floats, Floats, Floats]:
    """Of each row. Sorting short rows is several times faster than `np.percentile`."""
    ordered, last = np.sort(samples, axis=1), samples.shape[1] - 1

    def at(position: float) -> Floats:
        below = int(position)
        value: Floats = ordered[:, below] + (position - below) * (ordered[:, min(below + 1, last)] - ordered[:, below])
        return value

    return at(last / 4), at(last / 2), at(last * 3 / 4)


def step_samples(timing: Timing, steps: list[int]) -> Iterator[tuple[Ints, Floats]]:
    """Some rows at a time, with their microseconds in each of the steps. Rows that never ran are left out."""
    if not steps:
        return
    table, width = timing.table, len(steps)
    # What is not wanted goes to a spare column, which costs less than picking out the rest.
    column = np.full(len(timing.steps) + 1, width)
    column[steps] = np.arange(width)
    rows, position = factorize(timing.groups.row)
    bounds = np.append(table.first_cells, len(table.group))
    for first in range(0, len(rows), batch := max(_CELLS_AT_ONCE // width, 1)):
        low, high = np.searchsorted(position, (first, first + batch))
        cells, lengths = slice(bounds[low], bounds[high]), np.diff(bounds[low : high + 1])
        cell = np.repeat((position[low:high] - first) * (width + 1), lengths) + column[table.step[cells]]
        time = table.time[cells] * np.repeat(timing.groups.ranks[low:high], lengths)
        own = rows[first : first + batch]
        yield own, sum_by(cell, time, len(own) * (width + 1)).reshape(len(own), -1)[:, :width] / PS_PER_US


def row_samples(timing: Timing, row: int) -> Floats:
    """One row's microseconds in every step."""
    groups, table = timing.groups.of_row(row), timing.table
    part = slice(*np.searchsorted(table.group, np.array((groups.start, groups.stop), np.int32)))
    time = table.time[part] * timing.groups.ranks[table.group[part]]
    return sum_by(table.step[part] + 1, time, len(timing.steps) + 1)[1:] / PS_PER_US


def first_starts(timing: Timing, stats: Stats) -> Floats:
    """When each row first ran in the chosen steps, in microseconds; meaningless for a row that did not."""
    cells, table = chosen_cells(timing, stats.steps, stats.whole), timing.table
    return min_by(timing.groups.row[table.group[cells]], table.start[cells], len(stats.count)) / PS_PER_US
