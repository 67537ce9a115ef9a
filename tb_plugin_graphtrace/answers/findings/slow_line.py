"""A line of the user's that holds up every step from within, as a simulator or a call to a server does."""

from ...frameworks import chores
from ...model.intervals import Intervals
from ...model.ops import Source
from ...model.units import picoseconds_text
from ..budget import being_called
from ..python_lines import PythonLine, python_lines
from ..uneven.differences import line_text
from .rule import PLUMBING_PS, WARMER, Between, Candidate, Context, Finding
from .spans import sampled_share, sampled_stacks, sampled_time
from .uneven import in_background, without_stalls

_LEAST_SHARE = 0.1


def slow_line(context: Context) -> Candidate | None:
    if (line := line_within_step(context)) is None:
        return None
    finding = Finding(
        "slow_line",
        f"The model stands still in {line_text(line)}. Make that faster, or do it less often or in the background.",
        f"By Python's samples, an iteration spends {context.of_iteration(line.time_ps)} there, in stretches of over "
        f"{picoseconds_text(PLUMBING_PS)} with no op.",
        [],
        fix=in_background(Source(line.file, line.line)),
    )
    gaps, count = _long_gaps(context)
    least, most = sampled_time(context, line.time_ps * count / gaps.length, gaps)
    best, worst = context.without_idling(most / count), context.without_idling(least / count)
    predicted = None if best is None or worst is None else Between(WARMER * best.best, worst.worst)
    return context.with_gain(finding, line.time_ps, predicted, "Without that")


def _long_gaps(context: Context) -> tuple[Intervals, int]:
    """Gives the long stretches with no op within the steps that are not slow, and how many steps those are."""
    gaps, count = without_stalls(context, "host")
    if context.study.timing.trace.graph is None:  # Where the events give the graph, a call is only the span of its ops.
        gaps -= being_called(context.study)
    return gaps - gaps.shorter_than(PLUMBING_PS), count


def line_within_step(context: Context) -> PythonLine | None:
    """The line with most of the long gaps in a step, if it calls no framework. Its time is per iteration."""
    study = context.study
    if study.report.samples is None:
        return None
    gaps, count = _long_gaps(context)
    line = next((each for each in python_lines(study, gaps) if each.thread is None), None)
    if line is None:
        return None
    place = Source(line.file, line.line)
    time = sum(
        time
        for stack, time in sampled_stacks(context, gaps)
        if study.report.code.users_line(stack) == place and not chores.is_in_framework(stack)
    )
    time = min(time, line.time_ps) / count
    return line._replace(time_ps=time) if sampled_share(context, time)[0] >= _LEAST_SHARE else None
