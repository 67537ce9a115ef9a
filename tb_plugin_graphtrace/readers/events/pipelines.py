"""The record in which `capture` lists the functions of the input pipelines."""

import json
from typing import Any

from ...model.ops import Source
from ...model.pipelines import InputFunction, Pipelines
from .code import damage_reported


@damage_reported("list of input functions")
def read_pipelines(payload: bytes) -> Pipelines:
    return Pipelines([[_function(entry) for entry in entries] for entries in json.loads(payload)["pipelines"]])


def _function(entry: Any) -> InputFunction:
    line = Source(str(entry["file"]), int(entry["line"]), bool(entry["library"]))
    return InputFunction(tuple(map(str, entry["place"])), str(entry["name"]), line)
