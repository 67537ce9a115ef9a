"""A few plain sentences on what stands out in a report, each with its evidence."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..frameworks.base import framework_named
from ..model.columns import flags
from ..model.text import listed
from ..model.timing import Stats, Timing
from ..model.trace import Kind
from ..model.units import counted, duration_text, microseconds, share_text
from .layers import layer_times
from .phases import row_phases
from .study import Study
from .waits import input_waits

_INPUT_SHARE = 0.2
_OP_SHARE = 0.3
_LAYER_SHARE = 0.4
# With fewer ops or layers than this, a large share is no surprise.
_ENOUGH_PARTS = 4
_TINY_US = 10
_TINY_RUNS = 1000
_TINY_SHARE = 0.25
_COPY_SHARE = 0.05
_LISTED_STEPS = 8


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    evidence: str
    ops: list[int]
    """Rows of the report."""


def findings(study: Study, stats: Stats) -> list[Finding]:
    timing = study.report.timing
    if timing is None or not stats.steps or not stats.mean_us.any():
        return []
    return [
        *_input_wait(study, timing, stats),
        *_retracing(timing),
        *_dominant(study, stats),
        *_tiny_ops(study, timing, stats),
        *_copies(timing, stats),
    ]


def _input_wait(study: Study, timing: Timing, stats: Stats) -> Iterator[Finding]:
    wait, wall = microseconds(np.median(input_waits(study)[stats.steps])), stats.median_step_us or 0
    if wall and wait >= _INPUT_SHARE * wall:
        framework = next(label.framework for label in timing.trace.labels if label.kind == Kind.INPUT_WAIT)
        fetches = row_phases(study).among("input") & (stats.count > 0)
        yield Finding(
            "input_wait",
            f"The step waits for input. {framework_named(framework).wording.for_slow_input}",
            f"A typical step waits {duration_text(wait)} of its {duration_text(wall)} ({share_text(wait, wall)}).",
            stats.order[fetches[stats.order]].tolist(),
        )


def _retracing(timing: Timing) -> Iterator[Finding]:
    steps = timing.steps
    late = np.flatnonzero(steps.traced[steps.warm_up :]) + steps.warm_up
    if steps.warm_up == len(steps) > 2 and steps.traced.all():
        late = np.arange(1, len(steps))
    if late.size:
        which = f"{'Step' if late.size == 1 else 'Steps'} {listed(late.tolist(), _LISTED_STEPS)}"
        took = duration_text(microseconds(np.median(steps.wall[late])))
        others = steps.wall[~steps.traced]
        against = f", against {duration_text(microseconds(np.median(others)))} for the others" if others.size else ""
        yield Finding(
            "retracing",
            "A function was traced or compiled in mid-run. A new input shape or Python argument usually causes that.",
            f"{which} traced, and took {took}{against}.",
            [],
        )


def _dominant(study: Study, stats: Stats) -> Iterator[Finding]:
    total, slowest = float(stats.mean_us.sum()), int(stats.order[0])

    def evidence(time: float) -> str:
        return f"{duration_text(time)} per step, {share_text(time, total)} of the op time."

    time = float(stats.mean_us[slowest])
    is_model = row_phases(study)[slowest] != "input"
    if time >= _OP_SHARE * total and is_model and np.count_nonzero(stats.mean_us) >= _ENOUGH_PARTS:
        yield Finding("dominant_op", f"One op dominates: {study.report.rows.name[slowest]}.", evidence(time), [slowest])
        return
    layers = layer_times(study, stats)
    if len(layers) >= _ENOUGH_PARTS and (time := sum(layers[0].times.values())) >= _LAYER_SHARE * total:
        yield Finding("dominant_layer", f"One layer dominates: {layers[0].name}.", evidence(time), layers[0].timed_rows)


def _tiny_ops(study: Study, timing: Timing, stats: Stats) -> Iterator[Finding]:
    in_step = ~row_phases(study).among("input")[timing.groups.row] & timing.groups.ranks
    tiny = in_step & (stats.group_us < _TINY_US * stats.group_count)
    runs = stats.group_count[tiny].sum() / len(stats.steps)
    time, total = stats.group_us[tiny].sum(), stats.group_us[in_step].sum()
    if runs >= _TINY_RUNS and time >= _TINY_SHARE * total:
        commonest = timing.trace.labels[timing.groups.label[np.argmax(stats.group_count * tiny)]]
        yield Finding(
            "tiny_ops",
            f"Thousands of tiny ops run in each step. {framework_named(commonest.framework).wording.for_tiny_ops}",
            f"{counted(round(runs), 'kernel')} a step average under {_TINY_US} µs, "
            f"and make {share_text(time, total)} of the op time.",
            np.unique(timing.groups.row[tiny]).tolist(),
        )


def _copies(timing: Timing, stats: Stats) -> Iterator[Finding]:
    copies = flags(label.transfer for label in timing.trace.labels)[timing.groups.label]
    copies &= timing.groups.on_device & (stats.group_count > 0)
    time = float(stats.group_us[copies].sum())
    if time and time >= _COPY_SHARE * stats.device.total_us:
        per_step = duration_text(time / len(stats.steps))
        yield Finding(
            "copies",
            "Copies between host and device take a noticeable share. Keep tensors on the device, or prefetch to it.",
            f"{per_step} per step, {share_text(time, stats.device.total_us)} of the device time.",
            np.unique(timing.groups.row[copies]).tolist(),
        )
