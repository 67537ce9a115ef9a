"""What each result shows of itself: what it found, what that rests on, and its first rows."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from .. import results
from ..answers.budget import MEANINGS, PARTS, TITLES
from ..answers.layers import NO_LAYER
from ..answers.lines import NO_LINE
from ..answers.measures import MEASURES
from ..model.text import listed
from ..model.units import amount_text, counted, duration_text, share_text
from ..tables import Stream, Table
from ..views.inspection import Checkup, Inspection, TagValues
from ..views.inventory import Inventory, TagValue
from ..views.values import TensorList, TensorValues
from .grids import Grid, Sheet
from .listings import FIRST_ROWS, cell, grid, listing

_LISTED_NAMES = 6
_LISTED_NOTES = 10


@functools.singledispatch
def sheet(result: object) -> Sheet:
    raise TypeError(f"{type(result).__name__} has no sheet")


@sheet.register(Table)
def _table(rows: Table[Any]) -> Sheet:
    # `dataclasses.asdict` makes a Table of dicts, and a user may put anything into a list.
    if rows._kind is None or not all(isinstance(row, rows._kind) for row in rows):
        return [list.__repr__(rows)]
    return listing(rows._kind, rows)


@sheet.register(Stream)
def _stream(rows: Stream[Any]) -> Sheet:
    first = list(itertools.islice(rows._start(), FIRST_ROWS + 1))
    yield from listing(rows._kind, first[:FIRST_ROWS])
    if len(first) > FIRST_ROWS:
        yield f"The first {FIRST_ROWS}. Iterate for the rest, or call to_dataframe()."


def _notes(notes: Sequence[object], title: str = "Note") -> Sheet:
    yield from (f"{title}: {note}" for note in notes[:_LISTED_NOTES])
    if len(notes) > _LISTED_NOTES:
        yield f"And {len(notes) - _LISTED_NOTES:,} more."


def _from_to(title: str, before: float, after: float) -> str:
    growth = f" ({100 * (after / before - 1):+.1f}%)" if before else ""
    return f"{title}: {duration_text(before)} → {duration_text(after)}{growth}"


def _facts(facts: dict[str, object]) -> Grid:
    return Grid(("", ""), [(title, str(value)) for title, value in facts.items() if value])


def _names(names: Sequence[str] | None) -> str:
    if names is None:
        return "unknown"
    shown = listed(list(map(cell, names[: _LISTED_NAMES + 1])), _LISTED_NAMES)
    return shown if len(names) <= _LISTED_NAMES else f"{shown} ({len(names):,} in all)"


def _measures(result: results.Op | results.Group) -> dict[str, object]:
    measures = (each.measure for each in MEASURES if each.measure.column and not each.measure.needs_device)
    values = ((measure, getattr(result, measure.name, None)) for measure in measures)
    return {measure.title: amount_text(value, measure.unit) for measure, value in values if value}


def _tensor(tensor: results.Tensor) -> str:
    return " ".join(filter(None, (tensor.dtype, tensor.shape, "(inferred)" if tensor.inferred else None)))


def _phases(phases: dict[str, float]) -> str:
    return " · ".join(f"{phase} {duration_text(time)}" for phase, time in phases.items() if time)


@sheet.register
def _explanation(op: results.Explanation) -> Sheet:
    yield f"{op.name}  ({op.type}{f', in {op.graph}' if op.graph else ''})"
    yield f"{op.status}: {op.reason}" if op.status else "There is no trace, so it has no time and no status."
    outputs = list(map(_tensor, op.outputs))
    library = " (library code)" if op.source and op.source.library else ""
    yield _facts(
        {"Label": op.label, "Layer": op.layer and f"{op.layer}, {op.phase}"}
        | _measures(op)
        | {
            "Source": op.source and f"{op.source.file}:{op.source.line}{library}",
            "Inputs": _names(op.inputs),
            "Control inputs": _names(op.control_inputs),
            "Outputs": any(outputs) and _names([each or "unknown" for each in outputs]),
            "Consumers": _names(op.consumers),
            "Kernels": _names([each.name for each in op.kernels]),
            "Fused into it": _names(op.fused),
        }
    )


@sheet.register
def _group(group: results.Group) -> Sheet:
    yield f"{group.name}  ({', '.join(filter(None, [group.kind, group.type, counted(len(group.ops), 'op')]))})"
    names = {"Sublayers": group.sublayers, "Variables": group.variables, "Inputs": group.inputs}
    names |= {"Consumers": group.consumers, "Ops": group.ops}
    yield _facts(_measures(group) | {"Phases": _phases(group.phases)} | {key: _names(names[key]) for key in names})


@sheet.register
def _budget(found: results.Budget) -> Sheet:
    devices = f" These are means of {len(found.devices)} devices." if len(found.devices) > 1 else ""
    yield f"An iteration takes {duration_text(found.iteration_us)}.{devices}"
    rows = [
        (TITLES[part], duration_text(time), share_text(time, found.iteration_us), MEANINGS[part])
        for part in PARTS
        if (time := found.parts[part])
    ]
    yield Grid(("part", "time", "share", "when"), rows)
    if found.input_stages:
        yield from listing(results.InputStage, found.input_stages)


@sheet.register
def _what_if(found: results.WhatIf) -> Sheet:
    if found.measured_us and found.replayed_us and found.predicted_us is not None:
        yield _from_to("Predicted iteration", found.measured_us, found.predicted_us)
        yield f"Replayed unchanged: {duration_text(found.replayed_us)}."
    if found.note:
        yield found.note
    if found.scaled:
        yield from listing(results.Scaled, found.scaled)


@sheet.register
def _layers(found: results.Layers) -> Sheet:
    if phases := _phases(found.phases):
        yield f"Per step: {phases}. Of that, {duration_text(found.in_no_layer_us)} is {NO_LAYER.strip('()')}."
    yield from listing(results.Layer, found.layers)
    yield from _notes(found.notes)


@sheet.register
def _lines(found: results.Lines) -> Sheet:
    yield from listing(results.Line, found.lines)
    yield f"{duration_text(found.elsewhere_us)} per step is {NO_LINE.strip('()')}."
    yield from _notes(found.notes)


@sheet.register
def _critical_path(path: results.CriticalPath) -> Sheet:
    if path.step is not None:
        yield path.summary
        yield f"The chain takes {duration_text(path.length_us)} of a step of {duration_text(path.step_us)}."
        yield from listing(results.Link, path.ops)
    if path.note:
        yield path.note


@sheet.register
def _diff(found: results.Diff) -> Sheet:
    yield _from_to("Iteration", found.before_iteration_us, found.after_iteration_us)
    yield _from_to("Median step", found.before_step_us, found.after_step_us)
    if found.per == "batch":
        yield "A step holds more batches in one run than in the other, so all times are per batch."
    yield from listing(
        results.Change,
        found.rows(),
        verdict=lambda row: "not tested" if row.verdict == "same" and not found.tested else row.verdict,
    )
    yield from _notes(found.warnings, "Warning")


@sheet.register
def _memory(found: results.Memory) -> Sheet:
    yield found.summary
    yield from listing(results.LiveTensor, found.live)
    yield from _notes(found.notes)


@sheet.register
def _efficiency(found: results.Efficiency) -> Sheet:
    yield f"Compute roof: {found.compute.text}. Bandwidth roof: {found.bandwidth.text}."
    yield found.summary
    yield from listing(results.RatedOp, found.ops)
    yield from _notes(found.notes)


@sheet.register
def _hosts(found: results.Hosts) -> Sheet:
    def time_in(part: str, host: results.Host) -> str | None:
        return duration_text(host.parts[part]) if host.parts and host.parts[part] else None

    yield found.summary
    yield from listing(results.Host, found.hosts, **{TITLES[part]: functools.partial(time_in, part) for part in PARTS})
    if found.ops:
        yield from listing(results.OpOnHosts, found.ops)
    yield from _notes(found.problems, "Warning")
    yield from _notes(found.notes)


@sheet.register
def _values(found: TensorList) -> Sheet:
    yield found.verdict
    if found.first_bad is not None:
        yield found.first_bad.evidence
    yield from listing(TensorValues, found.tensors)


@sheet.register
def _inspection(found: Inspection) -> Sheet:
    yield from listing(Inventory, found.runs)
    if len(found.runs) == 1:
        (run,) = found.runs
        tables: list[Sequence[object]] = [run.files, run.contents, run.graphs]
        for rows in filter(None, tables):
            yield from listing(type(rows[0]), rows)
        if run.traces:
            paired = {"paired with": lambda trace: ", ".join(pair.graph for pair in trace.paired) or "no op graph"}
            yield grid({"trace": lambda trace: trace.name, "kind": lambda trace: trace.kind} | paired, run.traces)
    else:
        yield "These are counts. Give run=… to see one run."
    yield from _notes(found.problems, "Warning")


@sheet.register
def _tag_values(found: TagValues) -> Sheet:
    yield from listing(TagValue, found.values, wall_time=lambda _: None)
    yield from _notes(found.problems, "Warning")


@sheet.register
def _checkup(found: Checkup) -> Sheet:
    yield from (f"Added {path}" for path in found.added)
    if found.diagnoses:
        yield from sheet(found.diagnoses)
    if found.verdict:
        yield found.verdict
