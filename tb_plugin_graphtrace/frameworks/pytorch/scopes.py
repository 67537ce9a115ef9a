"""How we name PyTorch's ops. A trace gives them only types, so a name says where in the step an op is:

Net/head/linear                  in the forward pass, under its modules
autograd/Net/head/linear/mm_2    in the backward pass, under the op that it is the gradient of
optimizer/Adam.step/lerp_
"""

import re

from ...model.ops import Phase
from ..base import Scope, ScopeKind

BACKWARD = "autograd"
OPTIMIZER = "optimizer"
COMMUNICATION = "communication"
AFTER_BACKWARD = "after_backward"
BETWEEN_STEPS = "between_steps"
PHASES: dict[str, Phase] = {
    BACKWARD: "backward",
    OPTIMIZER: "optimizer",
    COMMUNICATION: "other",
    AFTER_BACKWARD: "other",
    BETWEEN_STEPS: "other",
}
# The types of layers that are no modules.
ANNOTATION = "record_function"
COMPILED = "torch.compile"
NO_MODULES = (ANNOTATION, COMPILED)
_LOSS = re.compile(r"\w*Loss|loss|criterion")


def read_scope(path: str) -> Scope:
    parts = tuple(filter(None, path.split("/")))
    if not parts or parts[0] not in PHASES:
        return Scope(parts, "forward")
    if parts[0] == BACKWARD:
        return Scope(parts[1:], "backward", may_end_in_op=True)
    return Scope(parts, PHASES[parts[0]])


def scope_kind(name: str) -> ScopeKind:
    return "loss" if _LOSS.fullmatch(name) else "optimizer" if name == OPTIMIZER else ""
