"""The record in which `capture` says where layers were made, and what the user's statements were."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from ...model.code import Code, Stack
from ...model.messages import UnreadableError
from ...model.ops import Frame

DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


@contextlib.contextmanager
def damage_reported(what: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise UnreadableError(f"holds a damaged {what}", "damaged") from error


def read_stacks(table: Any) -> list[Stack]:
    frames = [Frame(str(file), str(function), int(line)) for file, function, line in table["frames"]]
    return [tuple(frames[position] for position in stack) for stack in table["stacks"]]


@damage_reported("record of source lines")
def read_code(payload: bytes) -> Code:
    record = json.loads(payload)
    stacks = read_stacks(record)
    return Code(
        layers={(str(model), str(name)): stacks[stack] for model, name, stack in record["layers"]},
        optimizer=stacks[record["optimizer"]],
        loss=stacks[record["loss"]],
        statements={(str(file), int(line)): str(text) for file, line, text in record["statements"]},
        digests={str(file): str(digest) for file, digest in record["digests"].items()},
        unknown_layers=int(record.get("unknown_layers", 0)),
        is_recorded=True,
    )
