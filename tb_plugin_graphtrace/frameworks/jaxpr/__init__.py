"""JAX's primitives before XLA compiles them, as `capture` lists them with their values."""

from ..base import Framework, Scope
from ..eager import BACKWARD


class Jaxpr(Framework):
    libraries = ("keras",)

    def read_scope(self, path: str) -> Scope:
        parts = tuple(filter(None, path.split("/")))
        return Scope(parts[1:], "backward", may_end_in_op=True) if parts[:1] == (BACKWARD,) else Scope(parts)


FRAMEWORK = Jaxpr()
