"""The stages of tf.data, whose events are named by their path from the consumer: "Iterator::Root::Prefetch::Map"."""

import re

from ..base import Stage

# A Zip numbers its inputs, which tells stages apart. Any other stage numbers its rounds, which does not.
_ROUND = re.compile(r"(?<!Zip)(?<!Concatenate)\[\d+\]")
_PART = re.compile(r"(?s)(.*?)(?:V\d+)?(?:\[(\d+)\])?")
_MADE_UP_NAME = re.compile(r"\w+:\d+|.*Dataset\w*(/_\d+)?|device_prefetch|fused\(.*")
_HANDS_OVER = re.compile(r"Prefetch|(Legacy)?Parallel\w*|MapAndBatch|DataService\w*")
# What `capture` calls the stages that run a function, whatever the optimizer has made of them.
_FAMILIES = {
    "Map": "map",
    "ParallelMap": "map",
    "MapAndBatch": "map",
    "Filter": "filter",
    "ParallelFilter": "filter",
    "FlatMap": "flat_map",
    "Interleave": "interleave",
    "ParallelInterleave": "interleave",
    "LegacyParallelInterleave": "interleave",
    "Generator": "generator",
}
_MORE_PARALLEL = "Raise that map's num_parallel_calls if cores are free, make it faster, or cache() what it makes."
_ADVICE = {
    "Map": "Give that map num_parallel_calls=tf.data.AUTOTUNE, make it faster, or cache() what it makes.",
    "Generator": "Make the generator faster, cache() what it makes, or do its work in a map with num_parallel_calls.",
    "ParallelMap": _MORE_PARALLEL,
    "MapAndBatch": _MORE_PARALLEL,
    "Interleave": "Give that interleave num_parallel_calls=tf.data.AUTOTUNE, or cache() what it makes.",
}


def given_name(stat: str) -> str:
    """The `name=` of a dataset; "" if TensorFlow made it up."""
    return "" if _MADE_UP_NAME.fullmatch(stat) else stat


def without_rounds(name: str) -> str:
    """Shortens "Iterator::Root::ForeverRepeat[7]::Map" to "Iterator::Root::ForeverRepeat::Map". An op's name stays."""
    return _ROUND.sub("", name) if name.startswith("Iterator::") else name


def may_run_function_of(stage_type: str, op_type: str) -> bool:
    held = _FAMILIES.get(op_type.partition("Dataset")[0])
    if held is None or stage_type not in _FAMILIES:
        return held != "generator"  # It runs on the thread of its own stage.
    return held == _FAMILIES[stage_type]


def read_stage(event_name: str) -> Stage:
    types: list[str] = []
    path: list[str] = []
    place: list[str] = []
    for part in _ROUND.sub("", event_name).split("::")[1:]:
        match = _PART.fullmatch(part)
        assert match is not None
        stage_type, branch = match.groups()
        types.append(stage_type)
        path += [stage_type] if branch is None else [stage_type, branch]
        place += filter(None, (_FAMILIES.get(stage_type), branch))
    # The user's generator lies in a FlatMap. Any other fetches from the pipeline that feeds several devices.
    is_remote = types[-1] == "Generator" and types[-2:-1] != ["FlatMap"]
    return Stage(
        path=tuple(path),
        type=types[-1],
        place=tuple(place) if types[-1] in _FAMILIES and not is_remote else (),
        only_waits=is_remote or _HANDS_OVER.fullmatch(types[-1]) is not None,
        advice=_ADVICE.get(types[-1], "Make that stage faster, or cache() what it makes."),
    )
