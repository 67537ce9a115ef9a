"""Gives every row a status, with a reason that claims no more than the files show."""

import re

from ..model.graph import Graph, Op, reachable
from ..model.report import Report, Row, ShownGraph, Status, Timing
from ..model.trace import Kind
from .branches import untaken_ops
from .fusion import fused_worker_type
from .placement import optimized_names

_SIDE_EFFECT = re.compile(
    r"Assign\w*VariableOp|Resource(Sparse)?(Apply|Scatter|StridedSliceAssign)\w*|Print(V2)?|Assert|Write\w*Summary"
)
_RETURNED = re.compile(r"Identity(_\d+)?")

_RAN = "It has time of its own in the trace."
_FOLDED = "It ran only while TensorFlow optimized the graph, which replaced it with a constant."
_GUESSED = "No kernel has its exact name. The time is that of the one kernel whose name is much like it: a guess."
_APART = {
    "model": "It ran, but it is in no logged graph, so its inputs are unknown.",
    "data": "It is part of the tf.data input pipeline, which is in no logged graph.",
    "eager": "It ran eagerly, outside any graph. This row holds every eager op of its type.",
}
_FUSED_APART = " It is a fused kernel, named after its last op, so this time includes the {worker} in it."
_INPUTS = {
    "constant": "It is a constant: it holds a value and does no work.",
    "variable": "It is a variable. The ops that read and write it do the work.",
    "placeholder": "It is an argument: its value is fed in.",
    "": "It is a loop variable: it carries a value from one iteration to the next.",
}
_UNUSED = (
    "Nothing that ran uses its output, so TensorFlow pruned it. To keep it, return or fetch its result, "
    "or make an op that runs depend on it with tf.control_dependencies."
)
_INLINED = "This call has no kernel of its own: the ops of its function, named under it, hold the time."
_LOWERED = "This loop or branch has no kernel of its own: the ops named under it hold the time."
_OPTIMIZED = (
    "Its result is needed, but the logged optimized graph no longer has it: "
    "it was folded, merged with an equal op, or bypassed."
)
_NOT_RECORDED = (
    "Its result is needed, but the profiler left no event for it. It skips cheap ops, "
    "and with no optimized graph in the logs, the optimizer may also have removed it."
)
_SKIPPED = "It is in the optimized graph, but the profiler left no event for it, as it does for cheap ops."
_COMPILED = "XLA compiled this function, and no kernel carries this op's name: it was fused, folded or removed."
_NO_KERNEL = "The profiler left no event for this instruction. Those that only rename or regroup data launch no kernel."
_TO_NAME_ALL = " Run with XLA_FLAGS=--xla_gpu_enable_command_buffer= and every kernel will name its instruction."
_REPLAYED = "XLA replayed this kernel in a CUDA graph, and the profile does not show which instruction it belongs to."
_MAYBE_REPLAYED = "No kernel was matched to this instruction. If it has one, that may be listed under command_buffer."
_ELSEWHERE = "No kernel in this trace was matched to this graph, so the trace says nothing about this op."


def assign_statuses(report: Report, timing: Timing) -> None:
    rows, totals = report.rows, timing.table.sum_by_group(timing.table.time).tolist()
    most: dict[int, float] = {}
    really_ran, compiled = set(), set()
    unplaced: dict[int, Graph | None] = {}  # the rows of replayed kernels, and their programs
    for group, time in zip(timing.groups, totals, strict=True):
        if time >= most.get(group.row, 0):
            most[group.row], rows[group.row].match = time, group.match
        if not group.folded:
            really_ran.add(group.row)
        label = timing.trace.labels[group.label]
        if label.kind == Kind.XLA_OP:
            compiled.add(rows[group.row].graph)
        if label.buffer and rows[group.row].op is None:
            unplaced[group.row] = None if label.program is None else timing.trace.programs.get(label.program)
    for index in most:
        row = rows[index]
        row.status, row.fused_into = "ran", -1
        if index in unplaced:
            row.reason = _REPLAYED + _TO_NAME_ALL
        elif row.op is None:
            worker = fused_worker_type(row.type)
            row.reason = _APART[row.category] + (_FUSED_APART.format(worker=worker) if worker else "")
        else:
            row.reason = _GUESSED if row.match == "guess" else _RAN if index in really_ran else _FOLDED
    for row in rows:
        if row.op is not None and row.op.is_input:
            row.status, row.reason, row.fused_into = "input", _INPUTS.get(row.op.role), -1
        elif row.fused_into >= 0:
            row.status, row.reason = "fused", _fused_reason(row, rows[row.fused_into])
    for position, shown in enumerate(report.graphs):
        ran = {i - shown.first_row for i in shown.rows if i in really_ran or rows[i].status == "fused"}
        _explain_untimed(report, timing, shown, ran, position in compiled, shown.graph in unplaced.values())


def _fused_reason(row: Row, worker: Row) -> str:
    if row.graph != worker.graph:
        return f"Its time is charged to {worker.name}, the TensorFlow op that it was compiled from."
    return f"It ran inside the kernel of {worker.name}, which is charged with the time."


def _explain_untimed(
    report: Report, timing: Timing, shown: ShownGraph, ran: set[int], compiled: bool, has_unplaced: bool
) -> None:
    graph = shown.graph
    untimed = [(i, row) for i, row in enumerate(report.rows[shown.first_row : shown.rows.stop]) if row.status is None]
    if shown.why is None:
        for _, row in untimed:
            row.status, row.reason = "not_recorded", _ELSEWHERE
        return
    optimized = optimized_names(graph, timing.trace)
    kept = {index for index, row in untimed if optimized and row.name in optimized}
    needed = reachable(ran | kept | _demanded(graph, ran), graph.producers)
    untaken = untaken_ops(graph, ran)
    owners = {region.owner for region in graph.regions}

    def verdict(index: int) -> tuple[Status, str]:
        if has_unplaced:
            return "not_recorded", _MAYBE_REPLAYED + _TO_NAME_ALL
        if index in untaken and (index in needed or graph.ops[index].region < 0):
            return "not_taken", untaken[index]
        if graph.kind == "hlo":
            return "not_recorded", _NO_KERNEL
        if index not in needed:
            return "unused", _UNUSED
        if index in owners:
            return "not_recorded", _INLINED if index in graph.inlined_calls else _LOWERED
        if index in kept:
            return "not_recorded", _SKIPPED
        if compiled:
            return "not_recorded", _COMPILED
        return ("optimized_away", _OPTIMIZED) if optimized else ("not_recorded", _NOT_RECORDED)

    for index, row in untimed:
        row.status, row.reason = verdict(index)


def _demanded(graph: Graph, ran: set[int]) -> set[int]:
    """What a call of the graph must compute, even if all of it was too cheap to record."""
    if graph.kind == "hlo":
        return set(graph.outputs)
    top = [(index, op) for index, op in enumerate(graph.ops) if op.region < 0]
    outputs = set(graph.outputs) or {index for index, op in top if _is_returned(graph, index, op)}
    # A session runs only what is fetched, but a function also runs every op with a side effect.
    from_session = not outputs and any(op.type in ("VariableV2", "Variable", "VarHandleOp") for _, op in top)
    effects = set() if from_session else {index for index, op in top if _SIDE_EFFECT.fullmatch(op.type)}
    started = {graph.regions[region].owner for index in ran for region in graph.enclosing_regions(graph.ops[index])}
    return outputs | effects | started


def _is_returned(graph: Graph, index: int, op: Op) -> bool:
    return op.type == "Identity" and not graph.consumers[index] and _RETURNED.fullmatch(op.name) is not None
