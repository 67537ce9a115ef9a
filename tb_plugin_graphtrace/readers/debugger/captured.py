"""The files in which `capture` records values. `formats/values.py` describes them."""

import dataclasses
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from tensorboard.compat.proto.graph_pb2 import GraphDef

from ...formats.annotations import FORMAT_VERSION
from ...formats.records import OVERHEAD
from ...frameworks.tensorflow.names import function_name
from ...model.code import Code
from ...model.edges import Input
from ...model.messages import Note, UnreadableError
from ...model.values import Call, Reading, RecordedFunction, Values
from ..base import DumpFile
from ..events.code import read_code
from ..graphdef.inlining import read_graph_def
from .framing import records_of
from .op_lists import ListedFacts, dtype_of, listed_function
from .summaries import from_fields


class _Watched(NamedTuple):
    """One run, or one rank, that went bad."""

    calls: list[Call]
    notes: list[Note]
    had_bad_loss: bool

    @property
    def shows_harm(self) -> bool:
        return any(call.harmed != [] for call in self.calls)


def read_captured(files: Sequence[DumpFile]) -> Values:
    functions: dict[bytes, RecordedFunction] = {}
    counts: Counter[str] = Counter()
    single: list[Call] = []
    watched: list[_Watched] = []
    notes: list[Note] = []
    code: Code | None = None
    for file in sorted(files, key=lambda each: each.path):
        records = list(records_of(file))
        with file.blamed():
            if not file.size:
                raise UnreadableError("is empty", "damaged")
            if not records:
                continue
            header = json.loads(records[0])
            if header["format"] > FORMAT_VERSION:
                notes.append(Note("A newer GraphTrace recorded these values. Upgrade to see all that it added."))
            is_read_whole = sum(OVERHEAD + len(record) for record in records) == file.size
            if is_read_whole and any(1 + entry["graph"] >= len(records) for entry in header["calls"]):
                raise UnreadableError("ends before its graphs: it is still being written, or was cut off", "unfinished")
            calls = []
            for entry in header["calls"]:
                if 1 + entry["graph"] >= len(records):  # It was cut off, which has been reported.
                    continue
                graph_def = records[1 + entry["graph"]]
                if graph_def not in functions:
                    functions[graph_def] = _function(graph_def, entry["returned"])
                function = functions[graph_def]
                counts[function.graph.name] += entry["number"] is None
                calls.append(_call(entry, function, entry["number"] or counts[function.graph.name]))
            own_notes = [Note(str(text)) for text in header["notes"]]
            if any(entry["number"] for entry in header["calls"]):
                watched.append(_Watched(calls, own_notes, not header["calls"][-1].get("finite_loss")))
            else:
                single += calls
                notes += own_notes
            if "code" in header:
                code = read_code(json.dumps(header["code"]).encode()).with_statements_of(code)
    # Of the processes of one job, only the one whose batch it was can show the NaN again.
    shown = max(
        reversed(watched), key=lambda each: (each.shows_harm, each.had_bad_loss), default=_Watched([], [], False)
    )
    if len(watched) > 1:
        which = "the newest" if shown is watched[-1] else "the one that shows the most"
        notes.append(Note(f"{len(watched)} runs or ranks that went bad were recorded in this folder. This is {which}."))
    bad_call = shown.calls[-1].number if shown.calls else None
    return Values([*shown.calls, *single], list(dict.fromkeys([*shown.notes, *notes])), code=code, bad_call=bad_call)


def _function(graph_def: bytes, returned: Sequence[Any]) -> RecordedFunction:
    if graph_def.startswith(b"{"):
        return listed_function(json.loads(graph_def), returned)
    graph = read_graph_def(GraphDef.FromString(graph_def), "function")
    by_name = {name: op for op, name in enumerate(graph.ops.name)}
    outputs = [by_name[name] for name in returned]
    name = function_name(graph.function or graph.name)
    graph = dataclasses.replace(graph, name=name, origin="function graph", outputs=outputs)
    return RecordedFunction(name, graph, np.ones(len(graph.ops), np.bool_))


def _call(entry: Any, function: RecordedFunction, number: int) -> Call:
    facts, ops = function.graph.facts, function.graph.ops
    by_name = {op if isinstance(facts, ListedFacts) else name: op for op, name in enumerate(ops.name)}
    readings, runs = [], {}
    for fields in entry["readings"]:
        # A loop's argument that never changes is no op of the inlined graph.
        if (op := by_name.get(fields["op"])) is not None:
            summary = from_fields(dtype_of(fields["dtype"]), fields)
            port, dropped = int(fields["port"]), tuple(map(int, fields.get("dropped", ())))
            readings.append(Reading(op, port, summary, int(fields["round"]), bool(fields.get("meant")), dropped))
            runs[op, port] = int(fields["runs"])
    if isinstance(facts, ListedFacts):
        facts.add_outputs(readings)
    harmed = [Input(by_name[op], int(port)) for op, port in entry["harmed"]] if "harmed" in entry else None
    return Call(int(number), function, readings, runs, bool(entry["well"]), harmed)
