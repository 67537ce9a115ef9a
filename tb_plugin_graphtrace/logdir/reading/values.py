"""Reads a run's dumps of tensor values, and puts them on the graphs that a report shows."""

import contextlib
import dataclasses
import posixpath
from collections import defaultdict
from dataclasses import dataclass
from typing import IO

import numpy as np

from ...answers.values.first_bad import find_origin
from ...join.values import counterpart, ops_in
from ...model.code import Code
from ...model.graph import Graph
from ...model.messages import Note, Problem
from ...model.names import UniqueNames
from ...model.report import JoinedReport
from ...model.values import Values
from ...readers.base import ValuesFormat
from ..finding.runs import Run
from ..logdir import BYTES_PER_OP, Logdir
from ..storage.local import File
from .files import blaming
from .graphs import LoggedGraphs

_BYTES_PER_READING = 400
_SLOWED = Note(
    "A debugger dumped tensors in this run. If it was on during the profile, these times include its work.",
    remedy="For true times, profile with the debugger off.",
)


@dataclass(frozen=True)
class Dump:
    values: Values
    main: Graph | None  # of the call that went bad; else the largest
    file_of: dict[Graph, File]
    problems: list[Problem]


class _DumpFile:
    def __init__(self, file: File, folder: str, problems: list[Problem]) -> None:
        self.path, self.size = posixpath.relpath(file.path, folder), file.size
        self._file, self._problems = file, problems

    def blamed(self) -> contextlib.AbstractContextManager[None]:
        return blaming(self._file, self._problems)

    def open(self) -> contextlib.AbstractContextManager[IO[bytes]]:
        return self._file.open(for_all=True)


def dump_of(logdir: Logdir, run: Run) -> Dump | None:
    if not run.has_values:
        return None

    def size(dump: Dump) -> int:
        ops = sum(len(graph.ops) for graph in dump.values.graphs)
        return BYTES_PER_OP * (1 + ops) + _BYTES_PER_READING * sum(len(call.readings) for call in dump.values.calls)

    return logdir.cache.get(("values", *run.values), lambda: _read(run), size)


def _read(run: Run) -> Dump:
    by_format: dict[ValuesFormat, list[File]] = defaultdict(list)
    for file, values_format in run.values.items():
        by_format[values_format].append(file)
    problems: list[Problem] = []
    parts: list[Values] = []
    file_of: dict[Graph, File] = {}
    for values_format, files in by_format.items():
        if values_format.read is not None:
            with blaming(files[0], problems):
                parts.append(values_format.read([_DumpFile(file, run.path, problems) for file in files]))
                file_of |= dict.fromkeys(parts[-1].graphs, files[0])
    values = Values(
        calls=[call for part in parts for call in part.calls],
        notes=[note for part in parts for note in part.notes],
        lost=next((part.lost for part in parts if part.lost), None),
        slows_ops=any(part.slows_ops for part in parts),
        code=next((part.code for part in parts if part.code), None),
        bad_call=next((part.bad_call for part in parts if part.bad_call), None),
    )
    origin = find_origin(values)
    largest = max(reversed(values.graphs), key=lambda graph: len(graph.ops), default=None)
    return Dump(values, origin.call.function.graph if origin else largest, file_of, problems)


def nearest_dump(logdir: Logdir, run: Run, logged: LoggedGraphs) -> Dump | None:
    """The run's own dump; else that of a folder above or below, if that is of one of its graphs."""
    if run.has_values:
        return dump_of(logdir, run)
    for neighbour in run.neighbours:
        dump = dump_of(logdir, neighbour)
        if dump and dump.main and counterpart(dump.main, logged.graphs):
            return dump
    return None


def with_dumped_graphs(logged: LoggedGraphs, dump: Dump, has_trace: bool) -> tuple[LoggedGraphs, dict[Graph, Graph]]:
    """Adds the dumped graphs that were not logged, and gives for each dumped graph the one that stands for it."""
    names = UniqueNames(graph.name for graph in logged.graphs)
    stand_ins, added = {}, {}
    for graph in sorted(dump.values.graphs, key=lambda each: each is not dump.main):
        # A logged graph has more detail than a debugger's, and a trace knows it by name.
        is_logged_too = not graph.from_trace and (has_trace or not graph.captured)
        stand_in = counterpart(graph, logged.graphs) if is_logged_too else None
        if stand_in is None:
            stand_in = dataclasses.replace(graph, name=names.take(graph.name))
            added[stand_in] = dump.file_of[graph]
        stand_ins[graph] = stand_in
    extended = dataclasses.replace(
        logged,
        graphs=[*logged.graphs, *added],
        file_of=logged.file_of | added,
        copies=logged.copies | dict.fromkeys(added, 1),
    )
    return extended, stand_ins


def with_values(report: JoinedReport, dump: Dump, stand_ins: dict[Graph, Graph]) -> JoinedReport:
    rows = {}
    for graph, stand_in in stand_ins.items():
        for shown in report.graphs:
            if shown.graph is stand_in and graph not in rows:
                ops = ops_in(graph, graph if stand_in.ops is graph.ops else stand_in)
                rows[graph] = np.where(ops >= 0, ops + shown.first_row, -1)
    recorded = (call.function.layers for call in reversed(dump.values.calls) if call.function.graph in rows)
    layer_config = report.layer_config
    if report.timing is None or layer_config is None:
        layer_config = next(filter(None, recorded), layer_config)
    return dataclasses.replace(report, values=dataclasses.replace(dump.values, rows=rows), layer_config=layer_config)


def code_with_values(logged: Code, dump: Dump | None) -> Code:
    """The source lines of a report's profile, and those of its values."""
    recorded = None if dump is None else dump.values.code
    return logged.with_statements_of(recorded) if logged.is_recorded or not recorded else recorded


def notes_on_values(report: JoinedReport, others: list[Note]) -> list[Note]:
    """The notes on a report's values, followed by its other notes."""
    values = report.values
    if values is None:
        return others
    if report.timing is None:
        # Whoever records values is not asking for times.
        others = [note for note in others if note.paste is None]
    slowed = _SLOWED if values.slows_ops and report.timing is not None else None
    return [note for note in (values.lost, *values.notes, slowed, *others) if note is not None]
