"""What do the files hold, and what was paired with what?"""

from dataclasses import dataclass

import numpy as np

from ...logdir.choices import nothing_to_show
from ...model.messages import Problem
from ...model.units import bytes_text, counted
from ...readers import keras
from ...render.data import Records, record
from ...render.page import Listing, Page, fields, grid_of_rows
from ...render.results import Tabular, field_names
from ..declaration import Option, Question
from ..subject import Subject
from .inventory import Inventory, ListedTag, TagValue, inventory, tag_values


@dataclass(frozen=True, repr=False)
class Inspection(Tabular):
    runs: list[Inventory]
    problems: list[Problem]

    def tags(self) -> list[dict[str, object]]:
        """The contents of all runs, as records."""
        return [record(item) | {"run": run.name} for run in self.runs for item in run.contents]

    def _records(self) -> Records:
        return Records(["run", *field_names(ListedTag)], self.tags())

    def _page(self) -> Page:
        for run in self.runs:
            yield from _described(run)


def _described(run: Inventory) -> Page:
    graphs = [(each.name, str(each.ops), each.origin) for each in run.graphs if not each.helper]
    if helpers := [each for each in run.graphs if each.helper]:
        graphs.append((f"({counted(len(helpers), 'small helper graph')})", str(sum(each.ops for each in helpers)), ""))
    contents = [
        (each.kind, each.tag, str(each.count), f"{each.first_step} to {each.last_step}", bytes_text(each.bytes))
        for each in run.contents
    ]
    tables = (
        grid_of_rows(("file", "kind", "size"), [(each.path, each.kind, bytes_text(each.bytes)) for each in run.files]),
        grid_of_rows(("kind", "tag", "count", "steps", "size"), contents),
        grid_of_rows(("graph", "ops", "logged as"), graphs),
    )
    yield f"Run {run.name}"
    yield from (table for table in tables if any(table.columns))
    for trace in run.traces:
        yield f"Trace {trace.name} ({trace.kind}): {', '.join(trace.files)}"
        yield from (f"  paired with {pair.graph}: {pair.why}" for pair in trace.paired)
        if not trace.paired:
            yield "  paired with no op graph" if trace.readable else "  unreadable"
        yield ""


@dataclass(frozen=True, repr=False)
class TagValues(Tabular):
    values: list[TagValue]
    problems: list[Problem]

    def _page(self) -> Page:
        yield Listing("value", self.values, lambda rows: {**fields("run", "step"), "value": _value_text})


def _value_text(row: TagValue) -> str:
    """Spells a number with the fewest digits that tell it from its neighbours, as a float32 if it is one."""
    if isinstance(row.value, str):
        return row.value
    with np.errstate(over="ignore"):
        narrow = np.float32(row.value)
    is_narrow = float(narrow) == row.value and not row.value.is_integer()
    return str(narrow if is_narrow else row.value).removesuffix(".0")


def inspect(subject: Subject, tag: str | None = None) -> Inspection | TagValues:
    logdir, runs, problems = subject.logdir, subject.runs(), list(subject.logdir.problems)
    if tag is not None:
        return TagValues(tag_values(logdir, runs, tag, problems), list(dict.fromkeys(problems)))
    inventories = [inventory(logdir, run, problems) for run in runs]
    problems = list(dict.fromkeys(problems))
    if not inventories or (problems and not any(map(_has_something, inventories))):
        raise nothing_to_show(logdir, problems)
    return Inspection(inventories, problems)


def _has_something(run: Inventory) -> bool:
    has_model = any(file.kind == keras.ARCHIVE_FORMAT.title for file in run.files)
    return bool(run.contents or run.graphs or has_model or any(trace.readable for trace in run.traces))


QUESTION = Question(inspect, [Option("--tag", "print this tag's values, step by step")], needs="files")
