"""Which variable an op is, reads or writes."""

import re
from typing import Literal, NamedTuple

from ..model.graph import Graph

Access = Literal["read", "written", "read and written", "unused"]

_WRITES = re.compile(r"Assign\w*|(Resource)?(Sparse)?(Apply|Scatter)(?!Nd$)\w+|(Resource)?StridedSliceAssign")
_PASSES_HANDLE = ("Identity", "Enter", "RefEnter", "Switch", "RefSwitch", "_Arg")
_MAX_HOPS = 64


class VariableUse(NamedTuple):
    variable: int
    access: Access


def writes(op_type: str) -> bool:
    return _WRITES.fullmatch(op_type) is not None


def variable_behind(graph: Graph, index: int) -> int | None:
    """The variable that an op is, or whose handle it passes on."""
    for _ in range(_MAX_HOPS):
        op = graph.ops[index]
        if op.role == "variable":
            return index
        if op.type not in _PASSES_HANDLE or not op.inputs or op.inputs[0].op < 0:
            break
        index = op.inputs[0].op
    return None


def variable_use(graph: Graph, index: int) -> VariableUse | None:
    op = graph.ops[index]
    if op.role != "variable":
        touches = op.role in ("read", "identity") or op.type.startswith("ResourceGather") or writes(op.type)
        variable = variable_behind(graph, op.inputs[0].op) if touches and op.inputs and op.inputs[0].op >= 0 else None
        return None if variable is None else VariableUse(variable, "written" if writes(op.type) else "read")
    read = written = False
    handles = [index]
    for handle in handles:
        for consumer in graph.consumers[handle]:
            user = graph.ops[consumer]
            if user.type in _PASSES_HANDLE and consumer not in handles:
                handles.append(consumer)
            elif any(given.op == handle for given in user.inputs) and user.type not in ("While", "If", "Case"):
                # An optimizer's op also writes its later variables, the slots; the value of an Assign is only read.
                is_write = writes(user.type) and (handle == index or user.inputs[0].op == handle)
                is_write &= "Apply" in user.type or user.inputs[0].op == handle
                read, written = read or not is_write, written or is_write
    return VariableUse(
        index, ("read and written" if written else "read") if read else "written" if written else "unused"
    )
