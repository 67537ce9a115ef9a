"""What JAX puts into names. It has no graph of its own in any log: `xla` reads its programs with these rules."""

import re

from ..model.ops import Phase

_CALL = re.compile(r"(?:jax::)?(?:PjitFunction|JaxCompiledFunction|PmapFunction)\((.*)\)")
_PROGRAM_PREFIX = re.compile(r"^(?:p?jit|pmap)_")
_OUTER_JIT = re.compile(r"^(?:p?jit|pmap)\([^/]*\)/(?:jit\(main\)/)?")
_TRANSPOSED = re.compile(r"(^|[/(])transpose\(")
_TRANSFORM = re.compile(r"(?:transpose|jvp|vmap|remat|checkpoint)\(([^()]*)\)")
# The gradient of a checkpointed function has its scopes twice.
_BEFORE_CHECKPOINT = re.compile(r"^transpose\(.*/(?=jvp\(.*/checkpoint(?:/|$))")
# For loops, branches and recomputation.
_OWN_SCOPE = re.compile(r"eval_jaxpr|branch_\d+_fun|checkpoint|rematted_computation|jit\(dynamic_\w*index_in_dim\)")


def called_function(event_name: str) -> str | None:
    found = _CALL.fullmatch(event_name)
    return found[1] if found else None


def launcher_name(program_name: str) -> str:
    """ "jit_step" is launched by "step"."""
    return _PROGRAM_PREFIX.sub("", program_name)


def without_outer_jit(op_name: str) -> str:
    return _OUTER_JIT.sub("", op_name)


def phase_of_scope(path: str) -> Phase | None:
    if _TRANSPOSED.search(path):
        return "backward"
    return "forward" if "jvp(" in path else None


def without_own_scopes(path: str) -> str:
    """ "transpose(jvp(dense))/checkpoint" is "dense"."""
    path = _BEFORE_CHECKPOINT.sub("", path)
    while (unwrapped := _TRANSFORM.sub(r"\1", path)) != path:
        path = unwrapped
    return "/".join(scope for scope in path.split("/") if scope and not _OWN_SCOPE.fullmatch(scope))
