"""Findings on the input pipeline."""

import math
from typing import NamedTuple

from ...frameworks.base import framework_named
from ...model.units import PS_PER_US, picoseconds_text
from ..gains import scalable_rows
from ..input_stages import StageCost, stage_costs
from ..phases import row_phases
from ..replay.prediction import Change
from ..waits import input_waits
from .rule import PLUMBING_PS, Between, Candidate, Context, Finding, Fix, Predicted, at_best

MOST_WORKERS = 16
_SPARE = 1.15  # Batches take uneven times, so workers need a little to spare.
_INPUT_SHARE = 0.1
# Of the iteration, and of the model's own op time.
_WORK_SHARE = 0.5
# Work that needs under this share of the cores finds room. With more, threads wait for one another's turn.
_ROOMY, _CROWDED = 0.8, 1.5
_NO_ROOM = 0.7


class SlowInput(NamedTuple):
    """The evidence that steps wait for their input. Times are picoseconds per iteration."""

    wait: float
    inline: float  # the part of it in which the steps' own thread makes the batches; 0 if others set the pace
    slowest: StageCost | None
    work: float  # of that stage
    step: float | None  # the iteration with no wait
    framework: str


def slow_input(context: Context) -> SlowInput | None:
    study, spent = context.study, context.budget
    wait, supply = spent.parts["input"], context.supply
    if spent.share("input") < _INPUT_SHARE or not (supply.holds_up or wait > _plumbing(context)):
        return None
    trace, stages, batches = study.timing.trace, stage_costs(study, spent.iterations), study.timing.steps.batches
    # A stage that does less than half of the work behind the wait is not its cause.
    slowest = stages[0] if stages and 2 * stages[0].own_ps * batches > wait / len(stages) else None
    return SlowInput(
        wait=wait,
        inline=supply.inline if 2 * supply.inline > wait and not supply.holds_up else 0.0,
        slowest=slowest,
        work=slowest.own_ps * batches if slowest else wait,
        step=context.predict(Change(input_factor=0.0)),
        framework=trace.labels[trace.label[input_waits(study).event[0]]].framework,
    )


def input_wait(context: Context) -> Candidate | None:
    """Gives advice with no code, where no framework's rule knows better."""
    if (slow := slow_input(context)) is None:
        return None
    advice = slow.slowest.advice if slow.slowest else framework_named(slow.framework).wording.for_slow_input
    return waiting(context, slow, advice, None, at_best(slow.step), "Without this wait")


def waiting(
    context: Context, slow: SlowInput, advice: str, fix: Fix | None, predicted: Predicted, condition: str
) -> Candidate | None:
    evidence, cause = f"An iteration waits {context.of_iteration(slow.wait)}.", "input"
    if slow.slowest is not None:
        cause = f"input, and its slowest stage is {_described(slow.slowest)}"
        evidence += f" That stage works {picoseconds_text(slow.slowest.own_ps)} on a batch."
    if slow.inline:
        evidence += " No batch is made while a step runs."
    rows = context.slowest_first(row_phases(context.study).among("input"))
    finding = Finding("input_wait", f"The model waits for {cause}. {advice}", evidence, rows, fix=fix)
    return context.with_gain(finding, slow.wait, predicted, condition)


def workers_needed(work: float, step: float) -> int:
    """Counts the workers that keep up with a step, if each batch takes this much work."""
    return math.ceil(_SPARE * work / max(step, 1))


def lacks_cores(context: Context) -> bool:
    """Whether the cores are so busy as it is that making batches in the background would only slow the steps."""
    cpu = context.settings.cpu
    return cpu is not None and cpu.by_process > _NO_ROOM * cpu.cores


def in_background(context: Context, slow: SlowInput, period: float) -> Predicted:
    """Predicts the iteration if others made a step's batches in each `period`. They need cores to do it."""
    if slow.step is None:
        return None
    best, cpu = max(slow.step, period), context.settings.cpu
    on_all_cores = 0.0 if cpu is None else cpu.by_process * context.iteration / cpu.cores
    if on_all_cores < _ROOMY * best:
        return best
    return Between(max(best, _ROOMY * on_all_cores), _CROWDED * max(best, on_all_cores))


def _plumbing(context: Context) -> float:
    return PLUMBING_PS * context.study.timing.steps.batches


def _described(stage: StageCost) -> str:
    return stage.name if stage.line is None else f"{stage.name} ({stage.line.short_text})"


def input_work(context: Context) -> Candidate | None:
    """No event says whether a stage computes or sleeps, so no gain can be predicted."""
    study, stats = context.study, context.stats
    stages = [stage for stage in stage_costs(study, context.budget.iterations) if not stage.is_inline]
    work = sum(stage.own_ps for stage in stages) * study.timing.steps.batches
    model = float(stats.mean_us[scalable_rows(study)].sum()) * PS_PER_US
    if study.timing.side == "device" or work <= max(_WORK_SHARE * max(model, context.iteration), _plumbing(context)):
        return None
    if context.settings.cpu is not None and not lacks_cores(context):
        return None
    finding = Finding(
        "input_work",
        f"The input keeps up, but it shares the CPU with the model. Its slowest stage is {_described(stages[0])}. If "
        "that computes, and cores are scarce, it slows every op: make it cheaper, or keep what it makes in a cache.",
        f"The input works {picoseconds_text(work)} per step, and the model {picoseconds_text(model)}, each summed over "
        "its threads. The trace does not show what that costs the model, so no gain is predicted.",
        context.slowest_first(row_phases(study).among("input")),
    )
    return Candidate(finding, context.iteration * work / (work + model))
