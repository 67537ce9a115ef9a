"""The part of a report that does not depend on the choice of steps, as columns."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from .. import results
from ..answers.labels import labels
from ..answers.lines import user_lines
from ..answers.outline import outline
from ..answers.phases import PHASES, row_phases
from ..answers.plumbing import handed_from, is_plumbing
from ..answers.study import Study
from ..answers.tensors import outputs_of, tensor_at
from ..frameworks.base import framework_named
from ..logdir.graphs import is_helper
from ..model.coded import Codebook
from ..model.columns import group_rows, ints, where
from ..model.edges import EdgeKind
from ..model.messages import Problem
from ..model.names import kernel_function, leaf_of
from ..model.ops import Phase, Role
from ..model.report import JoinedReport
from ..model.rows import Match, Status
from ..model.tensors import UNKNOWN_TENSOR, Tensor
from ..model.timing import StepSpans
from ..model.trace import ANY_CPU, Side
from ..model.units import microseconds
from .efficiency import OpenBatch, open_batch
from .lines import CodeFile, LineInfo, code_files, line_infos
from .outline import ModelNode, model_nodes
from .pictures import GraphInfo, largest_graph, pictures, places
from .short_names import ShortScope, short_scopes
from .tensors import described
from .values import origin_row


@dataclass(frozen=True)
class OpColumns:
    """Columns with one entry per op."""

    name: list[str]
    id: dict[int, str]
    """The id is the graph's name, a colon and the op's name, unless it is listed here."""
    type: list[int]
    """Positions in `Structure.types`."""
    graph: list[int]
    """Positions in `Structure.graphs`. Every op is in exactly one."""
    place: dict[int, str]
    """Where to draw the op, as scopes and a leaf joined by "/". It is the name unless listed here."""
    short: list[int]
    """Positions in `Structure.short_scopes`."""
    short_leaf: dict[int, str]
    """For a kernel that is in no graph, the name of its function, where its own name is longer."""
    node: list[int]
    """Positions in `Structure.model`: the innermost that holds it. An update is its layer's, if it has one."""
    phase: list[int]
    """Positions in `Structure.phases`."""
    line: list[int]
    """Positions in `Structure.lines`, or -1."""
    role: list[Role]
    """What kind of input chip the op can be folded into; "" for an op that works."""
    handed_from: dict[int, list[int]]
    """For the plumbing whose edges do not say it, the ops whose values it hands on."""
    label: dict[int, str]
    """A constant's value, a variable's name, or what it is to a signature."""
    aliases: dict[int, list[str]]
    """More text that search finds the op by: the Profile tab's spellings, and variable names."""
    includes: dict[int, str]
    """For a fused kernel that is in no graph and so keeps a cheap op's name, the type of op that does its work."""
    status: list[Status | None]
    """null when there is no trace."""
    match: list[Match | None]
    fused_into: list[int]
    """An op index, or -1."""
    device: list[int]
    """Positions in `Structure.devices`: where most of its time went, else where it was placed; or -1."""


@dataclass(frozen=True)
class EdgeColumns:
    """Columns with one entry per edge, ordered by consumer, then by argument."""

    source: list[int]
    target: list[int]
    port: list[int]
    """The producer's output; -1 for a control edge."""
    tensor: list[int]
    """Positions in `Structure.tensors`, or -1 where the logs have neither dtype nor shape."""
    results: list[int]
    """The edges that are no arguments, but what a body hands back to its loop or branch, or to a loop's variable."""


@dataclass(frozen=True)
class StepInfo:
    start_us: float
    wall_us: float
    warm_up: bool
    label: str
    """The step's number or tag in the log."""


@dataclass(frozen=True)
class OtherGraph:
    name: str
    ops: int
    helper: bool


@dataclass(frozen=True)
class Notice:
    """Something that the logs lack."""

    text: str
    paste: str | None
    """The code that records it."""


@dataclass(frozen=True)
class Structure:
    """All that does not depend on the choice of steps."""

    run: str
    trace: str | None
    host: str | None
    side: Side
    has_values: bool
    first_bad: int | None
    """The op that made the first NaN."""
    """Which time ranks the ops: device if the trace has any."""
    graphs: list[GraphInfo]
    """Most time first."""
    other_graphs: list[OtherGraph]
    """Logged graphs that are not in this report; `Query.graph` opens one."""
    model: list[ModelNode]
    """What the Model view draws, in the order of the forward pass, each node followed by those in it."""
    phases: list[Phase]
    short_scopes: list[ShortScope]
    files: list[CodeFile]
    lines: list[LineInfo]
    """The user's own that made ops, by file and number."""
    types: list[str]
    devices: list[str]
    tensors: list[results.Tensor]
    ops: OpColumns
    edges: EdgeColumns
    steps: list[StepInfo]
    kind: str | None
    """Of these steps."""
    batches: int
    """In one step."""
    other_kinds: list[results.OtherSteps]
    steps_found_by: str | None
    """How the steps were found, as a sentence."""
    batch: OpenBatch | None
    """null if the graph fixes its batch size."""
    notes: list[Notice]
    problems: list[Problem]


def structure(study: Study) -> Structure:
    report, timing = study.report, study.report.timing
    drawn, largest = pictures(study), largest_graph(report)
    devices: Codebook[str] = Codebook()
    tensors: Codebook[Tensor] = Codebook()
    scopes, short = short_scopes(study)
    ops, edges = _ops(study, drawn, devices, short), _edges(study, tensors)
    return Structure(
        run=report.run,
        trace=report.trace,
        host=report.host,
        side=timing.side if timing else "host",
        graphs=list(drawn.values()),
        other_graphs=[OtherGraph(each.name, len(each.ops), is_helper(each, largest)) for each in report.other_graphs],
        model=model_nodes(study),
        phases=list(PHASES),
        short_scopes=scopes,
        files=code_files(study),
        lines=line_infos(study),
        types=list(report.rows.type.values),
        devices=devices.values,
        tensors=[described(tensor) for tensor in tensors.values],
        ops=ops,
        edges=edges,
        steps=_steps(timing.steps) if timing else [],
        kind=timing.steps.kind if timing else None,
        batches=timing.steps.batches if timing else 1,
        other_kinds=[results.OtherSteps(*other) for other in timing.steps.others] if timing else [],
        steps_found_by=timing.steps.found_by if timing else None,
        batch=open_batch(study),
        notes=[Notice(f"{note.text} {note.remedy}".strip(), note.paste) for note in report.notes],
        problems=list(report.problems),
        has_values=report.values is not None and bool(report.values.rows),
        first_bad=origin_row(study),
    )


def _ops(study: Study, drawn: dict[int, GraphInfo], devices: Codebook[str], short: list[int]) -> OpColumns:
    report, rows = study.report, study.report.rows
    position, graphs = {graph: index for index, graph in enumerate(drawn)}, rows.graph.tolist()
    return OpColumns(
        name=list(rows.name),
        id={row: own for row, own in enumerate(rows.id) if own != f"{drawn[graphs[row]].name}:{rows.name[row]}"},
        type=rows.type.codes.tolist(),
        graph=[position[graph] for graph in graphs],
        place=places(study),
        short=short,
        short_leaf={
            row: function
            for row in where(~rows.on_graph)
            if (function := kernel_function(rows.name[row])) != rows.name[row]
        },
        node=outline(study).of_row.tolist(),
        phase=row_phases(study).codes.tolist(),
        line=user_lines(study).of_row.tolist(),
        role=_roles(report),
        handed_from={
            shown.first_row + op: [shown.first_row + maker for maker in makers]
            for shown in report.graphs
            for op, makers in handed_from(shown.graph).items()
        },
        label=labels(report, np.ones(len(rows), np.bool_)),
        aliases=_aliases(report),
        includes={
            row: worker
            for row in where(~rows.on_graph)
            if (worker := framework_named(rows.framework[row]).fused_worker(rows.type[row]))
            and worker not in leaf_of(rows.name[row])
        },
        status=report.outcomes.status.tolist(),
        match=report.outcomes.match.tolist(),
        fused_into=report.outcomes.fused_into.tolist(),
        device=[devices.code(device) if device else -1 for device in _devices(report)],
    )


def _roles(report: JoinedReport) -> list[Role]:
    roles = report.rows.role.tolist()
    for shown in report.graphs:
        for op in where(is_plumbing(shown.graph)):
            roles[shown.first_row + op] = "identity"
    return roles


def _aliases(report: JoinedReport) -> dict[int, list[str]]:
    aliases: dict[int, list[str]] = defaultdict(list)
    if report.timing is not None:
        groups, traced, types = report.timing.groups, report.timing.trace.labels, report.rows.type.tolist()
        for row, index in zip(groups.row.tolist(), groups.label.tolist(), strict=True):
            name, label = report.rows.name[row], traced[index]
            for spelled in (label.text, label.origin, f"{label.name}:{label.type}" if label.type else ""):
                if spelled not in ("", name, f"{name}:{types[row]}") and spelled not in aliases[row]:
                    aliases[row].append(spelled)
    for shown in (each for each in report.graphs if each.graph.captured):
        for op in range(len(shown.graph.ops)):
            if name_in_code := shown.graph.facts.captured_as(op):
                aliases[shown.first_row + op].append(name_in_code)
    return dict(aliases)


def _devices(report: JoinedReport) -> list[str]:
    """Where most of each row's time went, else where the graph placed it."""
    devices = [""] * len(report.rows)
    for shown in report.graphs:
        devices[shown.rows] = shown.graph.ops.device.tolist()
    if (timing := report.timing) is not None:
        groups = timing.groups
        order = np.lexsort((groups.time, groups.on_device))
        for row, (device, _) in zip(groups.row[order].tolist(), groups.processor.take(order).tolist(), strict=True):
            if device != ANY_CPU or not devices[row]:
                devices[row] = device
    return devices


def _edges(study: Study, tensors: Codebook[Tensor]) -> EdgeColumns:
    sources, targets, ports, kinds = [ints([])], [ints([])], [ints([])], [ints([])]
    for shown in study.report.graphs:
        edges = shown.graph.edges
        sources.append(edges.producer[edges.awaited] + shown.first_row)
        targets.append(edges.consumer[edges.awaited] + shown.first_row)
        ports.append(edges.port[edges.awaited])
        kinds.append(edges.kind[edges.awaited])
    source, target, port = (np.concatenate(parts) for parts in (sources, targets, ports))

    def code(row: int, output: int) -> int:
        tensor = tensor_at(outputs_of(study, row), output) if output >= 0 else UNKNOWN_TENSOR
        if tensor.dtype is None and tensor.dims is None:
            return -1
        return tensors.code(Tensor(tensor.dtype, tensor.dims, tensor.elements, inferred=tensor.inferred))

    examples, same_tensor = group_rows(source, port)
    codes = ints(map(code, source[examples].tolist(), port[examples].tolist()))
    handed_back = where(np.concatenate(kinds) == EdgeKind.RESULT)
    return EdgeColumns(source.tolist(), target.tolist(), port.tolist(), codes[same_tensor].tolist(), handed_back)


def _steps(steps: StepSpans) -> list[StepInfo]:
    return [
        StepInfo(microseconds(start), microseconds(wall), index < steps.warm_up, label)
        for index, (start, wall, label) in enumerate(zip(steps.start, steps.wall, steps.numbers, strict=True))
    ]
