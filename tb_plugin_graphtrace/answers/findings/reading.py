"""The evidence that Python waits for each step's result, where a call returns before its work ends."""

from collections import Counter
from collections.abc import Callable

from ...model.code import Stack
from ...model.ops import Frame, Source
from ...model.units import picoseconds_text
from .rule import PLUMBING_PS, AtBest, Between, Candidate, Context, Finding, Fix
from .spans import computing, sampled_stacks

SYMPTOMS = ("between_steps", "host_overhead", "idle_device")
_BACK_TO_BACK = 0.75
_LEAST_SHARE = 0.1
ARRIVES_LATER = "Values arrive later, so no decision of the same step can rest on them."


def reading_results(context: Context, reads: Callable[[Frame], bool], code: str) -> Candidate | None:
    """Finds reads of results. `reads` tells the framework's frames that turn one into a Python value."""
    if context.study.report.samples is None:
        return None
    running, lines = computing(context) & context.window, Counter[Source]()
    for stack, time in sampled_stacks(context, running):
        if line := _reading_line(context, stack, reads):
            lines[line] += int(time)
    if not lines:
        return None
    (line, _), waited = lines.most_common(1)[0], context.per_iteration(lines.total())
    idle = context.budget.parts["between_steps"] + context.budget.around_calls
    meanwhile = [_reading_line(context, stack, reads) for stack, _ in sampled_stacks(context, context.window - running)]
    if meanwhile and all(meanwhile):  # Waking up and copying the result prepares nothing.
        return None
    if (hidden := min(waited, idle)) < max(PLUMBING_PS, _LEAST_SHARE * context.iteration):
        return None
    finding = Finding(
        "sync",
        f"Python waits for each step's result at {line.short_text}, and only then prepares the next. Read it later.",
        f"It waits {picoseconds_text(waited)}, and then nothing computes for {context.of_iteration(idle)}.",
        [],
        fix=Fix(code, line, ARRIVES_LATER),
    )
    predicted = context.without_idling(hidden)
    return context.with_gain(finding, hidden, predicted and _queued(context, predicted), "With no such read")


def _queued(context: Context, predicted: Between) -> Between | AtBest:
    """On a CPU, steps that follow one another at once keep the cores and their caches busy, and may overlap."""
    return AtBest(predicted.best) if context.on_device else Between(_BACK_TO_BACK * predicted.best, predicted.worst)


def _reading_line(context: Context, stack: Stack, reads: Callable[[Frame], bool]) -> Source | None:
    is_users = context.study.report.code.is_users
    mine = max((at for at, frame in enumerate(stack) if is_users(frame.file)), default=None)
    if mine is None or not any(map(reads, stack[mine + 1 :])):
        return None
    return Source(stack[mine].file, stack[mine].line)
