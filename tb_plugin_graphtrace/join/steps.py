"""Finds the steps of one kind in a trace, and the step that launched each kernel."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..frameworks.base import framework_named
from ..model.columns import Ints, Mask, flags, ints, max_by, min_by
from ..model.lean import Column, Computed, gathered, looked_up, narrowest
from ..model.messages import choose
from ..model.ops import Trait, having
from ..model.timing import OUTSIDE, OtherSteps, StepSpans
from ..model.trace import Kind, Trace
from ..model.units import microseconds
from .batches import batches_per_step
from .calls import Calls
from .launches import launched_before_trace
from .nesting import within
from .step_kinds import StepKind, find_step_kinds
from .top_calls import find_top_calls

_WARM_UP_FACTOR = 2
_EPOCH_END = "an epoch's end"


class _Work(NamedTuple):
    """Columns with one entry per kernel."""

    event: Ints
    launched: Column
    root: Ints  # the call that launched it, or -1
    in_step: Mask  # unlike the input pipeline's, which run beside the steps
    on_main_side: Mask
    copies: Mask
    earlier: Mask  # launched before the trace began


def find_steps(
    trace: Trace, parent: Ints, kernels: Ints, time: Column, calls: Calls, wanted: str | None
) -> tuple[StepSpans, Ints, Ints]:
    """Gives the steps, each kernel's step, and the kernels that are in a step of another kind."""
    in_step = ~gathered(flags(site.function.kind == "data" for site in calls.sites), calls.site)
    in_step &= ~gathered(trace.of_kind(Kind.ITERATOR), kernels)
    on_device = gathered(trace.on_device, kernels)
    copies = gathered(trace.labels.matching(lambda label: label.transfer), looked_up(trace.label, kernels))
    work = _Work(
        kernels,
        calls.launched,
        calls.root,
        in_step,
        on_device & in_step if on_device.any() else in_step,
        copies,
        launched_before_trace(trace, kernels),
    )
    top = find_top_calls(
        trace, parent, kernels, Computed(len(kernels), lambda at: time[at] * work.on_main_side[at]), calls
    )
    kinds = find_step_kinds(trace, parent, top) or [_whole_trace(trace, work)]
    names = [kind.name for kind in kinds]
    kind = kinds[0 if wanted is None else names.index(choose(wanted, names, "kind of step"))]
    others = sorted((each for each in kinds if each is not kind), key=lambda each: -len(each.start))

    step, start, end = _spans(trace, kind, work)
    pause_after = _pauses(trace, kind, others)
    if kind.consecutive:
        _adopt_input_work(step, work, kind, pause_after)
    compiles = gathered(trace.labels.matching(lambda label: label.traced or label.kind == Kind.COMPILE), trace.label)
    traced = np.isin(np.arange(len(start)), within(kind.start, kind.end, trace.start[compiles]))
    in_other_kind, summaries = np.zeros(len(step), np.bool_), []
    for other in others:
        other_step, other_start, other_end = _spans(trace, other, work)
        in_other_kind |= other_step != OUTSIDE
        summaries.append(OtherSteps(other.name, len(other_start), microseconds(np.median(other_end - other_start))))
    steps = StepSpans(
        kind=kind.name,
        trains=kind.trains,
        start=start,
        end=end,
        opened=kind.start,
        closed=kind.end,
        track=kind.track,
        numbers=kind.numbers,
        traced=traced,
        pause_after=pause_after,
        consecutive=kind.consecutive,
        batches=batches_per_step(trace, kind, top),
        warm_up=_warm_up(end - start, traced),
        found_by=trace.steps_found_by or kind.found_by,
        others=summaries,
    )
    in_other_kinds = np.flatnonzero(in_other_kind)
    return steps, step, in_other_kinds[step[in_other_kinds] == OUTSIDE]


def _whole_trace(trace: Trace, work: _Work) -> StepKind:
    if not work.event.size:
        return StepKind("step", ints([]), ints([]), ints([]), [], "The trace holds no op, and so no step.")
    first = work.launched[:].argmin()
    found_by = "No step markers and no repeated call were found, so the whole trace is one step."
    start, end = ints([work.launched[first]]), ints([trace.finish[work.event].max()])
    return StepKind("step", start, end, ints([trace.track[work.event[first]]]), ["0"], found_by)


def _spans(trace: Trace, kind: StepKind, work: _Work) -> tuple[Ints, Ints, Ints]:
    """Gives each kernel's step, and when each step began and ended."""
    dtype = narrowest(len(kind.start))
    if kind.on_device:  # The markers are one core's, and the others lag a little.
        step = within(kind.start, np.append(kind.start[1:], kind.end[-1:]), looked_up(trace.start, work.event), dtype)
    elif kind.overlap:
        step = _by_thread(trace, kind, work)
    else:
        step = within(kind.start, kind.end, work.launched, dtype)
    step[work.earlier] = OUTSIDE
    count = len(kind.start)

    def step_of(is_chosen: Callable[[slice], Mask]) -> Computed:
        """The other kernels go to a spare last entry."""
        return Computed(len(step), lambda at: np.where(is_chosen(at), step[at], OUTSIDE))

    in_step = step_of(lambda at: work.in_step[at])
    end = np.maximum(kind.end, max_by(in_step, looked_up(trace.finish, work.event), count + 1)[:-1])
    if kind.overlap:
        return step, kind.start, end
    # A batch may be copied to the device long before its step's turn.
    computing = step_of(lambda at: work.on_main_side[at] & ~work.copies[at])
    first_work = min_by(computing, looked_up(trace.start, work.event), count + 1)[:-1]
    # A step that was queued behind the one before it begins when that one ends.
    busy_until = np.append(trace.end[work.event[work.earlier]].max(initial=0), end[:-1])
    start = np.maximum(kind.start, np.minimum(np.minimum(first_work, busy_until), end))
    return step, start, end


def _by_thread(trace: Trace, kind: StepKind, work: _Work) -> Ints:
    """Gives each kernel the step of the thread that launched it. If that has none, any that was open will do."""
    launched, track = work.launched[:], trace.track[np.where(work.root >= 0, work.root, work.event)]
    step, threads = np.full(len(track), OUTSIDE, np.int32), np.unique(kind.track)
    is_stray = ~np.isin(track, threads)
    for thread in threads.tolist():
        own = np.flatnonzero(kind.track == thread)
        kernels = np.flatnonzero((track == thread) | (is_stray & (step == OUTSIDE)))
        step[kernels] = np.append(own, OUTSIDE)[within(kind.start[own], kind.end[own], launched[kernels])]
    return step


def _adopt_input_work(step: Ints, work: _Work, kind: StepKind, pause_after: list[str | None]) -> None:
    """A loop may fetch its batch between two steps. The pipeline's work there is for the second."""
    between = np.flatnonzero((step == OUTSIDE) & ~work.in_step)
    gap = within(kind.end[:-1], kind.start[1:], work.launched[between])
    adopted = (gap >= 0) & flags(cause is None for cause in (*pause_after, None))[gap]
    step[between[adopted]] = gap[adopted] + 1


def _warm_up(wall: Ints, traced: Mask) -> int:
    for step in range(len(wall)):
        later = wall[step + 1 :]
        if not traced[step] and not (later.size and wall[step] > _WARM_UP_FACTOR * np.median(later)):
            return step
    return len(wall)


def _pauses(trace: Trace, kind: StepKind, others: Sequence[StepKind]) -> list[str | None]:
    """What came between each step and the next, unless it does so in most iterations and is thus part of them."""
    gaps = max(len(kind.start) - 1, 0)

    def holding(times: Ints) -> Mask:
        return np.isin(np.arange(gaps), within(kind.end[:-1], kind.start[1:], times))

    causes = [(f"{other.name} steps", holding(other.start)) for other in others]
    # A prompt's tokens are no part of it, though they follow each one.
    always = [f"{other.name} steps" for other in others if not kind.trains and len(other.start) >= 2 * len(kind.start)]
    templates = trace.labels.template
    traits = ints(framework_named(each.framework).traits(each.type) for each in templates.values)[templates.codes]
    if (restarts := having(traits, Trait.RESTARTS_INPUT)).any():
        causes.append((_EPOCH_END, holding(trace.start[gathered(restarts, trace.label)])))
    if all(number.isdecimal() for number in kind.numbers):
        causes.append((_EPOCH_END, flags(int(kind.numbers[at + 1]) < int(kind.numbers[at]) for at in range(gaps))))
    marked = ints(trace.pauses)
    if (marks := trace.labels.matching(lambda label: label.marks_pause)).any():
        marked = trace.start[gathered(marks, trace.label)]
    causes.append(("validation or an epoch's end", holding(marked)))
    pauses: list[str | None] = [None] * len(kind.start)
    for cause, in_gap in causes:
        if 2 * in_gap.sum() <= gaps or cause in always:
            for gap in np.flatnonzero(in_gap).tolist():
                pauses[gap] = pauses[gap] or cause
    return pauses
