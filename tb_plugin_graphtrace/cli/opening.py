"""Opens the logs that a command names, and says afterwards what they lack and what else they hold."""

import contextlib
from argparse import Namespace
from collections.abc import Iterator

from ..model.progress import hearing_stages
from ..model.text import listed
from ..model.units import counted
from ..questions.shared.summary import note_text
from ..questions.subject import Choice, Subject
from ..render.page import Remark
from ..render.results import field_names
from .output import in_one_note, print_remarks, progress

_LISTED_NAMES = 6


@contextlib.contextmanager
def opened(arguments: Namespace) -> Iterator[tuple[Subject, list[Remark]]]:
    """Gives a list for the command's own remarks. All are printed at the end, or before the error that they explain."""
    chosen = {name: getattr(arguments, name) for name in field_names(Choice) if name in arguments}
    subject = Subject(Choice(**chosen))
    remarks: list[Remark] = []
    is_brief = False
    try:
        with hearing_stages(progress):
            yield subject, remarks
        is_brief = getattr(arguments, "format", "") == "table" and not arguments.notes
    finally:
        progress("")
        # What may make the answer wrong comes first, and what else could be opened or recorded last.
        shown = [each for each in (subject, *subject.others) if each.is_open]
        caveats, offers = ([each for one in shown for each in about(one)] for about in (_caveats, _offers))
        ordered = sorted(dict.fromkeys([*caveats, *remarks, *offers]), key=lambda each: each.level != "warning")
        print_remarks(in_one_note(ordered) if is_brief else ordered)


def _caveats(subject: Subject) -> Iterator[Remark]:
    report = subject.study.report
    yield from (Remark("warning", str(problem)) for problem in report.problems)
    yield from (Remark("note", note_text(note)) for note in report.notes if note.blocks or not note.paste)


def _offers(subject: Subject) -> Iterator[Remark]:
    yield from _other_choices(subject)
    if to_record := [note for note in subject.study.report.notes if note.paste and not note.blocks]:
        more = f", and {counted(len(to_record) - 1, 'more thing')}" if len(to_record) > 1 else ""
        yield Remark("note", f"{to_record[0].text} `graphtrace doctor` says how to record that{more}.")


def _other_choices(subject: Subject) -> Iterator[Remark]:
    report, logdir, choice = subject.study.report, subject.logdir, subject.choice
    traces = logdir.contents(logdir.run(report.run)).traces
    runs = [name for name, run in logdir.runs.items() if run.profiles]
    for chosen, shown, names, noun, advice in (
        (choice.run, report.run, runs, "other run", "with a profile; choose one with --run"),
        (choice.trace, report.trace, [trace.name for trace in traces], "other trace", "in this run; see --trace"),
        (choice.host, report.host, subject.hosts(), "other host", "in this trace; see --host, or `graphtrace hosts`"),
    ):
        if chosen is None and (others := [name for name in names if name != shown]):
            yield Remark("note", f"{counted(len(others), noun)} {advice}: {listed(others, _LISTED_NAMES)}.")
