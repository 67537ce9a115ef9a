"""XLA. Its instructions carry the names that TensorFlow, Keras or JAX gave the ops, so it reads all of theirs."""

import re

from .. import jax
from ..base import Framework, Scope, Wording
from ..tensorflow import names, scopes
from .events import COMMAND_BUFFER

_CALL_OR_NUMBER = re.compile(r"^jit\([^()]*\)/|\.\d+$")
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
        parts = jax.without_own_scopes(path).split("/")
        scope = scopes.read_scope("/".join(part for part in parts if not COMMAND_BUFFER.fullmatch(part)))
        in_jax = jax.phase_of_scope(path)
        return scope._replace(phase=in_jax if in_jax == "backward" else scope.phase or in_jax)


FRAMEWORK = Xla()
