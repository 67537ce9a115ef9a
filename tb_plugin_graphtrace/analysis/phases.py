"""Sorts ops into forward, backward, optimizer, input and other, by their names and, where there is one, the graph."""

import functools
import re
from typing import Literal, get_args

from ..model.graph import Graph, reachable
from ..model.report import Report, Row
from .names import without_call_wrappers, without_outer_scopes

Phase = Literal["forward", "backward", "optimizer", "input", "other"]
PHASES: tuple[Phase, ...] = get_args(Phase)

_BACKWARD = re.compile(r"(^|/)(gradient_tape|gradients(_\d+)?)/|(^|[/(])transpose\(")
_OPTIMIZER_SCOPE = re.compile(
    r"(?i)(training/)?(adam\w*|sgd|rms_?prop|ada(grad|delta|factor)|nadam|ftrl|lion|lamb|muon|momentum"
    r"|gradient_?descent|\w*optimizer|update)(_\d+)*/"
)
_OPTIMIZER_TYPE = re.compile(r"(Resource)?(Sparse)?Apply\w+")
_INPUT_TYPE = re.compile(r"(MultiDevice)?Iterator\w*|Optional(HasValue|GetValue)|QueueDequeue\w*|InfeedDequeue\w*")
_WRAPPER_SCOPE = re.compile(r"(?:^|(?<=/))(?:gradient_tape|gradients(?:_\d+)?|replica_\d+)/")
# Scopes that JAX and XLA add for loops, branches, recomputation and CUDA graphs.
_JAX_SCOPE = re.compile(
    r"(?:^|(?<=/))(?:eval_jaxpr|branch_\d+_fun|checkpoint|rematted_computation|jit\(dynamic_\w*index_in_dim\)"
    r"|command_buffer[._\d]*)/"
)
# The gradient of a checkpointed function has its scopes twice.
_BEFORE_CHECKPOINT = re.compile(r"^transpose\(.*/(?=jvp\(.*/checkpoint(?:/|$))")
_TRANSFORM = re.compile(r"(?:transpose|jvp|vmap|remat|checkpoint)\(([^()]*)\)")


def is_backward(name: str) -> bool:
    return _BACKWARD.search(name) is not None


def user_scopes(name: str) -> list[str]:
    """The scopes of a name that the user's code made: "transpose(jvp(dense))/dot" has only "dense"."""
    return list(_scopes(name.rpartition("/")[0]))


@functools.lru_cache(maxsize=1 << 12)
def _scopes(path: str) -> tuple[str, ...]:
    path = _BEFORE_CHECKPOINT.sub("", path)
    while (unwrapped := _TRANSFORM.sub(r"\1", path)) != path:
        path = unwrapped
    path = _JAX_SCOPE.sub("", path.lstrip("/") + "/")
    path = _WRAPPER_SCOPE.sub("", without_call_wrappers(without_outer_scopes(path)))
    return tuple(filter(None, path.split("/")))


def _by_name(row: Row) -> Phase | None:
    # Loop gradients keep what they need in optionals, too.
    if row.category == "data" or (_INPUT_TYPE.fullmatch(row.type) and not ("Optional" in row.type and "/" in row.name)):
        return "input"
    if is_backward(row.name) or (row.category == "eager" and re.search(r"Grad|Backprop", row.type)):
        return "backward"
    if _OPTIMIZER_TYPE.fullmatch(row.type) or _OPTIMIZER_SCOPE.match("/".join([*user_scopes(row.name)[:1], ""])):
        return "optimizer"
    return "forward" if "jvp(" in row.name else None


def row_phases(report: Report) -> list[Phase]:
    phases = [_by_name(row) for row in report.rows]
    trains = "backward" in phases
    differentiated = {
        scope
        for row, phase in zip(report.rows, phases, strict=True)
        if phase == "backward"
        for scope in user_scopes(row.name)[:1]
    }
    for shown in report.graphs:
        own = phases[shown.first_row : shown.rows.stop]
        phases[shown.first_row : shown.rows.stop] = _by_position(shown.graph, own)

    def remaining(row: Row) -> Phase:
        if row.category == "eager":
            return "other"
        scope = user_scopes(row.name)[:1]
        # With no graph to go by, a scope is taken for the model's; Keras keeps its metrics in none.
        in_model = differentiated.intersection(scope) if row.op else scope not in ([], ["metrics"])
        return "forward" if in_model or not trains else "other"

    return [phase or remaining(row) for row, phase in zip(report.rows, phases, strict=True)]


def _by_position(graph: Graph, phases: list[Phase | None]) -> list[Phase | None]:
    """Before the gradients is forward, among them is backward, and after them is the optimizer."""
    gradients = [index for index, phase in enumerate(phases) if phase == "backward"]
    if not gradients:
        return phases
    producers = [[edge.op for edge in graph.edges_into(i) if edge.port >= 0] for i in range(len(graph.ops))]
    consumers: list[list[int]] = [[] for _ in graph.ops]
    for index, each in enumerate(producers):
        for producer in each:
            consumers[producer].append(index)
    # A forward loop also holds ops that save values for its gradient, under the gradient's name.
    seeds = [index for index in gradients if not _in_forward_function(graph, index, phases, producers)]
    before, after = reachable(seeds, producers), reachable(seeds, consumers)

    def place(index: int) -> Phase | None:
        op = graph.ops[index]
        if graph.kind == "hlo" and "/" not in op.name and (index in after or index not in before):
            return "other"  # XLA dropped its name: it may be a gradient or an update.
        if index in after:
            return "backward" if index in before or op.type == "AddN" else "optimizer"
        if index in before:
            return "forward"
        # TensorFlow 1 names an optimizer's slots under their layers.
        is_slot = op.role == "variable" and any(phases[each] == "optimizer" for each in consumers[index])
        return "optimizer" if is_slot else None

    return [phase or place(index) for index, phase in enumerate(phases)]


def _in_forward_function(graph: Graph, index: int, phases: list[Phase | None], producers: list[list[int]]) -> bool:
    op = graph.ops[index]
    loops = [graph.regions[region] for region in graph.enclosing_regions(op) if graph.regions[region].kind != "call"]
    if any(phases[region.owner] != "backward" for region in loops):
        return True
    return op.type in ("EmptyTensorList", "Const") or not producers[index]
