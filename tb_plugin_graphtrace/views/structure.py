"""The part of a report that does not depend on the choice of steps, as columns."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..answers.device.kernels import is_graph_replay
from ..answers.lines import user_lines
from ..answers.outline import outline
from ..answers.phases import PHASES, row_phases
from ..answers.plumbing import handed_from, is_plumbing
from ..answers.study import Study, remembered
from ..logdir.reading.graphs import is_helper
from ..model.coded import Codebook, Coded
from ..model.columns import Ints, ints
from ..model.messages import Note, Problem
from ..model.ops import Phase, Role
from ..model.report import JoinedReport
from ..model.rows import Match, Status
from ..model.timing import OtherSteps, StepSpans
from ..model.trace import ANY_CPU, Side
from ..model.units import microseconds
from ..questions.lines import CodeFile, code_files
from .drawn_scopes import DrawnScopes, drawn_scopes
from .edges import EdgeColumns, edge_columns
from .lines import LineInfo, line_infos
from .measurements import is_large
from .outline import ModelNode, model_nodes
from .pictures import GraphInfo, largest_graph, pictures
from .shapes import Shapes, shapes
from .texts import OpTexts, all_texts
from .values import origin_row

_MOST_PREVIEWED = 200_000


@dataclass(frozen=True)
class OpColumns:
    """Columns with one entry per op."""

    type: Ints
    """Positions in `Structure.types`."""
    graph: Ints
    """Positions in `Structure.graphs`. Every op is in exactly one."""
    node: Ints
    """Positions in `Structure.model`: the innermost that holds it. An update is its layer's, if it has one."""
    phase: Ints
    """Positions in `Structure.phases`."""
    line: Ints
    """Positions in `Structure.lines`, or -1."""
    role: Coded[Role]
    """What kind of input chip the op can be folded into; "" for an op that works."""
    handed_from: dict[int, list[int]]
    """For the plumbing whose edges do not say it, the ops whose values it hands on."""
    status: Coded[Status | None]
    """null when there is no trace."""
    match: Coded[Match | None]
    fused_into: Ints
    """An op index, or -1."""
    device: Ints
    """Positions in `Structure.devices`: where most of its time went, else where it was placed; or -1."""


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
class Structure:
    """The part of a report that does not depend on the choice of steps."""

    version: str
    """Every later request about this report names it, since op numbers mean nothing in another."""
    run: str
    trace: str | None
    host: str | None
    side: Side
    """Which time ranks the ops: device if the trace has any."""
    has_values: bool
    first_bad: int | None
    """The op that made the first NaN."""
    graphs: list[GraphInfo]
    """Most time first."""
    other_graphs: list[OtherGraph]
    """Logged graphs that are not in this report; `Query.graph` opens one."""
    model: list[ModelNode]
    """What the Model view draws, in the order of the forward pass, each node followed by those in it."""
    phases: list[Phase]
    scopes: DrawnScopes
    files: list[CodeFile]
    lines: list[LineInfo]
    """The user's own that made ops, by file and number."""
    types: list[str]
    mostly_kernels: bool
    """Whether the table of kernels says more than that of ops."""
    devices: list[str]
    ops: OpColumns
    texts: OpTexts | None
    """null for a large report."""
    edges: EdgeColumns
    shapes: Shapes | None
    """null for a large report. The tab asks for its shapes and its further measures once the times are drawn."""
    steps: list[StepInfo]
    kind: str | None
    """Of these steps."""
    batches: int
    """In one step."""
    other_kinds: list[OtherSteps]
    steps_found_by: str | None
    """How the steps were found, as a sentence."""
    notes: list[Note]
    problems: list[Problem]


@remembered
def structure(study: Study) -> Structure:
    report, timing = study.report, study.report.timing
    drawn, largest = pictures(study), largest_graph(report)
    devices, device = _devices(report)
    return Structure(
        version=study.version,
        run=report.run,
        trace=report.trace,
        host=report.host,
        side=timing.side if timing else "host",
        graphs=list(drawn.values()),
        other_graphs=[OtherGraph(each.name, len(each.ops), is_helper(each, largest)) for each in report.other_graphs],
        model=model_nodes(study),
        phases=list(PHASES),
        scopes=drawn_scopes(study),
        files=code_files(study),
        lines=line_infos(study),
        types=list(report.rows.type.values),
        mostly_kernels=is_graph_replay(study),
        devices=devices,
        ops=_ops(study, drawn, device),
        texts=None if is_large(study) else all_texts(study),
        edges=edge_columns(report),
        shapes=None if is_large(study) else shapes(study),
        steps=_steps(timing.steps) if timing else [],
        kind=timing.steps.kind if timing else None,
        batches=timing.steps.batches if timing else 1,
        other_kinds=list(timing.steps.others) if timing else [],
        steps_found_by=timing.steps.found_by if timing else None,
        notes=list(report.notes),
        problems=list(report.problems),
        has_values=report.values is not None and bool(report.values.rows),
        first_bad=origin_row(study),
    )


def preview(study: Study) -> Structure | None:
    """Outlines a graph whose trace is still being read, unless it is so huge that this would hold up the times."""
    return structure(study) if len(study.report.rows) <= _MOST_PREVIEWED else None


def _ops(study: Study, drawn: dict[int, GraphInfo], device: Ints) -> OpColumns:
    report, rows = study.report, study.report.rows
    position = np.zeros(len(report.graphs) + 1, np.int32)
    position[list(drawn)] = np.arange(len(drawn))
    return OpColumns(
        type=rows.type.codes,
        graph=position[rows.graph],
        node=outline(study).of_row,
        phase=row_phases(study).codes,
        line=user_lines(study).of_row,
        role=_roles(report),
        handed_from={
            shown.first_row + op: [shown.first_row + maker for maker in makers]
            for shown in report.graphs
            for op, makers in handed_from(shown.graph).items()
        },
        status=report.outcomes.status,
        match=report.outcomes.match,
        fused_into=report.outcomes.fused_into,
        device=device,
    )


def _roles(report: JoinedReport) -> Coded[Role]:
    roles = report.rows.role
    codes = roles.codes.astype(np.int32)
    for shown in report.graphs:
        codes[shown.rows][is_plumbing(shown.graph)] = len(roles.values)
    return Coded(codes, [*roles.values, "identity"])


def _devices(report: JoinedReport) -> tuple[list[str], Ints]:
    """The distinct ones, and each row's: where most of its time went, else where the graph placed it; or -1."""
    book: Codebook[str] = Codebook()

    def codes_of(names: Iterable[str]) -> Ints:
        return ints(book.code(name) if name else -1 for name in names)

    device = np.full(len(report.rows), -1)
    for shown in report.graphs:
        placed = shown.graph.ops.device
        device[shown.rows] = codes_of(placed.values)[placed.codes]
    if (timing := report.timing) is not None:
        groups, processor = timing.groups, timing.groups.processor
        ran_on = codes_of(each.device for each in processor.values)[processor.codes]
        is_named = ran_on != book.code(ANY_CPU)
        best_first = np.lexsort((groups.time, groups.on_device, is_named))[::-1]
        rows, first = np.unique(groups.row[best_first], return_index=True)
        best = best_first[first]
        device[rows] = np.where(is_named[best] | (device[rows] < 0), ran_on[best], device[rows])
    # Their colours go by the order in which the rows first name them.
    used, first = np.unique(device[device >= 0], return_index=True)
    used, names = used[np.argsort(first)], book.values
    position = np.full(len(names) + 1, -1, np.int32)
    position[used] = np.arange(len(used))
    return [names[code] for code in used], position[device]


def _steps(steps: StepSpans) -> list[StepInfo]:
    return [
        StepInfo(microseconds(start), microseconds(wall), index < steps.warm_up, label)
        for index, (start, wall, label) in enumerate(zip(steps.start, steps.wall, steps.numbers, strict=True))
    ]
