"""The graph of a call that `capture` recorded as a list of ops. `formats/values.py` describes it."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...frameworks.base import framework_named
from ...model.code import Stack
from ...model.edges import Input
from ...model.graph_draft import GraphDraft
from ...model.layers import ConfiguredLayer, LayerConfig
from ...model.messages import UnreadableError
from ...model.ops import Frame, Role
from ...model.tensors import DType
from ...model.values import RecordedFunction
from ..events.code import read_stacks
from ..graphdef.tensors import read_dtype
from .facts import RecordedFacts

_FRAMEWORKS = ("jaxpr", "pytorch", "tensorflow")
_ROLES: dict[object, Role] = {"variable": "variable", "placeholder": "placeholder", "constant": "constant"}
_DTYPES = {each.value: each for each in DType}
_SHORTENED = re.compile(r"loat|(?<=^u)int|(?<=^i)nt|omplex|_")
_NOT_RECORDED = Input(-1, 0, "(not recorded)")


@dataclass
class ListedFacts(RecordedFacts):
    stacks: Sequence[Stack]
    given_names: dict[int, str]

    def stack(self, op: int) -> Sequence[Frame]:
        return self.stacks[op]

    def given_name(self, op: int) -> str | None:
        return self.given_names.get(op)


def dtype_of(written: int | str) -> DType | None:
    """Reads a dtype from TensorFlow's number for it, or from NumPy's name: "bfloat16" is "bf16"."""
    return _DTYPES.get(_SHORTENED.sub("", written)) if isinstance(written, str) else read_dtype(written)


def listed_function(record: Any, returned: Sequence[int]) -> RecordedFunction:
    key, ops = record["framework"], record["ops"]
    if key not in _FRAMEWORKS:
        raise UnreadableError(f"holds the values of an unknown framework, {key!r}", "damaged")
    draft, framework, table = GraphDraft(), framework_named(key), read_stacks(record)
    forward = {op: int(each["forward"]) for op, each in enumerate(ops) if "forward" in each}
    for each in ops:
        op = draft.add_op(
            str(each["name"]), str(each["type"]), _ROLES.get(each.get("role")) or framework.role(each["type"])
        )
        for producer, port in each["inputs"]:
            draft.add_edge(op, Input(range(len(ops))[producer], int(port)) if producer >= 0 else _NOT_RECORDED)
    stacks = [table[each["stack"]] for each in ops]
    for op, partner in forward.items():
        # The frames of a custom gradient come after the call that asked for it, and name the line to edit.
        stacks[op] = stacks[op] if ops[op].get("is_custom") else stacks[partner]
    facts = ListedFacts(stacks, {op: str(each["given"]) for op, each in enumerate(ops) if "given" in each})
    graph = draft.finish(str(record["name"]), key, "recorded values", framework.traits, facts)
    outputs = [range(len(ops))[op] for op in returned]
    graph = dataclasses.replace(graph, outputs=outputs, has_shapes=True, captured=True, from_trace=True)
    return RecordedFunction(
        graph.name, graph, np.ones(len(ops), np.bool_), forward_ops=forward, layers=_layers(key, record["layers"])
    )


def _layers(key: str, types: dict[str, str]) -> LayerConfig | None:
    """A loss is left out, to be known by its name."""
    is_loss = {path: framework_named(key).scope_kind(path.partition("/")[0]) == "loss" for path in types}
    layers = [ConfiguredLayer(path, str(kind)) for path, kind in types.items() if not is_loss[path]]
    return LayerConfig(key, layers) if layers else None
