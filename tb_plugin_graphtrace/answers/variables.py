"""Which variable an op is, reads or writes."""

from typing import Literal, NamedTuple

from ..model.graph import Graph, OpView
from ..model.ops import Trait

Access = Literal["read", "written", "read and written", "unused"]

_MAX_HOPS = 64


class VariableUse(NamedTuple):
    variable: int
    access: Access


def variable_behind(graph: Graph, index: int) -> int | None:
    """The variable that an op is, or whose handle it passes on. The index may be -1, for an op that is missing."""
    for _ in range(_MAX_HOPS):
        if index < 0:
            break
        op = graph.op(index)
        if op.role == "variable":
            return index
        index = op.first_producer if op.has(Trait.PASSES_HANDLE) else -1
    return None


def variable_use(op: OpView) -> VariableUse | None:
    if op.role == "variable":
        return VariableUse(op.index, _access_to(op))
    if op.role not in ("read", "identity") and not op.has(Trait.READS_VARIABLE | Trait.WRITES_VARIABLE):
        return None
    variable = variable_behind(op.graph, op.first_producer)
    if variable is None:
        return None
    return VariableUse(variable, "written" if op.has(Trait.WRITES_VARIABLE) else "read")


def variable_name(graph: Graph, op: int) -> str | None:
    """Gives the user's name for the variable that an op is, reads or writes, or else for the op."""
    use = variable_use(graph.op(op))
    return graph.facts.given_name(op if use is None else use.variable)


def _access_to(variable: OpView) -> Access:
    graph, accesses = variable.graph, set[Access]()
    handles = [variable.index]
    for handle in handles:
        for user in map(graph.op, graph.edges.consumers[handle]):
            if user.has(Trait.PASSES_HANDLE) and user.index not in handles:
                handles.append(user.index)
            elif any(given.op == handle for given in user.inputs) and not user.has(Trait.HOLDS_FUNCTIONS):
                # An optimizer's op also writes its later variables, the slots. The value of an assignment is only read.
                is_target = user.has(Trait.WRITES_VARIABLE) and user.first_producer == handle
                is_slot = user.has(Trait.UPDATES_WEIGHTS) and handle == variable.index
                accesses.add("written" if is_target or is_slot else "read")
    if len(accesses) > 1:
        return "read and written"
    return accesses.pop() if accesses else "unused"
