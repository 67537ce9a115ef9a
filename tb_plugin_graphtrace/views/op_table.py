"""The op table, with names in place of row numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import results
from ..answers.labels import row_labels
from ..answers.layers import row_layers
from ..answers.measures import measure_values
from ..answers.phases import row_phases
from ..answers.starts import row_starts
from ..answers.study import Study
from ..model.adjacency import first_positions
from ..model.columns import Ints, Mask, ints, mask_of, picked
from ..model.edges import EdgeKind
from ..model.graph import tensor_name
from ..model.report import JoinedReport
from ..model.timing import Stats
from .records import field_names

# By the name of a field or a measure of `Op`, its value in each of some rows.
Page = dict[str, list[Any]]
_ROWS_AT_ONCE = 4096


def op_pages(study: Study, stats: Stats, chosen: Ints, costly_too: bool = False) -> Iterator[Page]:
    """Some rows at a time, as columns, so that a long table can be printed quickly and without being held."""
    report, rows, outcomes = study.report, study.report.rows, study.report.outcomes
    knows_inputs = report.knows_inputs()
    inputs, controls = (_ProducerNames(report, chosen, kind) for kind in (EdgeKind.ARGUMENT, EdgeKind.CONTROL))
    starts, labels, layers, phases = row_starts(study, stats), row_labels(study), row_layers(study), row_phases(study)
    measures = measure_values(study, stats, costly_too)
    for first in range(0, len(chosen), _ROWS_AT_ONCE):
        own = chosen[first : first + _ROWS_AT_ONCE]
        apart, workers = rows.graph[own] < 0, outcomes.fused_into[own]
        page: Page = {
            "id": rows.id.take(own),
            "name": picked(rows.name, own),
            "type": rows.type.take(own).tolist(),
            "match": outcomes.match.take(own).tolist(),
            "graph": _blanked(rows.function.take(own).tolist(), apart),
            "inputs": _blanked(inputs.take(own), ~knows_inputs[own]),
            "control_inputs": controls.take(own),
            "status": outcomes.status.take(own).tolist(),
            "fused_into": [None if worker < 0 else rows.name[worker] for worker in workers.tolist()],
            "start_us": _blanked(starts[own].tolist(), np.isnan(starts[own])),
            "label": list(map(labels.get, own.tolist())),
            "layer": layers.take(own).tolist(),
            "phase": phases.take(own).tolist(),
            "input_ids": _blanked(inputs.take_ids(own), ~knows_inputs[own]),
            "control_input_ids": controls.take_ids(own),
            "fused_into_id": _ids(report, workers),
        }
        page |= {measure.name: measure.numbers(values[own]) for measure, values in measures.items()}
        yield {name: page.pop(name) for name in field_names(results.Op)} | page


def op_results(study: Study, stats: Stats, chosen: Ints, costly_too: bool = False) -> Iterator[results.Op]:
    fields = field_names(results.Op)
    for page in op_pages(study, stats, chosen, costly_too):
        measures = list(page)[len(fields) :]
        for values in zip(*page.values(), strict=True):
            others = dict(zip(measures, values[len(fields) :], strict=True))
            yield results.Op(**dict(zip(fields, values, strict=False)), measures=others)


def _blanked(values: list[Any], unknown: Mask) -> list[Any]:
    for position in np.flatnonzero(unknown).tolist():
        values[position] = None
    return values


def _ids(report: JoinedReport, rows: Ints) -> list[str | None]:
    """None for the row -1."""
    ids = np.full(len(rows), None, object)
    ids[rows >= 0] = report.rows.id.take(rows[rows >= 0])
    found: list[str | None] = ids.tolist()
    return found


class _ProducerNames:
    """For the chosen rows, the names and ids at the far end of one kind of edge, in argument order."""

    def __init__(self, report: JoinedReport, chosen: Ints, kind: EdgeKind) -> None:
        is_chosen, consumers = mask_of(chosen, len(report.rows)), [ints([])]
        self._names: list[str] = []
        producers = [ints([])]
        for shown in report.graphs:
            edges = shown.graph.edges
            own = np.flatnonzero((edges.kind == kind) & is_chosen[shown.rows][edges.consumer])
            consumers.append(edges.consumer[own] + shown.first_row)
            producers.append(np.where(edges.producer[own] < 0, -1, edges.producer[own] + shown.first_row))
            names = picked(shown.graph.ops.name, edges.producer[own])
            for at in np.flatnonzero((edges.producer[own] < 0) | (edges.port[own] > 0)).tolist():
                edge = own.item(at)
                names[at] = tensor_name(edges.missing.get(edge, names[at]), edges.port.item(edge))
            self._names += names
        self._first = first_positions(np.concatenate(consumers), len(report.rows))
        self._report, self._producers = report, np.concatenate(producers)

    def take(self, rows: Ints) -> list[list[str]]:
        names, bounds = self._names, zip(self._first[rows].tolist(), self._first[rows + 1].tolist(), strict=True)
        return [names[first:last] for first, last in bounds]

    def take_ids(self, rows: Ints) -> list[list[str | None]]:
        """Ids are made for one page at a time, since all of them would take more memory than the report."""
        counts = self._first[rows + 1] - self._first[rows]
        ends = np.cumsum(counts)
        edges = np.repeat(self._first[rows + 1] - ends, counts) + np.arange(counts.sum())
        ids = _ids(self._report, self._producers[edges])
        return [ids[first:last] for first, last in zip((ends - counts).tolist(), ends.tolist(), strict=True)]
