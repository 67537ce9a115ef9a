"""The answer with which `graphtrace run` ends. The logdir is on standard input, and its short name an argument."""

import os
import shlex
import sys
from collections.abc import Iterator

from ..model.messages import GraphTraceError
from ..model.text import clipped
from ..model.units import counted, duration_text
from ..questions.budget import budget_of
from ..questions.findings import findings
from ..questions.hosts import hosts
from ..questions.shared.steps import steps_of, steps_text, uneven_text
from ..questions.subject import Choice, Subject
from ..render.page import printable
from .streams import guarded_streams

_SLOW_LINE_SHARE = 0.2  # of the iteration
_SHOWN_CHARACTERS = 70


def main() -> None:
    logdir, place = os.fsdecode(sys.stdin.buffer.read()), sys.argv[-1]
    with guarded_streams():
        try:
            lines = list(answer(Subject(Choice(logdir)), shlex.quote(place)))
        except GraphTraceError as error:
            lines = [f"graphtrace: {error}"]
        except KeyboardInterrupt:
            return
        print(printable("\n".join(["", *lines])), flush=True)


def answer(subject: Subject, place: str) -> Iterator[str]:
    subject.require_times()
    study, stats = subject.study, subject.stats
    steps, budget, advice = steps_of(study, stats), budget_of(study, stats), list(findings(subject))
    batches = f" of {steps.batches} batches" if steps.batches > 1 else ""
    unprofiled = f"{duration_text(time)} with no profiler" if (time := steps.unprofiled_iteration_us) else None
    iteration = f"{duration_text(budget.iteration_us)} per iteration{batches}"
    yield " · ".join(filter(None, [iteration, unprofiled, uneven_text(study, stats), steps_text(steps)]))
    yield budget.verdict
    names_its_line = bool(advice) and advice[0].kind == "slow_line"
    for line in [] if names_its_line else budget.python[:1]:
        if line.mean_us >= _SLOW_LINE_SHARE * budget.iteration_us:
            text = f": {clipped(line.text.splitlines()[0], _SHOWN_CHARACTERS)}" if line.text else "."
            yield f"About {duration_text(line.mean_us)} is in {os.path.basename(line.file)}:{line.line}{text}"
    ranks = len(subject.hosts()) if study.report.host else 1
    if ranks > 1 and (job := hosts(subject)).straggler:
        yield job.summary
    yield ""
    yield str(advice[0]) if advice else "Nothing stands out to change."
    yield ""
    commands = {f"tensorboard --logdir {place}": "all of it, in the GraphTrace tab"}
    if len(advice) > 1:
        commands[f"graphtrace findings {place}"] = counted(len(advice) - 1, "more finding")
    if ranks > 1:
        commands[f"graphtrace hosts {place}"] = f"all {ranks} ranks; the above is {study.report.host}"
    commands[f"graphtrace layers {place}"] = "each layer's time; also ops, lines and budget"
    width = max(map(len, commands))
    yield from (f"  {command:{width}}   {meaning}" for command, meaning in commands.items())
