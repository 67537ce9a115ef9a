"""The ops that Debugger V2 saw run eagerly, as one graph: each run of an op is an op, joined by the tensors' ids."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...formats.protos import text
from ...frameworks.tensorflow.ops import KEY, ROLES, traits_of
from ...model.edges import Input
from ...model.graph_draft import GraphDraft
from ...model.messages import Note
from ...model.names import UniqueNames
from ...model.ops import Frame
from ...model.values import Call, Reading, RecordedFunction, Summary
from .facts import StackFacts
from .summaries import from_debug_mode

_NO_CALLS = Note("These ops ran eagerly, so they form no calls: all count as call 1, and each run of an op is listed.")


def function_arguments(executions: Sequence[Any]) -> dict[bytes, list[list[Summary | None]]]:
    """Gives each call's arguments by the id of its graph. The debugger records one only where an op made it."""
    made: dict[int, tuple[int, bytes]] = {}
    calls = defaultdict(list)
    for execution in executions:
        if execution.graph_id:
            given = (made.get(tensor_id) for tensor_id in execution.input_tensor_ids)
            calls[execution.graph_id].append([None if each is None else from_debug_mode(*each) for each in given])
        if len(execution.tensor_protos) == len(execution.output_tensor_ids):
            for tensor_id, encoded in zip(execution.output_tensor_ids, execution.tensor_protos, strict=True):
                made[tensor_id] = execution.tensor_debug_mode, encoded
    return calls


def eager_call(executions: Sequence[Any], frames: Mapping[bytes, Frame]) -> Call:
    draft, names, facts = GraphDraft(), UniqueNames(), StackFacts(frames)
    made_by: dict[int, Input] = {}
    readings, unused_scalars = [], dict[int, None]()
    for execution in executions:
        op_type = text(execution.op_type)
        op = draft.add_op(names.take(op_type), op_type, ROLES.get(op_type, ""))
        facts.frame_ids[op] = execution.code_location.stack_frame_ids
        for tensor_id in execution.input_tensor_ids:
            given = made_by.get(tensor_id, Input(-1, 0, f"tensor_{tensor_id}"))
            draft.add_edge(op, given)
            unused_scalars.pop(given.op, None)
        made_by |= {tensor_id: Input(op, port) for port, tensor_id in enumerate(execution.output_tensor_ids)}
        # An output that cannot be summarised is left out, and then the ports of the others are unknown.
        if len(execution.tensor_protos) == len(execution.output_tensor_ids):
            for port, encoded in enumerate(execution.tensor_protos):
                summary = from_debug_mode(execution.tensor_debug_mode, encoded)
                readings.append(Reading(op, port, summary))
                if summary.size in (1, None):
                    unused_scalars[op] = None
    graph = draft.finish("eager", KEY, "Debugger V2 dump", traits_of, facts)
    # Nothing marks the loss. It is a number that no op goes on to use.
    graph = dataclasses.replace(graph, outputs=list(unused_scalars), notes=[_NO_CALLS])
    return Call(1, RecordedFunction(graph.name, graph, np.zeros(len(graph.ops), np.bool_)), readings)
