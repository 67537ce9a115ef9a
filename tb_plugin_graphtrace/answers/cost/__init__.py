"""How much work each row does in a step, and at what rate."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...model.columns import Floats, Ints, distinct, group_rows, mask_of, sum_by
from ...model.cost import UNKNOWN_WORK, CostModel, Work
from ...model.lean import blocks
from ...model.rows import ShownGraph
from ...model.timing import Stats, Timing
from ...model.units import PS_PER_US
from ..neighbours import fused_members
from ..study import Study, remembered, stored, stored_per_choice
from ..tensors import cost_models
from .runs import traced_runs, untraced_runs
from .shapes import launching, traced_copies

US_PER_S = 1e6
# A profiler skips ops that take a few microseconds at most, and no core does more than this in that time.
_MOST_SKIPPED_FLOPS, _MOST_SKIPPED_BYTES = 200_000, 500_000


@dataclass(frozen=True)
class RowWork:
    """The FLOPs and bytes of each row, as columns; NaN where unknown. With no trace, a step is one call."""

    flops: Floats  # per step
    bytes: Floats
    # Over the runs that were timed, and on one device.
    flops_per_s: Floats
    bytes_per_s: Floats


@stored_per_choice
def row_work(study: Study, stats: Stats) -> RowWork:
    report, timing = study.report, study.report.timing
    per_run, runs = _work_of_ops(study), np.full(len(report.rows), np.nan)
    for shown in report.graphs:
        model = cost_models(study)[shown.graph]
        runs[shown.rows] = traced_runs(report, stats, shown) if timing else untraced_runs(shown.graph, model)
    if timing is None:
        unknown = np.full(len(runs), np.nan)
        return RowWork(per_run[0] * runs, per_run[1] * runs, unknown, unknown)

    # Too large to have been skipped, an op with no event was pruned or rewritten.
    runs[(stats.count == 0) & ((per_run[0] > _MOST_SKIPPED_FLOPS) | (per_run[1] > _MOST_SKIPPED_BYTES))] = np.nan
    in_steps = _work_in_steps(study, stats)
    in_all, while_timed = in_steps * runs, (per_run if stats.outside_us and stats.whole else in_steps) * stats.count
    for row, work in _work_of_kernels(study, stats).items():
        in_all[:, row] = while_timed[:, row] = work
    copied = _copied_bytes(timing, stats)
    in_all[1], while_timed[1] = (np.where(np.isnan(copied), each[1], copied) for each in (in_all, while_timed))
    seconds = _busy_us(timing, stats) / US_PER_S
    rates = np.divide(while_timed, np.where(seconds > 0, seconds, np.nan), out=while_timed)
    per_step = np.multiply(in_all, stats.own_share / max(len(stats.steps), 1), out=in_all)
    return RowWork(per_step[0], per_step[1], rates[0], rates[1])


def _copied_bytes(timing: Timing, stats: Stats) -> Floats:
    """Sums the bytes of each row that only copies between host and device in the chosen steps, each byte once."""
    groups, size = timing.groups, len(stats.count)
    templates = timing.trace.labels.template
    by_template = [each.moved_bytes if each.transfer and not each.begun_by else None for each in templates.values]
    if not any(by_template):
        return np.full(size, np.nan)
    ran = np.flatnonzero(groups.on_main_side & (stats.group_count > 0))
    each_run = np.array(by_template, np.float64)[templates.codes[groups.label[ran]]]
    total = sum_by(groups.row[ran], each_run * stats.group_count[ran], size)
    return np.where(total > 0, total, np.nan)


def group_flop_rates(study: Study, stats: Stats, groups: Sequence[Ints]) -> Floats:
    work = row_work(study, stats)
    return _group_rates(stats, work.flops, work.flops_per_s, groups)


def group_byte_rates(study: Study, stats: Stats, groups: Sequence[Ints]) -> Floats:
    work = row_work(study, stats)
    return _group_rates(stats, work.bytes, work.bytes_per_s, groups)


def _group_rates(stats: Stats, work: Floats, rates: Floats, groups: Sequence[Ints]) -> Floats:
    """The work of a group's timed ops, over the time of those whose work is known."""
    with np.errstate(divide="ignore", invalid="ignore"):
        seconds = np.where(rates > 0, work / rates, np.where(rates == 0, stats.mean_us / US_PER_S, 0))
    done = np.where(rates > 0, work, 0)
    return np.array([done[rows].sum() / time if (time := seconds[rows].sum()) else np.nan for rows in groups])


def _busy_us(timing: Timing, stats: Stats) -> Floats:
    """Sums each row's busy time in the chosen steps. An event may end once it has handed its work to other threads."""
    trace, kernels = timing.trace, timing.kernels
    time = stats.device_us if timing.side == "device" else stats.host_us
    if trace.finish is trace.end or timing.side == "device":
        return time
    later = (trace.finish - trace.end)[kernels.event] * (stats.whole | np.isin(kernels.step, stats.steps))
    return time + sum_by(timing.groups.row[kernels.group], later, len(time)) / PS_PER_US


def _work_in_steps(study: Study, stats: Stats) -> Floats:
    """FLOPs and bytes of one run of each row. Where shapes differ between calls, the mean in the chosen steps."""
    work = _work_of_ops(study).copy()
    for shown in study.report.graphs:
        if copies := traced_copies(study, stats, shown):
            works = [_work_in_graph(study, shown, model) for model, _ in copies]
            work[:, shown.rows] = np.average(works, axis=0, weights=[count for _, count in copies])
        for op, own in cost_models(study)[shown.graph].work_during(launching(study, stats)).items():
            work[:, shown.first_row + op] = np.array(own, np.float64)
    return work


@stored
def _work_of_ops(study: Study) -> Floats:
    """FLOPs and bytes of one run of each row, by its graph. A fused kernel's are all on the op that has its time."""
    work = np.full((2, len(study.report.rows)), np.nan)
    for shown in study.report.graphs:
        work[:, shown.rows] = _work_in_graph(study, shown, cost_models(study)[shown.graph])
    return work


def _work_in_graph(study: Study, shown: ShownGraph, model: CostModel) -> Floats:
    outcomes, first = study.report.outcomes, shown.first_row
    has_members = mask_of(outcomes.fused_into[outcomes.fused_into >= 0], len(outcomes.fused_into))[shown.rows]
    works = shown.graph.ops.role.among("") & ~shown.graph.holds_ops
    work = np.tile(np.where(works, np.nan, 0.0), (2, 1))
    ops = np.flatnonzero(outcomes.status.take(shown.rows).among("ran", "not_recorded", None) & works)
    single = ops[~has_members[ops]]
    for some in map(single.__getitem__, blocks(len(single))):
        examples, kind = group_rows(model.alike(some))
        work[:, some] = np.array([model.work(op) for op in some[examples].tolist()], np.float64)[kind].T
    for op in ops[has_members[ops]].tolist():
        members = [row - first for row in fused_members(study)[first + op] if shown.holds(row)]
        work[:, op] = np.array(model.work(op, members), np.float64)
    return work


@remembered
def _stated_work(study: Study) -> dict[int, Work]:
    """Gives, by label, the work of the kernels of which the trace knows more than a graph can, such as a compiler's."""
    trace, used = study.timing.trace, distinct(study.timing.groups.label)
    known = used[trace.labels.matching(trace.facts.may_know_work)[used]]
    labels = {index: trace.labels[index] for index in known.tolist()}
    ran: dict[int | None, set[str]] = defaultdict(set)
    for label in labels.values():
        ran[label.program].add(label.name)
    return {index: trace.facts.work(label, ran[label.program]) or UNKNOWN_WORK for index, label in labels.items()}


def _work_of_kernels(study: Study, stats: Stats) -> dict[int, Floats]:
    """Sums each row's FLOPs and bytes in the chosen steps. Of the kernels of one run, the slowest counts it."""
    stated, groups, labels = _stated_work(study), study.timing.groups, study.timing.trace.labels
    if not stated:
        return {}
    examples, kernel = group_rows(groups.row, groups.label, groups.processor.codes)
    counts, times = (
        sum_by(kernel, each * groups.on_main_side, len(examples)) for each in (stats.group_count, stats.group_us)
    )
    work_by_kernel: dict[int, Floats] = {}
    counted = set()
    for at in np.argsort(-times).tolist():
        row, index = groups.row.item(examples[at]), groups.label.item(examples[at])
        run = row, labels[index].program, labels[index].name, groups.processor[examples[at]]
        if index in stated and counts[at] and run not in counted:
            counted.add(run)
            work_by_kernel[row] = work_by_kernel.get(row, 0) + np.array(stated[index], np.float64) * counts[at]
    return work_by_kernel
