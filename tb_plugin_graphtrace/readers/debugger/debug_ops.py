"""Takes the ops that the debuggers add out of a GraphDef, leaving the model as its author wrote it."""

import re
from typing import Any

from ...frameworks.tensorflow.ops import traits_of
from ...model.ops import Trait

# tfdbg copies each tensor that it watches, and Debugger V2 passes it through an Identity in TensorFlow 1's graphs.
_STAND_IN = re.compile(r"__copy_.*|(.*/)?tfdbg_identity_\d+(_\d+)?")


def may_hold_debug_ops(encoded: bytes) -> bool:
    return b"DebugIdentity" in encoded


def strip_debug_ops(graph_def: Any) -> None:
    _strip(graph_def.node, None)
    for function in graph_def.library.function:
        _strip(function.node_def, function)


def _producer(spelled: str) -> str:
    return spelled.lstrip("^").partition(":")[0]


def _is_added(node: Any) -> bool:
    if _STAND_IN.fullmatch(node.name):
        return bool(node.input)
    # The user's own use of such an op has neither mark.
    is_marked = node.name.startswith("__dbg_") or "tfdbg_context_id" in node.attr or "tensor_debug_mode" in node.attr
    return bool(node.input) and is_marked and Trait.DEBUGS in traits_of(node.op)


def _strip(nodes: Any, function: Any) -> None:
    passed_on = {node.name: node.input[0] for node in nodes if _is_added(node)}
    if not passed_on:
        return
    # The mode NO_TENSOR gives each debug op an empty constant of its own.
    empty = (node for node in nodes if node.op == "DebugIdentityV2" and node.attr["tensor_debug_mode"].i == 1)
    removed = {*passed_on, *(_producer(node.input[0]) for node in empty if node.name in passed_on)}

    def original(spelled: str) -> str:
        for _ in passed_on:
            if _producer(spelled) not in passed_on:
                break
            spelled = passed_on[_producer(spelled)]
        return spelled

    for position in reversed(range(len(nodes))):
        node = nodes[position]
        if node.name in removed:
            del nodes[position]
        else:
            kept = (each for each in node.input if not (each.startswith("^") and each[1:] in removed))
            node.input[:] = [each if each.startswith("^") else original(each) for each in kept]
    if function is not None:
        for name in list(function.ret):
            function.ret[name] = original(function.ret[name])
        for name in [name for name, node in function.control_ret.items() if node in removed]:
            del function.control_ret[name]
