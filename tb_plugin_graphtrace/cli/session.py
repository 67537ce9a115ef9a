"""What the commands that show a report share: opening it, and saying what it rests on."""

from argparse import Namespace
from typing import NamedTuple

from ..answers.measures import telling_values
from ..answers.stats import warm_up_note
from ..answers.study import Study
from ..api import Report
from ..logdir.code import viewed_with
from ..logdir.logdir import Logdir
from ..logdir.opening import open_logdir, open_study
from ..logdir.reports import Query
from ..model.measures import Measure
from ..model.messages import GraphTraceError
from ..model.text import listed
from ..model.timing import Stats
from ..model.units import counted, duration_text, share_text
from ..views.time_spent import iteration_note, steps_text
from .output import indented, note, progress, say

_LISTED_NAMES = 6
_NOTABLE_SHARE = 0.01


class Opened(NamedTuple):
    report: Report
    study: Study
    stats: Stats
    logdir: Logdir

    def table_measures(self, costly_too: bool) -> list[Measure]:
        """Those that a table for people shows beside the time per step."""
        telling = telling_values(self.study, self.stats, costly_too)
        return [each for each in telling if each.column and each.name != "mean_us"]


def open_path(arguments: Namespace) -> Opened:
    logdir = open_logdir(arguments.path)
    query = Query(arguments.run, arguments.trace, arguments.host, arguments.graph, kind=arguments.kind)
    try:
        study = open_study(logdir, query, arguments.model, progress, arguments.batch_size)
    finally:
        progress("", 1)
    study = viewed_with(study, arguments.source_root, arguments.own_package)
    report = Report(study, arguments.steps)
    for problem in study.report.problems:
        note(f"warning: {problem}")
    for each in study.report.notes:
        note(f"note: {each.text} {each.remedy}".rstrip() + (f"\n{indented(each.paste)}" if each.paste else ""))
    if arguments.run is None:
        others = [name for name, run in logdir.runs.items() if name != report.run and run.profiles]
        _mention(others, "other run", "with a profile; choose one with --run")
    traces = logdir.traces(logdir.run(report.run))
    if arguments.trace is None:
        _mention(
            [trace.name for trace in traces if trace.name != report.trace], "other trace", "in this run; see --trace"
        )
    if arguments.host is None:
        hosts = [host for trace in traces if trace.name == report.trace for host, _ in trace.hosts]
        _mention(
            [host for host in hosts if host != report.host_name],
            "other host",
            "in this trace; see --host, or `graphtrace hosts`",
        )
    return Opened(report, study, study.stats(arguments.steps), logdir)


def open_timed(arguments: Namespace, or_values: bool = False) -> Opened:
    opened = open_path(arguments)
    if not opened.report.steps.used and not (or_values and opened.study.report.values):
        raise GraphTraceError(f"{arguments.path} has no trace with ops in it, and this command needs times.")
    return opened


def _mention(names: list[str], noun: str, rest: str) -> None:
    if names:
        note(f"note: {counted(len(names), noun)} {rest}: {listed(names, _LISTED_NAMES)}")


def say_summary(opened: Opened) -> None:
    report, timing = opened.report, opened.study.report.timing
    graphs = [shown.name for shown in opened.study.report.graphs]
    place = [f"Run {report.run}", f"trace {report.trace}" if report.trace else "no trace"]
    say(" · ".join([*place, *([f"graph {', '.join(graphs)}"] if graphs else [])]))
    if timing is not None and report.steps.median_us is not None:
        steps, totals = report.steps, report.device if timing.side == "device" else report.host
        batches = f" of {steps.batches} batches" if steps.batches > 1 else ""
        parts = [
            f"{duration_text(steps.iteration_us or 0)} per iteration",
            f"{duration_text(steps.median_us or 0)} per step{batches}",
            steps_text(steps),
            f"{share_text(totals.matched_us, totals.total_us)} of {timing.side} op time on the graph",
        ]
        if totals.guessed_us:
            parts.append(f"{share_text(totals.guessed_us, totals.total_us)} by a guess")
        say(" · ".join(parts))
        notes = [timing.steps.found_by, warm_up_note(timing.steps, opened.stats)]
        say(" ".join(filter(None, [*notes, iteration_note(opened.study, opened.stats)])))
        if steps.others:
            others = (f"{each.name} ({each.found:,} of {duration_text(each.median_us)})" for each in steps.others)
            say(f"Other kinds of step, for --kind: {', '.join(others)}.")
        if steps.outside_us > _NOTABLE_SHARE * totals.total_us:
            say(
                f"Ops outside these steps took {duration_text(steps.outside_us)}, summed over threads; see --steps all."
            )
        if len(report.devices) > 1:
            times = (
                f"{each.name} ({each.side}) {duration_text(each.total_us / steps.used)}" for each in report.devices
            )
            say(f"Per step: {' · '.join(times)}")
    say()
