"""What the scopes of TensorFlow and Keras suggest about the ops in them."""

import re

from ...model.ops import Phase
from ..base import Scope
from .names import without_call_wrappers, without_outer_scopes

_GRADIENTS = re.compile(r"(^|/)(gradient_tape|gradients(_\d+)?)(/|$)")
_OPTIMIZER = re.compile(
    r"(?i)(adam\w*|sgd|rms_?prop|ada(grad|delta|factor)|nadam|ftrl|lion|lamb|muon|momentum"
    r"|gradient_?descent|\w*optimizer|update)(_\d+)*"
)
_LOOP = re.compile(r"(^|/)while(_\d+)*(/|$)")
_WRAPPER = re.compile(r"gradient_tape|gradients(_\d+)?|replica_\d+")


def read_scope(path: str) -> Scope:
    inner = without_call_wrappers(without_outer_scopes(path.lstrip("/") + "/"))
    user_scopes = tuple(scope for scope in inner.split("/") if scope and not _WRAPPER.fullmatch(scope))
    phase: Phase | None = None
    if _GRADIENTS.search(path):
        phase = "backward"
    elif user_scopes and _OPTIMIZER.fullmatch(user_scopes[0]):
        phase = "optimizer"
    return Scope(user_scopes, phase, bookkeeping=user_scopes[:1] == ("metrics",), in_loop=bool(_LOOP.search(path)))
