"""The Python API. A `Report` has a method for each of the questions that is about one report."""

import dataclasses
import functools
import inspect as introspection
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeVar, overload

from .logdir.storage.remote import anywhere
from .model.messages import GraphTraceError
from .model.timing import Totals
from .questions import QUESTIONS, question_named
from .questions.ops import report_fields
from .questions.shared.steps import Device, Steps
from .questions.shared.summary import note_text
from .questions.subject import Choice, Subject
from .render.page import Page, Remark
from .render.results import Result, Stream

if TYPE_CHECKING:
    import pandas

    from .questions import (
        budget,
        critical_path,
        efficiency,
        explain,
        findings,
        hosts,
        layers,
        lines,
        memory,
        values,
        what_if,
    )
    from .questions.diff import Diff, Grouping
    from .questions.doctor import Checkup
    from .questions.events import Event
    from .questions.inspect import Inspection, TagValues
    from .questions.ops.rows import Op
    from .questions.ops.totals import OpTotal
    from .render.notebook import View
    from .render.results import Table

__all__ = ["GraphTraceError", "Report", "diff", "doctor", "inspect", "load"]

_Options = ParamSpec("_Options")
_Answer = TypeVar("_Answer")


def _method(
    answer: Callable[Concatenate[Subject, _Options], _Answer],
) -> Callable[Concatenate["Report", _Options], _Answer]:
    @functools.wraps(answer)
    def method(self: "Report", /, *arguments: _Options.args, **keywords: _Options.kwargs) -> _Answer:
        return answer(self._subject, *arguments, **keywords)

    signature = introspection.signature(answer)
    subject, *options = signature.parameters.values()
    own = subject.replace(name="self", annotation=subject.empty)
    vars(method)["__signature__"] = signature.replace(parameters=[own, *options])
    return method


class _Asked:
    """A method of `Report` that imports its question when it is first looked up."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, report: "Report | None", owner: type) -> Any:
        setattr(Report, self._name, _method(question_named(self._name).answer))
        return getattr(owner if report is None else report, self._name)


class Report(Result):
    """A trace joined to its graphs, over a choice of steps. `load` makes one."""

    run: str
    trace: str | None
    host_name: str | None
    steps: Steps
    host: Totals
    device: Totals
    devices: list[Device]
    notes: list[str]
    problems: list[str]

    if TYPE_CHECKING:  # Editors and type checkers cannot follow the loop below this class.
        budget = _method(budget.budget)
        critical_path = _method(critical_path.critical_path)
        efficiency = _method(efficiency.efficiency)
        explain = _method(explain.explain)
        findings = _method(findings.findings)
        hosts = _method(hosts.hosts)
        layers = _method(layers.layers)
        lines = _method(lines.lines)
        memory = _method(memory.memory)
        values = _method(values.values)
        what_if = _method(what_if.what_if)

        @overload
        def ops(self, filter: str | None = None, *, gains: bool = False) -> "Table[Op]": ...
        @overload
        def ops(self, filter: str | None = None, *, by: Literal["kernel", "type"]) -> "Table[OpTotal]": ...
        def ops(self, filter: str | None = None, *, gains: bool = False, by: str | None = None) -> "Table[Any]": ...

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        vars(self).update(report_fields(subject))

    def _page(self) -> Page:
        from .questions.overview import overview

        return overview(self._subject)

    def _remarks(self) -> Iterator[Remark]:
        return (Remark("note", note_text(note)) for note in self._subject.study.report.notes)

    def with_steps(self, steps: str | int) -> "Report":
        """Gives the same join over other steps, without reading anything again."""
        return Report(self._subject.with_steps(str(steps)))

    def events(self) -> "Stream[Event]":
        """An iterator over the events of the chosen steps, in order of start."""
        from .questions.events import events

        return events(self._subject)

    def to_dataframe(self, *, gains: bool = False) -> "pandas.DataFrame":
        """The op table: a column for each field and measure of `Op`, and its dtype, shape and source."""
        return self.ops(gains=gains).to_dataframe()

    def show(self, *, height: int = 720, with_values: bool = False) -> "View | None":
        """Puts the interactive view into a notebook's cell. It is the page of `export`, so it needs no server."""
        from .export.html import export_html
        from .render.notebook import shown_in_cell

        if not isinstance(height, int) or height < 1:
            raise GraphTraceError(f"A height is a number of pixels, such as 720, not {height!r}.")
        subject = self._subject
        return shown_in_cell(
            export_html(subject.logdir, subject.study, subject.choice.steps, raw_values=with_values), height
        )

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        to: Literal["html", "perfetto", "tfevents"] = "html",
        with_values: bool = False,
    ) -> Path:
        """Writes an offline page, a Perfetto trace, or a folder for the Graphs tab. Gives the file that it wrote."""
        from .export.exporting import exported, target_of
        from .export.writing import refuse_inputs, write_whole

        def on_choice(graph: str) -> None:
            # Up through `exported` and this method, to the caller's line.
            warnings.warn(f"This is the graph {graph}; load(graph=…) chooses another.", stacklevel=5)

        subject, target = self._subject, target_of(to, os.fspath(path))
        refuse_inputs(target, subject.logdir)
        write_whole(target, exported(to, subject.logdir, subject.study, subject.choice.steps, with_values, on_choice))
        return target


for _name in QUESTIONS.keys() - __all__:
    setattr(Report, _name, _Asked(_name))


def load(
    path: str | os.PathLike[str],
    *,
    run: str | None = None,
    trace: str | None = None,
    host: str | None = None,
    graph: str | None = None,
    model: str | os.PathLike[str] | None = None,
    steps: str | int = "steady",
    kind: str | None = None,
    source_root: str | os.PathLike[str] | None = None,
    own_packages: Sequence[str] | None = None,
    batch_size: int | None = None,
) -> Report:
    """Opens a logdir, a run or one file. Raises GraphTraceError if nothing in it can be read."""
    paired, root = (None if each is None else os.fspath(each) for each in (model, source_root))
    packages = [own_packages] if isinstance(own_packages, str) else own_packages
    subject = Subject(
        Choice(os.fspath(path), run, trace, host, graph, paired, str(steps), kind, root, packages, batch_size)
    )
    report = Report(subject)
    # `hosts` opens the path again, and the program may have changed its folder by then.
    subject.choice = dataclasses.replace(subject.choice, path=anywhere(subject.choice.path))
    return report


def diff(
    before: Report, after: Report, *, by: "Grouping" = "op", depth: int | None = None, filter: str | None = None
) -> "Diff":
    """Says what changed, the largest real change first. `by` adds the same by "layer", "line", "type" or "scope"."""
    from .questions.diff import diff

    return diff(before._subject, after._subject, by=by, depth=depth, filter=filter)


@overload
def inspect(path: str | os.PathLike[str], *, run: str | None = None, tag: None = None) -> "Inspection": ...
@overload
def inspect(path: str | os.PathLike[str], *, run: str | None = None, tag: str) -> "TagValues": ...
def inspect(
    path: str | os.PathLike[str], *, run: str | None = None, tag: str | None = None
) -> "Inspection | TagValues":
    """Lists what the files hold, and what was paired with what. With `tag`, it gives that tag's values by step."""
    from .questions.inspect import inspect

    return inspect(Subject(Choice(os.fspath(path), run)), tag)


def doctor(path: str | os.PathLike[str], *, run: str | None = None, fix: bool = False) -> "Checkup":
    """Says why something will not show, and the remedy. `fix` adds the empty event file for older Profile plugins."""
    from .questions.doctor import doctor

    return doctor(Subject(Choice(os.fspath(path), run)), fix)
