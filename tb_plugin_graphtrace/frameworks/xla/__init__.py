"""XLA. Its instructions are named under the ops that they were compiled from, which are TensorFlow's or JAX's."""

import re
from collections.abc import Callable

from ...model.graph import Dialect
from ...model.names import scope_of
from ...model.ops import Trait
from ..base import Framework, Scope, Wording, framework_named
from ..tensorflow import names, scopes
from .events import COMMAND_BUFFER
from .ops import JAX

DIALECT = Dialect(in_profile=True, lowered=True, functional=True, plans_memory=True, gradients_keep_stacks=True)

_NUMBER = re.compile(r"\.\d+$")
_JAX_TRANSFORM = re.compile(r"\b(p?jit|pmap|jvp|vmap|transpose)\(")
_SIDE = re.compile(r"^((body|cond|branch_\d+_fun|closed_call|eval_jaxpr)/)+")
_TO_NAME_ALL = "Run with XLA_FLAGS=--xla_gpu_enable_command_buffer= and every kernel will name its instruction."


def instruction_scope(path: str, without_own_scopes: Callable[[str], str] = str) -> Scope:
    """Reads an instruction's scopes. It is named under the op that it came from, which is no scope."""
    origin = "/".join(part for part in path.split("/") if not COMMAND_BUFFER.fullmatch(part))
    return scopes.read_scope(without_own_scopes(scope_of(origin)))


class Xla(Framework):
    wording = Wording(
        instruction_type="XLA kernel",
        charged_to_origin="Its time is charged to {op}, the TensorFlow op that it was compiled from.",
        replayed=(
            "XLA replayed this kernel in a CUDA graph, and the profile does not show which instruction it belongs to. "
            + _TO_NAME_ALL
        ),
        maybe_replayed=(
            "No kernel was matched to this instruction. If it has one, that may be listed under command_buffer. "
            + _TO_NAME_ALL
        ),
    )

    function_name = staticmethod(names.function_name)
    portable_name = staticmethod(names.without_call_wrappers)
    scope_kind = staticmethod(scopes.scope_kind)

    def traits(self, op_type: str) -> Trait:
        return Trait.BUNDLES if op_type == "tuple" else Trait.NONE

    def name_within(self, name: str, owner: str) -> str:
        inner = name.removeprefix(f"{scope_of(owner)}/") if "/" in owner else name
        return _SIDE.sub("", names.name_within(inner, owner) if inner != name else inner)

    def name_in_batch(self, name: str) -> str:
        # The instructions of another program have other numbers.
        return _NUMBER.sub("", names.without_batch_loop(name))

    def read_scope(self, path: str) -> Scope:
        # TensorFlow can run a function of JAX's, and some kernels do not say whose program they are of.
        return framework_named(JAX).read_scope(path) if _JAX_TRANSFORM.search(path) else instruction_scope(path)


FRAMEWORK = Xla()
