"""The record in which `capture` says how the script was set up."""

import json
from typing import Any

from ...model.ops import Source
from ...model.settings import ChangedArgument, CpuUse, Recompiled, Setting, Settings
from .code import damage_reported


@damage_reported("record of the script's settings")
def read_settings(payload: bytes) -> Settings:
    record = json.loads(payload)
    return Settings(
        all=[_setting(each) for each in record["settings"]],
        recompiled=[_recompiled(each) for each in record["recompiled"]],
        definitions={(str(file), str(function)): int(line) for file, function, line in record["definitions"]},
        cpu=_cpu_use(record["cpu"]) if record["cpu"] else None,
    )


def _line(place: Any) -> Source | None:
    return Source(str(place[0]), int(place[1])) if place else None


def _setting(entry: Any) -> Setting:
    options = {str(name): value if isinstance(value, int) else str(value) for name, value in entry["options"].items()}
    statement = str(entry["text"]) if entry.get("text") else None
    return Setting(str(entry["name"]), options, _line(entry.get("place")), statement)


def _recompiled(entry: Any) -> Recompiled:
    return Recompiled(
        function=str(entry["function"]),
        defined=_line(entry["defined"]),
        is_decorated=bool(entry["decorated"]),
        called=_line(entry["called"]),
        times=int(entry["times"]),
        is_made_anew=bool(entry["made_anew"]),
        arguments=[_argument(each) for each in entry["arguments"]],
    )


def _argument(entry: Any) -> ChangedArgument:
    shapes = [[None if size is None else int(size) for size in shape] for shape in entry.get("shapes", ())]
    name, path, kind = str(entry["name"]), str(entry["path"]), str(entry.get("type", ""))
    return ChangedArgument(name, int(entry["position"]), path, entry["change"], kind, shapes)


def _cpu_use(entry: Any) -> CpuUse:
    wall, thread = float(entry["wall"]), entry["thread"]
    return CpuUse(max(int(entry["cores"]), 1), entry["process"] / wall, None if thread is None else thread / wall)
