"""XLA. Its instructions carry the names that TensorFlow, Keras or JAX gave the ops, so it reads all of theirs."""

import re
from collections.abc import Sequence

from ...model.names import scope_of
from ...model.ops import Frame, Trait
from .. import jax, stacks
from ..base import Call, Framework, Scope, ScopeKind, Wording
from ..tensorflow import names, scopes
from .events import COMMAND_BUFFER

_CALL_OR_NUMBER = re.compile(r"^jit\([^()]*\)/|\.\d+$")
_SIDE = re.compile(r"^((body|cond|branch_\d+_fun|closed_call|eval_jaxpr)/)+")
_TO_NAME_ALL = "Run with XLA_FLAGS=--xla_gpu_enable_command_buffer= and every kernel will name its instruction."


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

    traced_frames = staticmethod(stacks.traced_frames)
    runs_listed_layers = staticmethod(stacks.runs_listed_layers)
    is_loss = staticmethod(stacks.is_loss)

    def traits(self, op_type: str) -> Trait:
        return Trait.BUNDLES if op_type == "tuple" else Trait.NONE

    def name_within(self, op_name: str, owner_name: str) -> str:
        inner = op_name.removeprefix(f"{scope_of(owner_name)}/") if "/" in owner_name else op_name
        return _SIDE.sub("", names.name_within(inner, owner_name) if inner != op_name else inner)

    def function_name(self, runtime_name: str) -> str:
        return names.function_name(runtime_name)

    def launcher_name(self, program_name: str) -> str:
        return jax.launcher_name(program_name)

    def portable_name(self, op_name: str) -> str:
        return names.without_call_wrappers(op_name)

    def name_in_batch(self, op_name: str) -> str:
        # The instructions of another program have other numbers.
        return _CALL_OR_NUMBER.sub("", names.without_batch_loop(op_name))

    def read_scope(self, path: str) -> Scope:
        """An instruction is named under the op that it came from, which is no scope."""
        origin = "/".join(part for part in path.split("/") if not COMMAND_BUFFER.fullmatch(part))
        scope = scopes.read_scope(jax.without_own_scopes(scope_of(origin)))
        return scope._replace(phase=jax.phase_of_scope(origin) or scope.phase)

    def scope_kind(self, name: str) -> ScopeKind:
        return scopes.scope_kind(name)

    def modules_in(self, stack: Sequence[Frame]) -> tuple[Call, ...]:
        return jax.modules_in(stack)


FRAMEWORK = Xla()
