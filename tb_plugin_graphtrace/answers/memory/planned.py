"""Lays a compiler's plan over a typical step."""

from collections.abc import Mapping

import numpy as np

from ...model.columns import Ints, ints
from ...model.graph import Graph
from ...model.memory import Plan, PlannedBuffer
from ...model.names import leaf_of
from ...model.tensors import UNKNOWN_TENSOR, size_in_bytes
from ...model.text import tensor_text
from ...model.timing import Stats
from ...model.units import bytes_text, counted
from ..layers import row_layers
from ..study import Study
from .blocks import EVER, FOREVER, Account, Block, MemoryKind, as_columns
from .kinds import argument_kinds, kinds_by_time, variables
from .step import step_kernels, step_span

_KINDS: dict[str, MemoryKind] = {"argument": "inputs", "constant": "inputs", "result": "results"}


def planned(study: Study, stats: Stats) -> Account | None:
    """Gives the compiler's plan for the step's program that needs the most."""
    timing, trace = study.timing, study.timing.trace
    if not trace.programs or not stats.steps:
        return None
    step, kernels = step_kernels(study, stats)
    kernels = kernels[np.argsort(-trace.start[timing.kernels.event[kernels]])]  # So that the first run is entered last.
    events, rows = timing.kernels.event[kernels], timing.rows_of(kernels)
    of_module = {graph.function: program for program, graph in trace.programs.items()}
    ran: dict[int, dict[str, tuple[int, int]]] = {}  # by program and instruction, its row and its event
    for event, row in zip(events.tolist(), rows.tolist(), strict=True):
        label = trace.labels[trace.label[event]]
        program = of_module.get(label.module) if label.program is None else label.program
        if program is not None and program in trace.programs:
            ran.setdefault(program, {})[label.name] = row, event
    plans = {program: plan for program in ran or trace.programs if (plan := trace.facts.plan(program))}
    if not plans:
        return None
    program = max(plans, key=lambda each: plans[each].reserved_bytes)
    plan, graph, span = plans[program], trace.programs[program], step_span(timing, step)
    times = _times(study, plan, ran.get(program, {}), span[0])
    blocks = as_columns(_blocks(study, plan, graph, ran.get(program, {}), times))
    by_time = kinds_by_time(study, blocks.row, blocks.start, blocks.end)
    is_kept = by_time.among("activations") & (blocks.start > EVER)
    notes = [
        f"With the gaps between its buffers, it reserves {bytes_text(plan.reserved_bytes)}. "
        "What the process holds outside this program is not counted."
    ]
    if len(plans) > 1:
        notes.append(f"This step runs {counted(len(plans), 'program')}, and this one needs the most.")
    span = span[0], max(span[1], int(times.max(initial=0)))
    source = (
        f"Planned, by the compiler for {graph.name} on one device, and laid over step {timing.steps.numbers[step]}."
    )
    return Account("planned", blocks.with_kind(is_kept, "activations"), span, span, source, notes)


def _times(study: Study, plan: Plan, ran: Mapping[str, tuple[int, int]], start: int) -> Ints:
    """Times each moment of the plan. Instructions may overlap or leave no event, so the plan's order is enforced."""
    starts = ints(study.timing.trace.start[ran[name][1]] if name in ran else start for name in plan.order)
    return np.maximum.accumulate(starts) + np.arange(len(starts)) if len(starts) else starts


def _blocks(study: Study, plan: Plan, graph: Graph, ran: Mapping[str, tuple[int, int]], times: Ints) -> list[Block]:
    shown = next((each for each in study.report.graphs if each.graph is graph), None)
    ops = {leaf_of(name): op for op, name in enumerate(graph.ops.name)}
    layers = row_layers(study)
    of_arguments = {} if shown is None else argument_kinds(study, shown)
    stored = _variables_by_shape(study) if shown is None else {}

    def row_of(instruction: str) -> int:
        if instruction in ran:
            return ran[instruction][0]
        return shown.first_row + ops[instruction] if shown is not None and instruction in ops else -1

    def block(buffer: PlannedBuffer) -> Block:
        # A loop's buffer is first filled with zeros, by an instruction that is in no layer.
        in_layers = [name for name in buffer.makers if row_of(name) >= 0 and layers[row_of(name)]]
        maker = [*in_layers, *buffer.makers, "(no op named)"][0]
        op = ops.get(maker, -1)
        tensor = graph.facts.outputs(op)[0] if op >= 0 else UNKNOWN_TENSOR
        shape = tensor_text(tensor) if size_in_bytes(tensor.dtype, tensor.dims) else ""
        if buffer.use == "argument" and stored.get(shape):
            return stored[shape].pop()._replace(bytes=buffer.bytes)
        kind = of_arguments.get(op) or _KINDS.get(buffer.use, "temporaries")
        start, end = (EVER, FOREVER) if buffer.span is None else map(times.item, buffer.span)
        return Block(row_of(maker), buffer.bytes, kind, start, end, shape, graph.ops.name[op] if op >= 0 else maker)

    return list(map(block, plan.buffers))


def _variables_by_shape(study: Study) -> dict[str, list[Block]]:
    """Where a program was compiled from a graph, its arguments have lost their names. Their shapes lead back."""
    main = max(study.report.paired_graphs, key=lambda shown: len(shown.graph.ops), default=None)
    by_shape: dict[str, list[Block]] = {}
    for each in () if main is None else variables(study, main):
        by_shape.setdefault(each.shape, []).append(each)
    return by_shape
