"""The rows of the op table, with names in place of row numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...answers.labels import row_labels
from ...answers.layers import row_layers
from ...answers.measures import MEASURES, measure_values
from ...answers.phases import row_phases
from ...answers.starts import row_starts
from ...answers.study import Study
from ...model.adjacency import first_positions
from ...model.columns import Ints, Mask, ints, where
from ...model.edges import EdgeKind, Input
from ...model.ops import Phase
from ...model.report import JoinedReport
from ...model.rows import Match, Status
from ...model.texts import some_texts
from ...model.timing import Stats
from ...model.units import duration_text, share_text
from ...render.data import Batches
from ...render.page import Columns, fields
from ...render.results import field_names
from ..shared.measures import Measured, measure_columns

# By the name of a field or a measure of `Op`, its value in each of some rows.
Batch = dict[str, list[Any]]
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Op(Measured):
    id: str
    name: str
    type: str
    match: Match | None
    graph: str | None
    inputs: list[str] | None  # None: unknown
    control_inputs: list[str]
    status: Status | None
    fused_into: str | None
    count: int
    host_us: float
    device_us: float
    mean_us: float
    median_us: float
    spread_us: float
    start_us: float | None
    output_bytes: int | None
    label: str | None = field(default=None, kw_only=True)
    """A variable's or captured value's name, a constant's value, or what it is to a signature."""
    layer: str | None = field(default=None, kw_only=True)
    phase: Phase | None = field(default=None, kw_only=True)
    # Two graphs may use one name, so these give the ids of the ops that the fields above name.
    input_ids: list[str | None] | None = field(default=None, kw_only=True)  # None for a producer that the graph lacks
    control_input_ids: list[str | None] = field(default_factory=list, kw_only=True)
    fused_into_id: str | None = field(default=None, kw_only=True)
    measures: dict[str, float | None] = field(default_factory=dict, kw_only=True, hash=False)
    """Those that have no field above."""

    _noun = "op"

    @classmethod
    def _columns(cls, rows: Sequence["Op"], whole_us: float | None = None, with_start: bool = False) -> Columns:
        """Chooses the columns. `whole_us` is the time per step of all ops."""
        name = "id" if len({op.name for op in rows}) < len(rows) else "name"
        return {
            "mean/step": lambda op: duration_text(op.mean_us) if op.count else None,
            "share": lambda op: share_text(op.mean_us, whole_us) if op.count and whole_us else None,
            **measure_columns(rows),
            "start": lambda op: f"{op.start_us / 1000:,.3f} ms" if with_start and op.start_us is not None else None,
            "status": lambda op: f"{op.status} (guess)" if op.match == "guess" else op.status,
            **fields("type", name),
            "label": lambda op: "" if op.label in (None, op.name) else op.label,
            "inputs": lambda op: "" if op.status else ", ".join(op.inputs or ()),
        }

    @classmethod
    def _names(cls, gains: bool = False) -> list[str]:
        measures = (each.measure.name for each in MEASURES if gains or not each.on_request)
        return list(dict.fromkeys([*field_names(Op), *measures]))


def op_batches(study: Study, stats: Stats, chosen: Ints, gains: bool = False) -> Batches:
    """Some rows at a time, as columns, so that a long table can be printed quickly and without being held."""
    report, rows, outcomes = study.report, study.report.rows, study.report.outcomes
    knows_inputs = report.knows_inputs()
    arguments, waits = (_Producers(report, kind) for kind in (EdgeKind.ARGUMENT, EdgeKind.CONTROL))
    starts, labels, layers, phases = row_starts(study, stats), row_labels(study), row_layers(study), row_phases(study)
    measures = measure_values(study, stats, gains)

    def batch_of(own: Ints) -> Batch:
        apart, workers = rows.graph[own] < 0, outcomes.fused_into[own]
        names = list(some_texts(rows.name, own))
        (inputs, input_ids), (controls, control_ids) = arguments.of(own), waits.of(own)
        batch: Batch = {
            "id": rows.id.take(own, names),
            "name": names,
            "type": rows.type.take(own).tolist(),
            "match": outcomes.match.take(own).tolist(),
            "graph": _blanked(rows.function.take(own).tolist(), apart),
            "inputs": _blanked(inputs, ~knows_inputs[own]),
            "control_inputs": controls,
            "status": outcomes.status.take(own).tolist(),
            "fused_into": [None if worker < 0 else rows.name[worker] for worker in workers.tolist()],
            "start_us": _blanked(starts[own].tolist(), np.isnan(starts[own])),
            "label": list(map(labels.get, own.tolist())),
            "layer": layers.take(own).tolist(),
            "phase": phases.take(own).tolist(),
            "input_ids": _blanked(input_ids, ~knows_inputs[own]),
            "control_input_ids": control_ids,
            "fused_into_id": _ids(report, workers),
        }
        batch |= {measure.name: measure.numbers(values[own]) for measure, values in measures.items()}
        return {name: batch.pop(name) for name in field_names(Op)} | batch

    return Batches([chosen[first : first + _ROWS_AT_ONCE] for first in range(0, len(chosen), _ROWS_AT_ONCE)], batch_of)


def op_results(study: Study, stats: Stats, chosen: Ints, gains: bool = False) -> Iterator[Op]:
    batches = op_batches(study, stats, chosen, gains)
    return (op for part in batches.parts for op in _ops_in(batches.batch_of(part)))


def _ops_in(batch: Mapping[str, Sequence[Any]]) -> Iterator[Op]:
    names = field_names(Op)
    measures = list(batch)[len(names) :]
    for values in zip(*batch.values(), strict=True):
        others = dict(zip(measures, values[len(names) :], strict=True))
        yield Op(**dict(zip(names, values, strict=False)), measures=others)


def _blanked(values: list[Any], unknown: Mask) -> list[Any]:
    for position in np.flatnonzero(unknown).tolist():
        values[position] = None
    return values


def _ids(report: JoinedReport, rows: Ints) -> list[str | None]:
    """Gives each row its id, or None for the row -1."""
    ids = np.full(len(rows), None, object)
    ids[rows >= 0] = report.rows.id.take(rows[rows >= 0])
    listed: list[str | None] = ids.tolist()
    return listed


class _Producers:
    """The far ends of one kind of edge, by row and in argument order."""

    def __init__(self, report: JoinedReport, kind: EdgeKind) -> None:
        consumers, producers, size = [ints([])], [ints([])], 0
        self._spellings: dict[int, str] = {}  # of the edges that name more than a row, or none
        for shown in report.graphs:
            edges = shown.graph.edges
            own = np.flatnonzero(edges.kind == kind)
            producer, port = edges.producer[own], edges.port[own]
            consumers.append(edges.consumer[own] + shown.first_row)
            producers.append(np.where(producer < 0, -1, producer + shown.first_row))
            for at in where((producer < 0) | (port > 0)):
                given = Input(producer.item(at), port.item(at), edges.missing.get(own.item(at), ""))
                self._spellings[size + at] = shown.graph.input_name(given)
            size += len(own)
        self._first = first_positions(np.concatenate(consumers), len(report.rows))
        self._report, self._producers = report, np.concatenate(producers)

    def of(self, rows: Ints) -> tuple[list[list[str]], list[list[str | None]]]:
        """Gives names and ids. They are made a batch at a time, since all would take more memory than the report."""
        counts = self._first[rows + 1] - self._first[rows]
        ends = np.cumsum(counts)
        edges = np.repeat(self._first[rows + 1] - ends, counts) + np.arange(counts.sum())
        producers, spans = self._producers[edges], list(map(slice, (ends - counts).data, ends.data))
        names = list(some_texts(self._report.rows.name, producers))
        ids = _blanked(self._report.rows.id.take(producers, names), producers < 0)
        if self._spellings:
            names = list(map(self._spellings.get, edges.data, names))
        return list(map(names.__getitem__, spans)), list(map(ids.__getitem__, spans))
