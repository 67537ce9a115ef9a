"""What a report rests on, in a few lines: above a command's table, and as a Report prints."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..answers.budget import PARTS, TITLES
from ..answers.stats import device_times, warm_up_note
from ..answers.study import Study
from ..model.timing import Stats
from ..model.units import counted, duration_text, share_text
from ..views import time_spent
from .grids import Grid, Sheet

_NOTABLE_SHARE = 0.01
_SLOWEST_OPS = 5


class Spelling(NamedTuple):
    """Of the options that a summary names."""

    kind: str
    all_steps: str


def summary_lines(study: Study, stats: Stats, spelling: Spelling) -> Iterator[str]:
    report, timing, steps = study.report, study.report.timing, time_spent.steps(study, stats)
    graphs = [shown.name for shown in report.graphs]
    place = [f"Run {report.run}", f"trace {report.trace}" if report.trace else "no trace"]
    yield " · ".join([*place, *([f"graph {', '.join(graphs)}"] if graphs else [])])
    if timing is None or steps.median_us is None:
        return
    total_us, matched_us, guessed_us = stats.device if timing.side == "device" else stats.host
    batches = f" of {steps.batches} batches" if steps.batches > 1 else ""
    parts = [
        f"{duration_text(steps.iteration_us or 0)} per iteration",
        f"{duration_text(steps.median_us)} per step{batches}",
        time_spent.steps_text(steps),
        f"{share_text(matched_us, total_us)} of {timing.side} op time on the graph",
    ]
    if guessed_us:
        parts.append(f"{share_text(guessed_us, total_us)} by a guess")
    yield " · ".join(parts)
    notes = [timing.steps.found_by, warm_up_note(timing.steps, stats), time_spent.iteration_note(study, stats)]
    yield " ".join(filter(None, notes))
    if steps.others:
        others = (f"{each.name} ({each.found:,} of {duration_text(each.median_us)})" for each in steps.others)
        yield f"Other kinds of step, for {spelling.kind}: {', '.join(others)}."
    if steps.outside_us > _NOTABLE_SHARE * total_us:
        outside = duration_text(steps.outside_us)
        yield f"Ops outside these steps took {outside}, summed over threads; see {spelling.all_steps}."
    if len(devices := device_times(timing, stats)) > 1:
        times = (f"{name} ({side}) {duration_text(time / steps.used)}" for (name, side), time in devices.items())
        yield f"Per step: {' · '.join(times)}"


def report_sheet(study: Study, stats: Stats) -> Sheet:
    """It needs neither a replay nor shapes, so it is quick for a report of any size."""
    report, rows = study.report, study.report.rows
    yield from filter(None, summary_lines(study, stats, Spelling("load(kind=…)", 'with_steps("all")')))
    if stats.steps:
        found = time_spent.budget(study, stats)
        parts = (
            f"{TITLES[part]} {share_text(found.parts[part], found.iteration_us)}" for part in PARTS if found.parts[part]
        )
        yield f"An iteration: {' · '.join(parts)}"
    total = float(np.sum(stats.mean_us))
    slowest = [
        (duration_text(time), share_text(time, total), rows.type[row], rows.name[row])
        for row in stats.order[:_SLOWEST_OPS].tolist()
        if (time := stats.mean_us.item(row))
    ]
    if slowest:
        yield Grid(("mean/step", "share", "type", "slowest ops"), slowest)
    yield from (f"Warning: {problem}" for problem in report.problems)
    for note in report.notes:
        yield "\n".join(filter(None, [f"Note: {note.text} {note.remedy}".rstrip(), note.paste]))
    further = ["ops()", "layers()", *(["findings()"] if stats.steps else []), *(["values()"] if report.values else [])]
    yield f"It has {counted(len(rows), 'op')}. Go on with {', '.join(further)} or show()."
