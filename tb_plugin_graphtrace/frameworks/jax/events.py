"""What the events of JAX's own runtime mean. Those of its programs are XLA's."""

import re

from ...model.trace import Kind, Label
from ..gpu import TO_DEVICE, TO_HOST

KEY = "jax"

_CALL = re.compile(r"(?:jax::)?(?:PjitFunction|JaxCompiledFunction|PmapFunction)\((.*)\)")
_AWAITS = re.compile(r"\$api\.py:\d+ block_until_ready|BlockHostUntilReady")
_STAGES = {"H2D Dispatch": TO_DEVICE, "D2H Dispatch": TO_HOST, "np.asarray(jax.Array)": TO_HOST}


def host_label(name: str) -> Label | None:
    if _AWAITS.fullmatch(name):
        return Label(name, Kind.OTHER, awaits_device=True)
    if name in _STAGES:
        return Label(name, Kind.OTHER, stages_copy=_STAGES[name])
    call = _CALL.fullmatch(name)
    return None if call is None else Label(name, Kind.CALL, KEY, call[1])
