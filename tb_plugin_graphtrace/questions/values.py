"""What did the tensors hold, and which op made the first NaN?"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..answers.layers import layer_tree
from ..answers.lines import user_lines
from ..answers.study import Study
from ..answers.values import wording
from ..answers.values.first_bad import first_bad
from ..answers.values.names import variable_names
from ..answers.values.place import birthplace
from ..frameworks.base import framework_named
from ..model.messages import GraphTraceError
from ..model.ops import Phase, Source
from ..model.text import clipped, listed
from ..model.units import counted
from ..model.values import WRITTEN_PORT, Call, Reading, Values
from ..render.page import Columns, Page, fields, section
from ..render.results import Tabular
from ..source_paths import with_slashes
from .declaration import Option, Question, positive
from .shared.filters import name_test
from .shared.source import RowWithSource
from .subject import Subject

# "bad" is a NaN or an infinity, from a writer that does not say which.
Health = Literal["nan", "infinite", "bad", "finite", "unknown"]
_LISTED_CALLS = 10
_VALUE_CHARACTERS = 40


@dataclass(frozen=True)
class TensorValues(RowWithSource):
    """One tensor in one call. What its writer did not record is null; statistics are of the finite values."""

    name: str
    call: int
    function: str
    op: str | None
    """The op's id; null if the report does not show its graph."""
    dtype: str | None
    shape: str | None
    size: int | None
    health: Health
    nan: int | None
    neg_inf: int | None
    pos_inf: int | None
    negative: int | None
    zeros: int | None
    min: float | None
    max: float | None
    mean: float | None
    histogram: list[int] | None
    """Counts in equal bins from `min` to `max`."""
    value: object
    """Nested lists, if it has few values, with "nan", "inf" and "-inf" as text."""
    round: int
    """Which of its runs in the call this is: the first that was bad, else the last."""
    runs: int
    summary: str
    layer: str | None = None
    source: Source | None = None
    """The user's line."""
    variables: list[str] = field(default_factory=list)
    """The weight that it is, reads or writes, and the variable that its line assigns it to."""

    _noun = "tensor"

    @classmethod
    def _columns(cls, rows: Sequence["TensorValues"]) -> Columns:
        def number(value: float | None) -> str | None:
            return None if value is None else wording.number_text(value)

        return {
            **fields("dtype", "shape"),
            "size": lambda each: each.size if "?" in (each.shape or "?") else None,
            "min": lambda each: number(each.min),
            "max": lambda each: number(each.max),
            "mean": lambda each: number(each.mean),
            "NaN": lambda each: number(each.nan),
            "inf": lambda each: None if each.neg_inf is None else number(each.neg_inf + (each.pos_inf or 0)),
            **fields("zeros"),
            # Some writers record nothing else.
            "health": lambda each: (
                each.summary if each.nan is None and each.size is None and each.health != "unknown" else None
            ),
            "run": lambda each: f"{each.round} of {each.runs}" if each.runs > 1 else None,
            "line": lambda each: each.source and each.source.short_text,
            "variable": lambda each: ", ".join(name for name in each.variables if f"{name}:0" != each.name) or None,
            "value": lambda each: None if each.value is None else clipped(_value_text(each.value), _VALUE_CHARACTERS),
            "tensor": lambda each: each.name,
        }


def _value_text(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value_text, value))}]"
    assert isinstance(value, int | float | str)
    return wording.number_text(value)


@dataclass(frozen=True)
class FirstBad:
    name: str
    id: str | None
    type: str
    call: int
    function: str
    round: int
    cause: str
    """ "made"; where it came from: "data", "variable" or "constant"; or "unknown", if an input is not recorded."""
    nan: int | None
    infinite: int | None
    size: int | None
    source: Source | None
    inputs: list[str]
    input_ids: list[str | None]
    text: str
    evidence: str
    statement: str | None = None
    """The text of its line, if that was recorded."""
    layer: str | None = None
    phase: Phase | None = None
    """The pass in which an op made it."""
    gradient_of: str | None = None
    """In the backward pass, the forward op, whose line is `source`."""
    spread: int = 0
    """How many other tensors it spoilt."""


@dataclass(frozen=True, repr=False)
class TensorList(Tabular):
    first_bad: FirstBad | None
    verdict: str
    calls: list[int]
    """Those that are recorded, of the function that is listed."""
    tensors: list[TensorValues]

    def _page(self) -> Page:
        yield self.verdict
        if self.first_bad is not None:
            yield from (f"    {line}" for line in (self.first_bad.statement or "").splitlines())
            yield from [f"  {self.first_bad.evidence}"] * bool(self.first_bad.evidence)
        if self.tensors:
            first, calls = self.tensors[0], self.calls
            others = f" Calls {calls[0]} to {calls[-1]} are recorded; see --call." if len(calls) > 1 else ""
            yield f"\nCall {first.call} of {first.function}: {counted(len(self.tensors), 'tensor')}.{others}"
        yield from TensorValues._listing(self.tensors)


def values(subject: Subject, filter: str | None = None, *, call: int | None = None) -> TensorList:
    """Gives the first NaN, and what the tensors held in one call: by default the one that went bad, else the last."""
    study = subject.study
    values, origin, test = study.report.values, first_bad(study), _tensor_test(filter)
    if values is None or not values.calls:
        code = framework_named("").wording.values_code
        raise GraphTraceError(f"No tensor values were recorded in this run. To record them:\n{code}")
    calls = shown_calls(values) or list(values.calls)
    shown = default_call(study, calls)
    # A function that was traced again has another graph, which is not shown.
    calls = [each for each in values.calls if each.function.name == shown.function.name]
    if call is not None:
        numbered = [each for each in calls if each.number == call]
        if not numbered:
            numbers = listed(sorted({each.number for each in calls}), _LISTED_CALLS)
            raise GraphTraceError(f"Call {call} is not recorded. Choose from: {numbers}")
        shown = next((each for each in numbered if each.function is shown.function), numbered[0])
    tensors = [_tensor(study, values, shown, reading, runs) for reading, runs in one_per_tensor(shown)]
    if origin is not None:
        verdict = wording.origin_text(study, origin, values)
    elif values.bad_call is not None:
        verdict = f"Call {values.bad_call} went bad, but no op that was recorded made a NaN or an infinity."
    elif all(each.health == "unknown" for each in tensors):
        verdict = "Whether there was a NaN is not recorded."
    else:
        verdict = "No recorded NaN or infinity reached the loss, a result or a variable."
    chosen = [each for each in tensors if test(each)]
    return TensorList(_first_bad(study, values), verdict, sorted({each.number for each in calls}), chosen)


def _tensor_test(pattern: str | None) -> Callable[[TensorValues], bool]:
    """A pattern is searched for in a tensor's name, its layer and its variables. A line is given as `train.py:31`."""
    contains = name_test(pattern)
    line = re.fullmatch(r"(.+):(\d+)", with_slashes(pattern or ""))

    def test(tensor: TensorValues) -> bool:
        if line and tensor.source and tensor.source.line == int(line[2]):
            return f"/{with_slashes(tensor.source.file)}".endswith(f"/{line[1].lstrip('/')}") or bool(
                contains(tensor.name)
            )
        return any(map(contains, filter(None, (tensor.name, tensor.layer, *tensor.variables))))

    return test


def values_around(study: Study, row: int) -> Page:
    """Lists what an op took and gave, in the call that opens by default."""
    recorded, shown, names = study.report.values, study.report.graph_of(row), study.report.rows.name
    if recorded is None or shown is None or not (calls := shown_calls(recorded)):
        return []
    call = default_call(study, calls)
    inputs = {(shown.first_row + given.op, given.port) for given in shown.graph.op(row - shown.first_row).inputs}
    readings = ((recorded.row_of(call, reading.op), reading) for reading, _ in one_per_tensor(call))
    own = [
        ("out" if op == row else "in", recorded_name(names[op], reading.port), wording.summary_text(reading.summary))
        for op, reading in readings
        if op == row or (op, reading.port) in inputs
    ]
    return section(f"Values in call {call.number}", own)


def shown_calls(values: Values) -> list[Call]:
    return [call for call in values.calls if call.function.graph in values.rows]


def default_call(study: Study, calls: list[Call]) -> Call:
    origin = first_bad(study)
    if origin is not None and origin.call in calls:
        return origin.call
    return max(reversed(calls), key=lambda call: len(call.function.graph.ops))


def one_per_tensor(call: Call) -> list[tuple[Reading, int]]:
    """Gives each tensor's first bad reading, else its last, with how often it was made."""
    chosen: dict[tuple[int, int], Reading] = {}
    runs = Counter[tuple[int, int]]()
    for reading in call.readings:
        tensor = reading.op, reading.port
        runs[tensor] += 1
        known = chosen.get(tensor)
        if known is None or not known.summary.is_bad or (reading.summary.nan and not known.summary.nan):
            chosen[tensor] = reading
    return [(reading, call.runs.get(tensor, runs[tensor])) for tensor, reading in chosen.items()]


def health_of(reading: Reading) -> Health:
    summary = reading.summary
    if not summary.is_bad:
        return "unknown" if summary.is_bad is None else "finite"
    return "bad" if summary.nan is None else "nan" if summary.nan else "infinite"


def recorded_name(op_name: str, port: int) -> str:
    return f"{op_name}:variable" if port == WRITTEN_PORT else f"{op_name}:{port}"


def _named(study: Study, values: Values, call: Call, op: int) -> tuple[str, str | None]:
    """An op's name and id, as the report has them if it shows that op."""
    row, rows = values.row_of(call, op), study.report.rows
    return (call.function.graph.ops.name[op], None) if row < 0 else (rows.name[row], rows.id[row])


def _tensor(study: Study, values: Values, call: Call, reading: Reading, runs: int) -> TensorValues:
    summary = reading.summary
    name, op_id = _named(study, values, call, reading.op)
    dims = [size or 0 for size in summary.dims or ()]
    row, tree, lines = values.row_of(call, reading.op), layer_tree(study), user_lines(study)
    line = lines.lines[lines.of_row.item(row)] if row >= 0 and lines.of_row[row] >= 0 else None
    return TensorValues(
        name=recorded_name(name, reading.port),
        call=call.number,
        function=call.function.graph.name,
        op=op_id,
        dtype=None if summary.dtype is None else summary.dtype.value,
        shape=wording.shape_of(summary),
        size=summary.size,
        health=health_of(reading),
        nan=summary.nan,
        neg_inf=summary.neg_inf,
        pos_inf=summary.pos_inf,
        negative=summary.negative,
        zeros=summary.zeros,
        min=summary.min,
        max=summary.max,
        mean=summary.mean,
        histogram=None if summary.histogram is None else list(summary.histogram),
        value=None if summary.values is None else np.array(summary.values, object).reshape(dims).tolist(),
        round=reading.round,
        runs=runs,
        summary=wording.summary_text(summary),
        layer=tree.layers[tree.of_row.item(row)].name if row >= 0 and tree.of_row[row] >= 0 else None,
        source=line and Source(line.file, line.line),
        variables=variable_names(study).get(row, []),
    )


def _first_bad(study: Study, values: Values) -> FirstBad | None:
    origin = first_bad(study)
    if origin is None or origin.source == "lost":
        return None
    call, reading, graph = origin.call, origin.reading, origin.call.function.graph
    name, op_id = _named(study, values, call, reading.op)
    place = birthplace(study, origin, values)
    return FirstBad(
        name=name,
        id=op_id,
        type=graph.ops.type[reading.op],
        call=call.number,
        function=graph.name,
        round=reading.round,
        cause=origin.source,
        nan=reading.summary.nan,
        infinite=reading.summary.infinite,
        size=reading.summary.size,
        source=place.line,
        inputs=[
            recorded_name(given.missing if given.op < 0 else _named(study, values, call, given.op)[0], given.port)
            for given, _ in origin.inputs
        ],
        input_ids=[None if given.op < 0 else _named(study, values, call, given.op)[1] for given, _ in origin.inputs],
        text=wording.origin_text(study, origin, values),
        evidence=wording.origin_evidence(origin),
        statement=place.statement,
        layer=place.layer,
        phase=place.phase,
        gradient_of=study.report.rows.name[place.forward_row] if place.forward_row >= 0 else None,
        spread=origin.reach,
    )


QUESTION = Question(
    values,
    [
        Option(
            "--filter",
            "only the tensors whose name, layer or variable contains a match, or of a line such as train.py:31",
            metavar="REGEX",
        ),
        Option("--call", "the call to list; default: the one that went bad, else the last", metavar="N", type=positive),
    ],
    needs="report",
)
