"""JAX. It logs no graph but the programs that XLA compiled, so it adds its own names to XLA's rules."""

import re

from ..base import Scope
from ..xla import Xla, instruction_scope
from . import names

_CALL = re.compile(r"^jit\([^()]*\)/")


class Jax(Xla):
    libraries = ("keras",)
    only_authors_open_scopes = True

    launcher_name = staticmethod(names.launcher_name)
    modules_in = staticmethod(names.modules_in)

    def name_in_batch(self, name: str) -> str:
        return _CALL.sub("", super().name_in_batch(name))

    def read_scope(self, path: str) -> Scope:
        scope = instruction_scope(path, names.without_own_scopes)
        return scope._replace(phase=names.phase_of_scope(path) or scope.phase)


FRAMEWORK = Jax()
