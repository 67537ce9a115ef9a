"""What the commands that show a report share: opening it, and saying what it rests on."""

from argparse import Namespace
from typing import NamedTuple

from ..answers.measures import telling_values
from ..answers.stats import warm_up_note
from ..answers.study import Study
from ..api import Report
from ..logdir.logdir import Logdir
from ..logdir.opening import open_logdir, open_study
from ..logdir.reports import Query
from ..model.measures import Measure
from ..model.text import listed
from ..model.timing import Stats
from ..model.units import counted, duration_text, share_text
from .output import indented, note, progress, say

_LISTED_NAMES = 6


class Opened(NamedTuple):
    report: Report
    study: Study
    stats: Stats
    logdir: Logdir

    def table_measures(self) -> list[Measure]:
        """Those that a table for people shows beside the time per step."""
        return [each for each in telling_values(self.study, self.stats) if each.column and each.name != "mean_us"]


def open_path(arguments: Namespace) -> Opened:
    logdir = open_logdir(arguments.path)
    query = Query(arguments.run, arguments.trace, arguments.host, arguments.graph)
    try:
        study = open_study(logdir, query, arguments.model, progress)
    finally:
        progress("", 1)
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
        _mention(hosts[1:], "other host", "in this trace; see --host")
    return Opened(report, study, study.stats(arguments.steps), logdir)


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
        parts = [
            f"{duration_text(steps.median_us or 0)} per step (median wall time)",
            f"{steps.used} of {counted(steps.found, 'step')}",
            f"{share_text(totals.matched_us, totals.total_us)} of {timing.side} op time on the graph",
        ]
        if totals.guessed_us:
            parts.append(f"{share_text(totals.guessed_us, totals.total_us)} by a guess")
        if steps.outside_us:
            parts.append(f"{duration_text(steps.outside_us)} outside every step")
        say(" · ".join(parts))
        say(" ".join(filter(None, [timing.steps.found_by, warm_up_note(timing.steps, opened.stats)])))
        if len(report.devices) > 1:
            times = (
                f"{each.name} ({each.side}) {duration_text(each.total_us / steps.used)}" for each in report.devices
            )
            say(f"Per step: {' · '.join(times)}")
    say()
