"""Everything about one op, with other ops by their rows. The tab shows it as it is."""

import dataclasses
import functools
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ...answers.cost.shapes import shapes_note
from ...answers.counts import RegionRuns, region_runs
from ...answers.layers import layer_tree
from ...answers.lines import row_stacks, source_of
from ...answers.neighbours import fused_members, timed_producers
from ...answers.phases import row_phases
from ...answers.row_kernels import kernels_of
from ...answers.scopes import row_scopes
from ...answers.study import Study, remembered_per_choice
from ...answers.tensors import outputs_of, tensor_at
from ...answers.variables import Access, variable_use
from ...frameworks.gpu import readable_name
from ...model import tensors
from ...model.columns import distinct
from ...model.edges import Input
from ...model.messages import GraphTraceError
from ...model.ops import Source
from ...model.report import JoinedReport
from ...model.rows import Match, ShownGraph
from ...model.text import attribute_text, dtype_text, shape_text
from ...model.timing import OUTSIDE, Processor, Stats, Timing
from ...model.trace import Side
from ...model.units import PS_PER_US, counted, microseconds
from ...source_paths import within_package
from ..shared.source import StackFrame


@dataclass(frozen=True)
class Tensor:
    dtype: str | None
    shape: str | None
    """For people: "?×13×13×16", "scalar", or a tuple's first elements."""
    bytes: int | None = None
    dims: tuple[int | None, ...] | None = None
    """Null if the rank is unknown, and for a tuple."""
    elements: tuple["Tensor", ...] = ()
    """Of a tuple."""
    inferred: bool = False
    """Whether the shape was worked out from other ops and the batch size, since no file has all of it."""


@dataclass(frozen=True)
class Kernel:
    name: str
    side: Side
    device: str
    match: Match | None
    count: int
    total_us: float


@dataclass(frozen=True)
class Variable:
    name: str | None
    access: Access


@dataclass(frozen=True)
class Rounds:
    """The runs of a loop's body, or of one side of a branch."""

    name: str
    count: int
    """In the chosen steps. It is that of the ops in it, so it is too low if the profiler skipped them all."""


@dataclass(frozen=True)
class OpInput:
    op: int
    """-1 for a producer that is not in the graph."""
    name: str
    port: int
    tensor: Tensor


@dataclass(frozen=True)
class OpDetails:
    op: int
    reason: str | None
    """Why it has its status; null when there is no trace."""
    outputs: list[Tensor]
    kernels: list[Kernel]
    """What ran for this op in the chosen steps, spelled as in the trace."""
    kernel_titles: list[str]
    """For each, the name of its function, where its own is C++."""
    summary: str | None
    """What it is, where its name hides that."""
    ran_at_us: list[float]
    """The start and end of a step that has it, a chosen one if it can be; else of its first event. Or empty."""
    fused: list[int]
    """The ops that ran inside this op's kernel."""
    timed_producers: list[int]
    """The nearest ops upstream that have time, for the timeline's arrows."""
    timed_steps: list[int]
    """The steps of the trace in which it has time on `Structure.side`."""
    timed_step_us: list[float]
    inputs: list[OpInput] | None = None
    """In argument order; null when no graph says."""
    arguments: list[Tensor] = field(default_factory=list)
    """Where no graph says, the tensors that the trace recorded it to be called with."""
    control_inputs: list[int] = field(default_factory=list)
    consumers: list[int] = field(default_factory=list)
    attrs: dict[str, str] = field(default_factory=dict)
    """Large tensors are summarised."""
    variable: Variable | None = None
    """For a variable, or a read or write of one."""
    captured_as: str | None = None
    """The Python name of a captured constant."""
    source: Source | None = None
    stack: list[StackFrame] = field(default_factory=list)
    rounds: list[Rounds] = field(default_factory=list)


def details(study: Study, stats: Stats, row: int) -> OpDetails:
    report, timing = study.report, study.report.timing
    if not 0 <= row < len(report.rows):
        raise GraphTraceError("That op is no longer in the logs. Reload the page.")
    reason = report.outcomes.reason[row]
    rounds = region_runs(report, stats, row)
    if any(each.runs for each in rounds):
        reason = f"{reason} {_rounds_text(rounds, stats)}"
    elif report.outcomes.status[row] == "ran" and not stats.count[row] and not _holds_ops(report, row):
        reason = f"{reason} It left no event in the chosen steps."
    if shapes := shapes_note(study, stats, row):
        reason = f"{reason} {shapes}"
    kernels = _kernels(timing, stats, row) if timing else []
    timed_steps, timed_step_us = _step_times(study, row) if timing else ([], [])
    from_trace = OpDetails(
        op=row,
        source=source_of(study, row),
        stack=_stack_of(study, row),
        reason=reason,
        outputs=[described(tensor) for tensor in outputs_of(study, row)],
        kernels=kernels,
        kernel_titles=[readable_name(kernel.name) for kernel in kernels],
        summary=_summary(study, row),
        ran_at_us=_where_it_ran(study, stats, _charged_row(report, row)) if timing else [],
        fused=fused_members(study)[row],
        timed_producers=timed_producers(study, row) if stats.count[row] else [],
        timed_steps=timed_steps,
        timed_step_us=timed_step_us,
        rounds=[Rounds(each.name, each.runs) for each in rounds],
    )
    shown = report.graph_of(row)
    return from_trace if shown is None else _with_graph(from_trace, study, shown)


@functools.lru_cache(maxsize=1 << 10)  # An export asks for every op's, and many are alike.
def described(tensor: tensors.Tensor) -> Tensor:
    elements = tuple(map(described, tensor.elements))
    return Tensor(dtype_text(tensor), shape_text(tensor), tensor.bytes, tensor.dims, elements, tensor.inferred)


def _stack_of(study: Study, row: int) -> list[StackFrame]:
    is_users = study.report.code.is_users
    return [
        StackFrame(file if is_users(file) else within_package(file), line, function, not is_users(file))
        for file, function, line, _ in row_stacks(study)[row]
    ]


def _summary(study: Study, row: int) -> str | None:
    scope, layer = row_scopes(study)[row], layer_tree(study).of_row.item(row)
    phase = row_phases(study)[row]
    if layer < 0 or not layer_tree(study).layers[layer].depth or study.report.rows.role[row]:
        return None
    where = f"{layer_tree(study).layers[layer].name}{', in a loop' if scope.in_loop else ''}"
    return f"In the update of {where}." if phase == "optimizer" else f"In the {phase} pass of {where}."


def _charged_row(report: JoinedReport, row: int) -> int:
    worker: int = report.outcomes.fused_into.item(row)
    return row if worker < 0 else worker


def _step_times(study: Study, row: int) -> tuple[list[int], list[float]]:
    """Only the steps in which it ran, or an exported page would grow as the ops times the steps."""
    kernels, own = study.timing.kernels, kernels_of(study, row)
    if not own.size:
        return [], []
    own = own[study.timing.groups.on_main_side[kernels.group[own]] & (kernels.step[own] != OUTSIDE)]
    step = kernels.step[own]
    steps = distinct(step)
    return steps.tolist(), (np.bincount(steps.searchsorted(step), kernels.time[own]) / PS_PER_US).round(3).tolist()


@remembered_per_choice
def _chosen_steps(study: Study, stats: Stats) -> set[int]:
    return set(stats.steps)


def _where_it_ran(study: Study, stats: Stats, row: int) -> list[float]:
    timing, steps, kernels = study.timing, study.timing.steps, kernels_of(study, row)
    own = set(timing.kernels.step[kernels].tolist())
    if step_list := sorted(own & _chosen_steps(study, stats)) or sorted(own - {OUTSIDE}):
        return [microseconds(steps.start[step_list[0]]), microseconds(steps.end[step_list[0]])]
    if not own:
        return []
    start = timing.trace.start[timing.kernels.event[kernels]].min()
    return [microseconds(start), microseconds(start + timing.kernels.time[kernels].sum())]


def _holds_ops(report: JoinedReport, row: int) -> bool:
    shown = report.graph_of(row)
    return shown is not None and row - shown.first_row in shown.graph.regions_of


def _rounds_text(rounds: list[RegionRuns], stats: Stats) -> str:
    total = sum(each.runs for each in rounds)
    if rounds[0].kind == "body":
        per_step = f"{total / len(stats.steps):,.1f}".removesuffix(".0")
        return f"Its body ran {counted(total, 'time')} in the chosen steps, which is {per_step} a step."
    sides = ", ".join(f"{each.runs:,} through {each.name}" for each in rounds)
    return f"By their events, it ran {counted(total, 'time')} in the chosen steps: {sides}."


def _with_graph(from_trace: OpDetails, study: Study, shown: ShownGraph) -> OpDetails:
    first, facts = shown.first_row, shown.graph.facts
    op = shown.graph.op(from_trace.op - first)
    use = variable_use(op)
    return dataclasses.replace(
        from_trace,
        inputs=[_input(study, first, given) for given in op.inputs] if shown.graph.has_edges else None,
        arguments=[] if shown.graph.has_edges else [described(each) for each in facts.arguments(op.index)],
        control_inputs=[first + producer for producer in op.control_inputs],
        consumers=[first + consumer for consumer in op.consumers],
        attrs={name: attribute_text(value) for name, value in facts.attributes(op.index).items()},
        variable=None if use is None else Variable(facts.given_name(use.variable), use.access),
        captured_as=facts.captured_as(op.index),
    )


def _input(study: Study, first_row: int, given: Input) -> OpInput:
    if given.op < 0:
        return OpInput(-1, given.missing, given.port, described(tensors.UNKNOWN_TENSOR))
    row = first_row + given.op
    # Its size is reported once, on the op that made it.
    tensor = tensor_at(outputs_of(study, row), given.port)
    tensor = tensor if tensor.bytes is None else dataclasses.replace(tensor, bytes=None)
    return OpInput(row, study.report.rows.name[row], given.port, described(tensor))


def _kernels(timing: Timing, stats: Stats, row: int) -> list[Kernel]:
    groups = timing.groups
    alike: dict[tuple[str, Processor], list[int]] = defaultdict(list)
    for group in groups.of_row(row):
        if stats.group_count[group]:
            alike[timing.trace.labels[groups.label[group]].text, groups.processor[group]].append(group)
    kernels = [
        Kernel(
            name=name,
            side=processor.side,
            device=processor.device,
            match=groups.match[own[0]],
            count=int(stats.group_count[own].sum()),
            total_us=round(float(stats.group_us[own].sum()), 3),
        )
        for (name, processor), own in alike.items()
    ]
    return sorted(kernels, key=lambda kernel: -kernel.total_us)
