"""What JAX puts into the names of its calls, programs and instructions."""

import re
from collections.abc import Sequence

from ...model.ops import Frame, Phase
from ..base import Call

_PROGRAM_PREFIX = re.compile(r"^(?:p?jit|pmap)_")
_OUTER_JIT = re.compile(r"^(?:p?jit|pmap)\([^/]*\)/(?:jit\(main\)/)?")
_TRANSPOSED = re.compile(r"(^|[/(])transpose\(")
_INNER_JIT = re.compile(r"\b(?:p?jit|pmap|shmap_body)\([^()]*\)")
_TRANSFORM = re.compile(r"(?:transpose|jvp|vmap|remat|checkpoint)\(([^()]*)\)")
# The gradient of a checkpointed function has its scopes twice.
_BEFORE_CHECKPOINT = re.compile(r"^transpose\(.*/(?=jvp\(.*/checkpoint(?:/|$))")
# For calls, branches and recomputation; an einsum's equation; and the body of Flax's RNN.
_OWN_SCOPE = re.compile(
    r"eval_jaxpr|(closed|core)_call|custom_(jvp|vjp)_call\w*|shard_map|branch_\d+_fun|checkpoint|remat2?"
    r"|rematted_computation|.*->.*|.*\.scan_fn"
)
_MODULE_CALL = re.compile(r"(?:.*\.)?(\w+)\.__call__")
# Objects that are called, and are no modules: those that stand for a transformed function.
_MACHINERY = re.compile(r"/(jax|optax|flax/(core|nnx)(?!/nn/)|keras)/|/flax/linen/(module|transforms)|/equinox/_")


def launcher_name(program_name: str) -> str:
    """Gives the name of a program's launcher: "step" for "jit_step"."""
    return _PROGRAM_PREFIX.sub("", program_name)


def without_outer_jit(op_name: str) -> str:
    return _OUTER_JIT.sub("", op_name)


def phase_of_scope(path: str) -> Phase | None:
    if _TRANSPOSED.search(path):
        return "backward"
    return "forward" if "jvp(" in path else None


def without_own_scopes(path: str) -> str:
    """Shortens "transpose(jvp(dense))/checkpoint/jit(relu)" to "dense"."""
    path = _INNER_JIT.sub("", _BEFORE_CHECKPOINT.sub("", path))
    while (unwrapped := _TRANSFORM.sub(r"\1", path)) != path:
        path = unwrapped
    return "/".join(scope for scope in path.split("/") if scope and not _OWN_SCOPE.fullmatch(scope))


def modules_in(stack: Sequence[Frame]) -> tuple[Call, ...]:
    """Flax NNX and others open no scope for a module, but each is an object that was called."""
    calls = []
    for position, frame in enumerate(stack):
        call = _MODULE_CALL.fullmatch(frame.function)
        if call and not _MACHINERY.search(frame.file.replace("\\", "/")):
            caller = stack[max(position - 1, 0)]
            calls.append(Call(call[1], caller.line, caller.column))
    return tuple(calls)
