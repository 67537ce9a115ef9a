"""Which ops are there, and how long does each take?"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...answers.cost.notes import batch_note
from ...answers.device.kernels import is_graph_replay
from ...answers.measures import MEASURES
from ...answers.starts import row_starts
from ...answers.study import Study
from ...model.coded import Coded
from ...model.columns import Ints, ints
from ...model.layers import LayerConfig
from ...model.messages import GraphTraceError, choose
from ...model.report import JoinedReport
from ...model.text import dims_text
from ...model.timing import Stats
from ...render.data import Record, Records
from ...render.page import Grid, Listing, Page, Remark, grid_of_rows
from ...render.results import Result, Table
from ..declaration import FILTER, TOP, Option, Question
from ..shared.filters import filtered, name_test
from ..shared.op_columns import about_ops
from ..shared.steps import device_totals, steps_of
from ..shared.summary import basis, summed_over_devices
from ..subject import Subject
from .rows import Op, op_batches, op_results
from .totals import GROUPINGS, By, OpTotal, op_totals

_SHORT_KEYS = {"median": "median_us", "spread": "spread_us", "gain": "gain_us"}
_OVERVIEW_ROWS = 30
_OVERVIEW_KERNELS = 10
# With more kernels than this in a step, the overview does not wait for a replay.
_PREDICTED_KERNELS = 250_000


def ops(
    subject: Subject, filter: str | None = None, *, gains: bool = False, by: By | None = None
) -> Table[Op] | Table[OpTotal]:
    """The ops, slowest first. `filter` is a regular expression to search for in the names; `gains` adds `gain_us`.

    `by` gives totals by "kernel" or by "type" instead.
    """
    if by is not None:
        return op_totals(subject, by, filter)
    study, stats = subject.study, subject.stats
    rows = op_results(study, stats, _chosen_rows(study.report, stats, filter), gains)
    return Table(rows, Op, about_ops(study, lambda op: op.id), functools.partial(_listing, stats))


def _listing(stats: Stats, rows: Sequence[Op]) -> Page:
    yield Listing("op", rows, lambda shown: Op._columns(shown, float(stats.mean_us.sum())))


def report_fields(subject: Subject) -> dict[str, Any]:
    """The fields that head the op table's JSON, which are also the attributes of a `Report`."""
    report, stats = subject.study.report, subject.stats
    return {
        "run": report.run,
        "trace": report.trace,
        "host_name": report.host,
        "steps": steps_of(subject.study, stats),
        "host": stats.host,
        "device": stats.device,
        "devices": device_totals(report, stats),
        "notes": [note.text for note in report.notes],
        "problems": [str(problem) for problem in report.problems],
    }


class OpTable(Result):
    """The command's op table. It makes its rows only as it writes them, since there may be a million."""

    def __init__(self, subject: Subject, filter: str | None, sort: str, top: int | None) -> None:
        self._subject, self._filter, self._sort, self._top = subject, filter, sort, top
        self._study, self._stats = subject.study, subject.stats
        self._matching = _sorted_rows(
            self._study, self._stats, _chosen_rows(self._study.report, self._stats, filter), sort
        )
        self._gains = any(each.on_request and each.measure.name == _SHORT_KEYS.get(sort, sort) for each in MEASURES)

    def _document(self) -> Record:
        batches = op_batches(self._study, self._stats, self._matching[: self._top], self._gains)
        return report_fields(self._subject) | {"ops": batches}

    def _records(self) -> Records:
        batches = op_batches(self._study, self._stats, self._matching[: self._top], self._gains)
        return Records(Op._names(self._gains), batches.records())

    def _remarks(self) -> Iterator[Remark]:
        if self._filter is not None and not len(self._matching):
            yield Remark("note", f"no op's name matches {self._filter!r}.")

    def _page(self) -> Page:
        study, stats, config = self._study, self._stats, self._study.report.layer_config
        is_overview = self._top is None and self._filter is None
        predicts = self._gains or (is_overview and stats.group_count.sum() <= _PREDICTED_KERNELS * len(stats.steps))
        rows = self._matching[: _OVERVIEW_ROWS if is_overview else self._top]
        if is_overview and self._sort == "time" and is_graph_replay(study):
            yield "Most of the time is in a replayed graph, which records no ops, so here are its totals by kernel."
            yield from op_totals(self._subject, "kernel", None)[:_OVERVIEW_KERNELS]._page()
            rows = rows[:_OVERVIEW_KERNELS]
        if not len(study.report.rows) and config:
            yield _configured(config, self._filter)
        else:
            shown = list(op_results(study, stats, rows, predicts))
            with_start, whole_us = self._filter is not None or self._sort == "start", float(stats.mean_us.sum())
            yield Listing("op", shown, lambda _: Op._columns(shown, whole_us, with_start), limit=len(shown))
        if is_overview:
            from ..findings import finding_texts  # The other formats start sooner without it.

            yield from (f"{finding}\n" for finding in finding_texts(self._subject, predicts))
        yield from basis(study, stats)
        yield from summed_over_devices(study, stats)
        if len(rows) < len(self._matching):
            yield Remark(
                "cut", f"{len(rows):,} of {len(self._matching):,} ops are shown. See --top, --filter and --format."
            )
        if batch := batch_note(study):
            yield Remark("note", batch)


class TotalsTable(Result):
    """The command's totals, under the op table's header."""

    def __init__(self, subject: Subject, by: By, totals: Table[OpTotal]) -> None:
        self._subject, self._by, self._totals = subject, by, totals

    def _document(self) -> Record:
        return report_fields(self._subject) | {f"{self._by}s": self._totals}

    def _records(self) -> Records:
        return self._totals._records()

    def _first(self, count: int) -> "TotalsTable":
        return TotalsTable(self._subject, self._by, self._totals[:count])

    def _page(self) -> Page:
        yield from self._totals._page()
        yield from basis(self._subject.study, self._subject.stats)
        yield from summed_over_devices(self._subject.study, self._subject.stats)


def _command(
    subject: Subject, filter: str | None, sort: str, top: int | None, by: By | None, full_names: bool
) -> OpTable | TotalsTable:
    if by is None:
        return OpTable(subject, filter, sort, top)
    if sort != "time":
        raise GraphTraceError("Totals are sorted by time. Leave out --sort, or sort the output of --format csv.")
    return TotalsTable(subject, by, op_totals(subject, by, filter, full_names))


def _configured(config: LayerConfig, pattern: str | None) -> Grid:
    rows = [
        (
            layer.type,
            "" if layer.dims is None else dims_text(layer.dims),
            layer.path,
            ", ".join(config.layers[each].path for each in layer.inputs),
        )
        for layer in config.layers
        if name_test(pattern)(layer.path)
    ]
    return grid_of_rows(("type", "output", "layer", "inputs"), rows)


def _chosen_rows(report: JoinedReport, stats: Stats, pattern: str | None) -> Ints:
    """Gives the rows that match, slowest first."""
    wanted = filtered(report, pattern)
    return stats.order if wanted.all() else stats.order[wanted[stats.order]]


def _sorted_rows(study: Study, stats: Stats, chosen: Ints, key: str) -> Ints:
    """Ties keep their order. A measure sorts from its largest value down, and what is unknown comes last."""
    report = study.report
    texts: dict[str, Sequence[str] | Coded[Any]] = {
        "name": report.rows.name,
        "type": report.rows.type,
        "status": report.outcomes.status,
    }
    measures = {each.measure.name: each.compute for each in MEASURES}
    choose(key, ["time", "start", *texts, *_SHORT_KEYS, *measures], "--sort key")
    if key == "time":
        return chosen
    if key in texts:
        return ints(sorted(chosen.tolist(), key=lambda row: texts[key][row] or ""))
    values = row_starts(study, stats) if key == "start" else -measures[_SHORT_KEYS.get(key, key)](study, stats)
    return chosen[np.argsort(values[chosen], kind="stable")]


_KEYS = "time (default), gain, median, spread, count, start, name, type, status, or a measure such as output_bytes"
QUESTION = Question(
    ops,
    [
        FILTER,
        Option("--sort", _KEYS, metavar="KEY", default="time"),
        TOP,
        Option("--by", "give totals by the kernel that ran, or by the type of op", choices=GROUPINGS),
        Option("--full-names", "with --by kernel, do not shorten C++ names", action="store_true"),
    ],
    needs="report",
    command=_command,
)
