"""The outputs of TensorFlow's ops, which event files do not declare. scripts/make_op_outputs.py writes the table."""

import functools
import json
from pathlib import Path
from typing import Any, NamedTuple

_MAX_TENSORS = 1 << 16


class OutputArg(NamedTuple):
    name: str
    type_attr: str  # holds a type or a list of types
    default_type: int
    number_attr: str


@functools.cache
def _table() -> dict[str, list[list[Any]]]:
    table: dict[str, list[list[Any]]] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return table


@functools.cache
def output_args(op_type: str) -> list[OutputArg] | None:
    """None for an op that TensorFlow does not ship."""
    row = _table().get(op_type)
    return None if row is None else [OutputArg(*arg) for arg in row]


def arg_types(node: Any, arg: OutputArg) -> list[int]:
    """The DataType of each tensor in one output of a NodeDef."""
    attr = node.attr.get(arg.type_attr) if arg.type_attr else None
    if attr is not None and attr.HasField("list"):
        return list(attr.list.type)
    number = node.attr.get(arg.number_attr) if arg.number_attr else None
    return [arg.default_type if attr is None else attr.type] * (1 if number is None else min(number.i, _MAX_TENSORS))


def first_port(node: Any, output_name: str) -> int | None:
    """The port of the first tensor of a named output; None if the op is unknown."""
    args = output_args(node.op)
    if args is None:
        return None
    port = 0
    for arg in args:
        if arg.name == output_name:
            return port
        port += len(arg_types(node, arg))
    return None
