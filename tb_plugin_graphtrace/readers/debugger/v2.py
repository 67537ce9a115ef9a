"""The dumps of Debugger V2: six files with one prefix, each a series of DebugEvent records."""

import dataclasses
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...formats.protos import DebugEvent, text
from ...frameworks.tensorflow.names import function_name
from ...model.messages import Note, UnreadableError
from ...model.names import UniqueNames
from ...model.ops import Frame, Trait, having
from ...model.values import Call, Reading, RecordedFunction, Summary, Values
from ..base import DumpFile
from .framing import records_of
from .summaries import from_debug_mode
from .v2_calls import call_starts
from .v2_eager import eager_call, function_arguments
from .v2_graphs import FunctionBuilder, TracedGraph

_DEFAULT_BUFFER = 1000
_MAX_EAGER_OPS = 100_000
_DUMP_LINE = 'tf.debugging.experimental.enable_dump_debug_info("logs/run1", "FULL_HEALTH", circular_buffer_size=-1)'
_LOST = Note(
    "The debugger's ring buffer has dropped its oldest records.",
    _DUMP_LINE,
    "Dump with circular_buffer_size=-1 to keep every record.",
)
_LOST_COUNT = dataclasses.replace(_LOST, text=f"{_LOST.text} Calls count from the first that is left.")
_NO_HEALTH = Note(
    "The mode of this dump records no values, so it cannot show a NaN.", _DUMP_LINE, "Dump with FULL_HEALTH."
)
_NOTHING = Note(
    "The debugger's dump holds no tensor. It is written when the script ends, and only functions that are traced after "
    "it is turned on are watched.",
    _DUMP_LINE,
    "Turn it on before building the model.",
    blocks=True,
)


class _Trace(NamedTuple):
    graph: TracedGraph
    op_name: str
    port: int
    summary: Summary


class _Started(NamedTuple):
    """A call, before it has a number."""

    position: int  # of its first record
    # Its function's name and how many variables that writes. One that is traced again goes on counting.
    kind: tuple[str, int]
    function: RecordedFunction
    readings: list[Reading]


def read_v2(files: Sequence[DumpFile]) -> Values:
    sets: dict[str, dict[str, DumpFile]] = defaultdict(dict)
    for file in files:
        prefix, _, suffix = file.path.rpartition(".")
        sets[prefix][suffix] = file
    # The prefix holds the time at which the dump began.
    newest = max(sets)
    dump, notes = sets[newest], []
    if len(sets) > 1:
        notes.append(Note(f"This folder holds {len(sets)} dumps of Debugger V2. This is the newest, {newest}."))
    for suffix in ("graphs", "graph_execution_traces", "execution"):
        if suffix not in dump:
            with next(iter(dump.values())).blamed():
                raise UnreadableError(f"lacks {newest}.{suffix}, which belongs beside it", "damaged")

    frames, graphs = _frames(dump), _traced_graphs(dump)
    traces = list(_traces(dump, graphs))
    executions = [event.execution for event in _events(dump, "execution") if event.HasField("execution")]
    calls, lost = _function_calls(traces, executions, frames)
    if not traces and len(executions) == _DEFAULT_BUFFER:
        lost = _LOST
    if len(executions) > _MAX_EAGER_OPS:
        notes.append(Note(f"Only the first {_MAX_EAGER_OPS:,} of the {len(executions):,} eager ops are read."))
    # Where functions do the training, the eager ops only make the variables and call them.
    if executions and not any(_count_writes(each) for each in {call.function for call in calls}):
        with dump["execution"].blamed():
            calls.append(eager_call(executions[:_MAX_EAGER_OPS], frames))
    calls = [call for call in calls if call.readings]
    if not traces and not executions:
        notes.append(_NOTHING)
    elif all(reading.summary.is_bad is None for call in calls for reading in call.readings):
        notes.append(_NO_HEALTH)
    return Values(calls, notes, lost, slows_ops=True)


def _events(dump: Mapping[str, DumpFile], suffix: str) -> Iterator[Any]:
    if suffix in dump:
        with dump[suffix].blamed():
            yield from map(DebugEvent.FromString, records_of(dump[suffix]))


def _frames(dump: Mapping[str, DumpFile]) -> dict[bytes, Frame]:
    paths = [text(event.source_file.file_path) for event in _events(dump, "source_files")]
    frames = {}
    for event in _events(dump, "stack_frames"):
        place = event.stack_frame_with_id.file_line_col
        if 0 <= place.file_index < len(paths):
            frames[event.stack_frame_with_id.id] = Frame(paths[place.file_index], text(place.func), place.line)
    return frames


def _traced_graphs(dump: Mapping[str, DumpFile]) -> dict[bytes, TracedGraph]:
    graphs: dict[bytes, TracedGraph] = {}
    for event in _events(dump, "graphs"):
        if event.HasField("debugged_graph"):
            record = event.debugged_graph
            outer = graphs.get(record.outer_context_id)
            graph = graphs[record.graph_id] = TracedGraph(record.graph_id, text(record.graph_name), outer)
            if outer is not None:
                outer.parts.append(graph)
        elif event.graph_op_creation.graph_id in graphs:
            graphs[event.graph_op_creation.graph_id].parts.append(event.graph_op_creation)
    return graphs


def _traces(dump: Mapping[str, DumpFile], graphs: Mapping[bytes, TracedGraph]) -> Iterator[_Trace]:
    if "graph_execution_traces" not in dump:
        return
    unknown = 0
    with dump["graph_execution_traces"].blamed():
        for event in _events(dump, "graph_execution_traces"):
            trace = event.graph_execution_trace
            if trace.tfdbg_context_id in graphs:
                summary = from_debug_mode(trace.tensor_debug_mode, trace.tensor_proto)
                yield _Trace(graphs[trace.tfdbg_context_id], text(trace.op_name), trace.output_slot, summary)
            else:
                unknown += 1
        if unknown:
            raise UnreadableError(f"holds {unknown:,} tensors of graphs that the dump lacks", "damaged")


def _count_writes(function: RecordedFunction) -> int:
    return int(having(function.graph.ops.traits, Trait.WRITES_VARIABLE).sum())


def _function_calls(
    traces: Sequence[_Trace], executions: Sequence[Any], frames: Mapping[bytes, Frame]
) -> tuple[list[Call], Note | None]:
    """Gives the calls in the order in which they began, and a note if the oldest are lost."""
    lineages = {graph: graph.lineage for graph in {trace.graph for trace in traces}}
    ran = {graph for lineage in lineages.values() for graph in lineage}
    by_root: dict[TracedGraph, list[int]] = defaultdict(list)
    for position, trace in enumerate(traces):
        by_root[lineages[trace.graph][0]].append(position)
    names, is_cut = UniqueNames(), len(traces) == _DEFAULT_BUFFER
    started: list[_Started] = []
    arguments = function_arguments(executions)
    for root, positions in by_root.items():
        builder = FunctionBuilder(root, ran, frames)
        function = builder.build(names.take(root.name or "graph"))
        ops = ((each, builder.ops.get(traces[each].graph, {}).get(traces[each].op_name)) for each in positions)
        own = [(position, op) for position, op in ops if op is not None]
        if not own:
            continue
        depths = [len(lineages[traces[position].graph]) for position, _ in own]
        outermost = min(depths)
        tensors = [(op, traces[each].port) for each, op in own]
        starts, lacks_start = call_starts(
            [each if depth == outermost else None for each, depth in zip(tensors, depths, strict=True)]
        )
        is_cut |= lacks_start
        kind = root.name, _count_writes(function)
        # Counted from the end, since either buffer may have dropped its oldest records.
        given: list[list[Summary | None]] = [[]] * len(starts) + arguments.get(root.id, [])
        for start, end, summaries in zip(starts, [*starts[1:], len(own)], given[-len(starts) :], strict=True):
            rounds = Counter[tuple[int, int]]()
            readings = _argument_readings(function, summaries)
            for (position, _), tensor in zip(own[start:end], tensors[start:end], strict=True):
                rounds[tensor] += 1
                readings.append(Reading(*tensor, traces[position].summary, rounds[tensor]))
            started.append(_Started(own[start][0], kind, function, readings))
        builder.facts.add_outputs(started[-1].readings)
    return _numbered(sorted(started, key=lambda each: each.position), executions, len(traces), is_cut)


def _argument_readings(function: RecordedFunction, summaries: Sequence[Summary | None]) -> list[Reading]:
    """A function's first ops are its arguments, in order."""
    types = function.graph.ops.type
    leading = itertools.takewhile(lambda op: types[op] == "Placeholder", range(len(types)))
    return [Reading(op, 0, summary) for op, summary in zip(leading, summaries, strict=False) if summary is not None]


def _numbered(
    started: Sequence[_Started], executions: Sequence[Any], trace_count: int, is_cut: bool
) -> tuple[list[Call], Note | None]:
    """The calls of functions are in a buffer of the same size, which fills later. It shows how many were dropped."""
    made = Counter(function_name(text(each.op_type)) for each in executions)
    kept = Counter(each.kind for each in started)
    kinds = Counter(name for name, _ in kept)
    dropped = Counter({kind: max(made[kind[0]] - count, 0) for kind, count in kept.items() if kinds[kind[0]] == 1})
    is_cut |= dropped.total() > 0
    is_counted = len(executions) < trace_count and all(kind in dropped and made[kind[0]] for kind in kept)
    counts, calls = dropped if is_counted else Counter(), []
    for each in started:
        counts[each.kind] += 1
        calls.append(Call(counts[each.kind], each.function, each.readings))
    return calls, (_LOST if is_counted else _LOST_COUNT) if is_cut else None
