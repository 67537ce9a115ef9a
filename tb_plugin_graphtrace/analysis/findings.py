"""A few plain sentences on what stands out in a report, each with its evidence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..model.columns import Ints, flags
from ..model.report import Report, Stats, Timing
from ..model.units import counted, duration_text, microseconds, share_text
from .critical_path import input_waits
from .derived import derived
from .layers import Roles, layer_times

_INPUT_SHARE = 0.2
_OP_SHARE = 0.3
_LAYER_SHARE = 0.4
# With fewer ops or layers than this, a large share is no surprise.
_ENOUGH_PARTS = 4
_TINY_US = 10
_TINY_RUNS = 1000
_TINY_SHARE = 0.25
_COPY_SHARE = 0.05
_COPY = re.compile(r"(?i)memcpy_?(H2D|D2H|HtoD|DtoH)")


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    evidence: str
    ops: list[int]


def findings(report: Report, stats: Stats, roles: Roles) -> list[Finding]:
    timing = report.timing
    if timing is None or not stats.steps or not stats.mean_us.any():
        return []
    return [
        *_input_wait(derived(report, "input waits", lambda: input_waits(timing)), stats, roles),
        *_retracing(timing),
        *_dominant(report, stats, roles),
        *_tiny_ops(timing, stats, roles),
        *_copies(timing, stats),
    ]


def _input_wait(waits: Ints, stats: Stats, roles: Roles) -> Iterator[Finding]:
    wait, wall = microseconds(np.median(waits[stats.steps])), stats.median_step_us or 0
    if wall and wait >= _INPUT_SHARE * wall:
        yield Finding(
            "input_wait",
            "The step waits for input. Prefetch, cache or parallelise the tf.data pipeline before tuning any op.",
            f"A typical step waits {duration_text(wait)} of its {duration_text(wall)} ({share_text(wait, wall)}).",
            [row for row in stats.order.tolist() if stats.count[row] and roles.phases[row] == "input"],
        )


def _retracing(timing: Timing) -> Iterator[Finding]:
    steps = timing.steps
    late = np.flatnonzero(steps.traced[steps.warm_up :]) + steps.warm_up
    if steps.warm_up == len(steps) > 2 and steps.traced.all():
        late = np.arange(1, len(steps))
    if late.size:
        listed = ", ".join(map(str, late[:8].tolist())) + ", …" * (late.size > 8)
        took = duration_text(microseconds(np.median(steps.wall[late])))
        others = steps.wall[~steps.traced]
        against = f", against {duration_text(microseconds(np.median(others)))} for the others" if others.size else ""
        yield Finding(
            "retracing",
            "A function was traced or compiled in mid-run. A new input shape or Python argument usually causes that.",
            f"Step{'s' * (late.size > 1)} {listed} traced, and took {took}{against}.",
            [],
        )


def _dominant(report: Report, stats: Stats, roles: Roles) -> Iterator[Finding]:
    total, slowest = float(stats.mean_us.sum()), int(stats.order[0])

    def evidence(time: float) -> str:
        return f"{duration_text(time)} per step, {share_text(time, total)} of the op time."

    time = float(stats.mean_us[slowest])
    is_model = roles.phases[slowest] != "input"
    if time >= _OP_SHARE * total and is_model and np.count_nonzero(stats.mean_us) >= _ENOUGH_PARTS:
        yield Finding("dominant_op", f"One op dominates: {report.rows[slowest].name}.", evidence(time), [slowest])
        return
    layers, _ = layer_times(roles, stats)
    if len(layers) >= _ENOUGH_PARTS and (time := sum(layers[0].times.values())) >= _LAYER_SHARE * total:
        yield Finding("dominant_layer", f"One layer dominates: {layers[0].name}.", evidence(time), layers[0].rows)


def _tiny_ops(timing: Timing, stats: Stats, roles: Roles) -> Iterator[Finding]:
    in_step = flags(phase != "input" for phase in roles.phases)[timing.group_row] & timing.group_ranks
    tiny = in_step & (stats.group_us < _TINY_US * stats.group_count)
    runs, time, total = (
        stats.group_count[tiny].sum() / len(stats.steps),
        stats.group_us[tiny].sum(),
        stats.group_us[in_step].sum(),
    )
    if runs >= _TINY_RUNS and time >= _TINY_SHARE * total:
        yield Finding(
            "tiny_ops",
            "Thousands of tiny ops run in each step. Batch them, or let XLA fuse them with jit_compile=True.",
            f"{counted(round(runs), 'kernel')} a step average under {_TINY_US} µs, "
            f"and make {share_text(time, total)} of the op time.",
            np.unique(timing.group_row[tiny]).tolist(),
        )


def _copies(timing: Timing, stats: Stats) -> Iterator[Finding]:
    copies = flags(_COPY.search(timing.trace.labels[group.label].text) for group in timing.groups)
    copies &= timing.group_on_device & (stats.group_count > 0)
    time = float(stats.group_us[copies].sum())
    if time and time >= _COPY_SHARE * stats.device.total_us:
        per_step = duration_text(time / len(stats.steps))
        yield Finding(
            "copies",
            "Copies between host and device take a noticeable share. Keep tensors on the device, or prefetch to it.",
            f"{per_step} per step, {share_text(time, stats.device.total_us)} of the device time.",
            np.unique(timing.group_row[copies]).tolist(),
        )
