"""Stretches of the trace, rows and lines that several rules look at."""

import math
import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from ...join.nesting import nearest
from ...model.code import Stack
from ...model.columns import Floats, Ints, Mask, ints, lookup, mask_of
from ...model.intervals import Intervals, union
from ...model.ops import Source
from ...model.samples import STEP_THREAD
from ...model.trace import Kind, Label
from ..budget import blocks_near, in_batches
from ..cost.efficiency import computing_times
from ..lines import own_line
from ..pieces import model_kernels
from ..python_lines import stack_times
from .rule import Context

_MOST_SKEW = 1.5  # of a mean over its median
_STANDARD_ERRORS = 1.5


def spans_of(context: Context, events: Ints) -> Intervals:
    trace = context.study.timing.trace
    return union(trace.start[events], trace.finish[events])


def events_named(context: Context, name: re.Pattern[str]) -> Ints:
    """Finds the events of a name that only mark a stretch of the host's work."""
    trace = context.study.timing.trace
    marks = np.flatnonzero(trace.labels.of_kind(Kind.OTHER)).tolist()
    named = mask_of([label for label in marks if name.fullmatch(trace.labels.text[label])], len(trace.labels))
    return np.flatnonzero(named[trace.label])


def lie_within(context: Context, events: Ints, outer: Ints) -> Mask:
    parent = context.study.timing.parent
    return nearest(parent, mask_of(outer, len(parent)), events) >= 0


def in_window(context: Context, events: Ints) -> Ints:
    start = context.study.timing.trace.start[events]
    return events[context.window.length_within(start, start + 1) > 0]


def own_calls(context: Context, *kinds: Kind) -> Ints:
    """The events of these kinds on the steps' thread, apart from those that make its input."""
    timing, trace = context.study.timing, context.study.timing.trace
    events = np.flatnonzero(trace.of_kind(*kinds))
    events = in_window(context, events[mask_of(timing.steps.track, len(trace.tracks))[trace.track[events]]])
    return events[nearest(timing.parent, trace.of_kind(Kind.ITERATOR, Kind.INPUT_WAIT), events) < 0]


def computing(context: Context, rows: Mask | None = None) -> Intervals:
    """Finds when a kernel of the model, or of some of its rows, ran. An eager op's dispatch does not count."""
    counts = _counts_as_computing(context)
    counts = counts if rows is None else counts & rows[context.study.timing.groups.row]
    return _computing(context, counts, [slice(None)])


def time_without_computing(context: Context, spans: Intervals) -> float:
    """Gives the time per iteration in some spans in which no kernel ran. Not all kernels' spans are held at once."""
    spans, counts, time = spans & context.window, _counts_as_computing(context), 0
    for batch in in_batches(context.study.timing, len(spans.start)):
        own = Intervals(spans.start[batch], spans.end[batch])
        time += (own - _computing(context, counts, blocks_near(context.study, own))).length
    return context.per_iteration(time)


def _counts_as_computing(context: Context) -> Mask:
    """Marks the groups of kernels that count as computing."""
    timing = context.study.timing
    return timing.groups.on_main_side & ~timing.trace.labels.of_kind(Kind.EAGER_OP)[timing.groups.label]


def _computing(context: Context, counts: Mask, blocks: list[slice]) -> Intervals:
    kernels, is_model = context.study.timing.kernels, model_kernels(context.study)
    events = (kernels.event[block][counts[kernels.group[block]] & is_model[block]] for block in blocks)
    return spans_of(context, np.concatenate([ints([]), *events]))


def usual_computing_times(context: Context) -> Floats:
    """Gives each row its time in computing, less what a few slow steps add. In a cycle, steps differ by design."""
    times = computing_times(context.study, context.stats)
    if context.budget.iterations.cycle is not None:
        return times
    median = context.stats.median_us
    return np.where(times > _MOST_SKEW * median, median, times)


def rows_with_kernels(context: Context, test: Callable[[Label], object]) -> Mask:
    """Marks the rows with a kernel whose label passes `test`, which may look at neither its text nor its name."""
    groups, labels = context.study.timing.groups, context.study.timing.trace.labels
    return mask_of(
        groups.row[labels.matching(test)[groups.label] & groups.on_main_side], len(context.study.report.rows)
    )


def rows_around(context: Context, events: Ints) -> Ints:
    """Gives each event the row of the op that it lies in, or -1."""
    timing, kernels = context.study.timing, context.study.timing.kernels
    around = nearest(timing.parent, mask_of(kernels.event, len(timing.parent)), events)
    return lookup(kernels.event, timing.groups.row[kernels.group], around)


def line_of(context: Context, rows: Ints, weights: Floats | Ints) -> Source | None:
    """The user's line that weighs most among some rows."""
    lines = Counter[Source]()
    for row, weight in zip(rows.tolist(), weights.tolist(), strict=True):
        if line := own_line(context.study, row):
            lines[line] += weight
    return lines.most_common(1)[0][0] if lines else None


def sampled_stacks(context: Context, spans: Intervals) -> list[tuple[Stack, float]]:
    """The stacks that the steps' thread was seen on during some spans, each with its part of their time."""
    samples = context.study.report.samples
    stacks = zip(samples.stacks if samples else (), stack_times(context.study, spans).tolist(), strict=True)
    return [(stack, time) for stack, time in stacks if stack and time > 0]


def sampled_share(context: Context, time: float) -> tuple[float, float]:
    """The least and the most of an iteration that something takes, if the samples give it this time."""
    samples = context.study.report.samples
    count = 0 if samples is None else np.count_nonzero(samples.thread == STEP_THREAD)
    return _wilson_interval(time / context.iteration, int(count))


def sampled_time(context: Context, share: float, spans: Intervals) -> tuple[float, float]:
    """The least and the most of some spans' time that something takes, if their samples give it this share."""
    samples, count = context.study.report.samples, 0
    if samples is not None:
        is_within = spans.length_within(samples.start, np.maximum(samples.end, samples.start + 1)) > 0
        count = int(np.count_nonzero(is_within & (samples.thread == STEP_THREAD)))
    least, most = _wilson_interval(share, count)
    return least * spans.length, most * spans.length


def _wilson_interval(share: float, count: int) -> tuple[float, float]:
    if not count:
        return 0.0, 1.0
    share, prior = min(share, 1), _STANDARD_ERRORS**2 / count
    margin = math.sqrt(prior * share * (1 - share) + prior**2 / 4)
    return (share + prior / 2 - margin) / (1 + prior), (share + prior / 2 + margin) / (1 + prior)
