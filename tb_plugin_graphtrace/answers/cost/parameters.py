"""How many weights a model file holds, each counted on the first op that computes with it."""

import numpy as np

from ...model.columns import Floats, where
from ...model.cost import CostModel
from ...model.graph import Graph
from ...model.lean import uniform
from ...model.ops import Trait
from ...model.tensors import FLOATS, UNKNOWN_TENSOR, element_count
from ..phases import row_phases
from ..study import Study, stored
from ..tensors import cost_models


@stored
def parameter_counts(study: Study) -> Floats:
    """Counts each row's parameters, only where there is no trace and they stand in for times."""
    report = study.report
    if report.timing is not None:
        return uniform(len(report.rows), np.float64(np.nan))
    counts = np.full(len(report.rows), np.nan)
    for shown in report.graphs:
        graph, is_forward = shown.graph, row_phases(study).among("forward")[shown.rows]
        for weight, count in _weights(graph, cost_models(study)[graph]).items():
            if users := [op for op in _users(graph, weight) if is_forward[op]]:
                row = shown.first_row + min(users)
                counts[row] = np.nan_to_num(counts[row]) + count
    return counts


def unsized_variables(graph: Graph, model: CostModel) -> int:
    """Counts the variables that ops read and that have no known shape."""
    variables = (op for op in where(graph.ops.role.among("variable")) if model.stored(op).dims is None)
    return sum(any(graph.op(user).has(Trait.READS_VARIABLE) for user in _users(graph, op)) for op in variables)


def _weights(graph: Graph, model: CostModel) -> dict[int, int]:
    """A frozen graph has no variables, so there its constant arrays are the weights."""
    tensors = {op: model.stored(op) for op in where(graph.ops.role.among("variable"))}
    if not tensors:
        constants = {
            op: next(iter(model.outputs(op)), UNKNOWN_TENSOR) for op in where(graph.ops.role.among("constant"))
        }
        tensors = {op: tensor for op, tensor in constants.items() if tensor.dims}
    return {op: count for op, each in tensors.items() if each.dtype in FLOATS and (count := element_count(each.dims))}


def _users(graph: Graph, weight: int) -> list[int]:
    users, holders = [], [weight]
    for op in holders:
        for user in map(graph.op, graph.edges.consumers[op]):
            if not any(given.op == op for given in user.inputs):
                continue
            if user.role in ("read", "identity") or user.has(Trait.PASSES_HANDLE):
                holders += {user.index} - set(holders)
            elif not user.has(Trait.WRITES_VARIABLE | Trait.SAVES) and not user.results and user.role == "":
                users.append(user.index)
    return users
