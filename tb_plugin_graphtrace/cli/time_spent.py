"""`graphtrace budget` and `what-if`."""

from argparse import Namespace

from .. import results
from ..answers.budget import IS_SPENT, MEANINGS, PARTS, TITLES
from ..model.units import counted, duration_text, share_text
from .data import print_json, print_records, printed_as_data
from .output import note, print_table, say
from .session import open_timed, say_summary

_LISTED_STAGES = 8


def budget(arguments: Namespace) -> int:
    opened = open_timed(arguments)
    found = opened.report.budget()
    if arguments.format == "json":
        print_json(found)
    elif arguments.format == "csv":
        print_records(("part", "time_us"), ({"part": part, "time_us": time} for part, time in found.parts.items()))
    else:
        say_summary(opened)
        _print_parts(found)
        _print_stages(found.input_stages[:_LISTED_STAGES])
    return 0


def _print_parts(found: results.Budget) -> None:
    (bound,) = (part for part in PARTS if part == found.bound)
    say(f"{share_text(found.parts[bound], found.iteration_us)} of an iteration {IS_SPENT[bound]}.\n")
    columns = {"time": found.parts}
    if len(found.devices) > 1:
        columns = {f"mean of {len(found.devices)}": found.parts, found.worst_device: found.devices[found.worst_device]}
    rows = [
        (
            TITLES[part],
            *(duration_text(parts[part]) for parts in columns.values()),
            share_text(found.parts[part], found.iteration_us),
            MEANINGS[part],
        )
        for part in PARTS
        if found.parts[part]
    ]
    print_table(("part", *columns, "share", "when"), rows)


def _print_stages(stages: list[results.InputStage]) -> None:
    if stages:
        say()
        places = (f" ({stage.source.file}:{stage.source.line})" if stage.source else "" for stage in stages)
        rows = [(duration_text(stage.self_us), stage.name + place) for stage, place in zip(stages, places, strict=True)]
        print_table(("own work/batch", "stage of the input"), rows)


def what_if(arguments: Namespace) -> int:
    opened = open_timed(arguments)
    found = opened.report.what_if(dict(arguments.scale), scale_input=arguments.scale_input)
    if printed_as_data(arguments.format, found, results.WhatIf, [found]):
        if found.note:
            note(f"note: {found.note}")
        return 0
    say_summary(opened)
    for each in found.scaled:
        say(f"× {each.factor:g}: {counted(len(each.ops), 'op')} of {duration_text(each.mean_us)}, by {each.pattern}")
    if arguments.scale_input != 1:
        say(f"× {arguments.scale_input:g}: the input")
    if found.measured_us and found.replayed_us and found.predicted_us is not None:
        say(f"Measured: {duration_text(found.measured_us)}. Replayed unchanged: {duration_text(found.replayed_us)}.")
        growth = 100 * (found.predicted_us / found.measured_us - 1)
        if found.scaled or arguments.scale_input != 1:
            say(f"Predicted: {duration_text(found.predicted_us)} per iteration ({growth:+.1f}%).")
        else:
            say("Nothing was changed: see --scale and --scale-input.")
    if found.note:
        say(found.note)
    return 0
