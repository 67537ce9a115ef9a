"""The steps and the totals that every answer about a report rests on."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...answers.budget import TITLES, Part
from ...answers.iterations import Pause, iterations, pauses
from ...answers.stats import device_times, warm_up_us
from ...answers.study import Study
from ...answers.uneven.slow_steps import slow_steps
from ...answers.uneven.whole_run import untypical_note
from ...answers.unprofiled import profiler_cost_us, unprofiled_iteration_us
from ...model.ops import Source
from ...model.report import JoinedReport
from ...model.text import listed
from ...model.timing import OtherSteps, Stats
from ...model.trace import Side
from ...model.units import counted, duration_text, microseconds, picoseconds_text
from ...render.page import Columns, amount
from .source import RowWithSource

_LISTED_STRETCHES = 2
_UNEVEN_RATIO = 1.25


@dataclass(frozen=True)
class SlowStep(RowWithSource):
    """An iteration that is far slower than the like ones around it, and not by design."""

    number: int  # the writer's, or else its position
    iteration_us: float
    part: Part  # of the budget, the one that grew most
    cause: str
    usual_us: float  # of those around it
    position: int  # for a choice of steps
    source: Source | None

    _noun = "slow step"

    @classmethod
    def _columns(cls, rows: Sequence["SlowStep"]) -> Columns:
        return {
            "slow step": lambda step: str(step.number),
            "took": amount("iteration_us"),
            "usual": amount("usual_us"),
            "part": lambda step: TITLES[step.part],
            "cause": lambda step: step.cause,
        }


@dataclass(frozen=True)
class Steps:
    found: int
    used: int
    median_us: float | None  # wall time; None if there is no trace
    warm_up: int
    outside_us: float  # op time outside every step, summed over threads
    iteration_us: float | None = None  # from the start of one step to that of the next; the mean over whole cycles
    batches: int = 1  # in one step
    kind: str | None = None
    numbers: tuple[str, ...] = ()  # the writer's, for the steps that are used
    others: tuple[OtherSteps, ...] = ()
    pauses: tuple[Pause, ...] = ()
    unprofiled_iteration_us: float | None = None  # the mean over the whole run, by `capture`'s own clock
    profiler_cost_us: float | None = None  # in an iteration
    median_iteration_us: float | None = None
    p95_iteration_us: float | None = None
    cycle: int | None = None  # the steps after which long iterations recur
    warm_up_us: float = 0.0
    slow: tuple[SlowStep, ...] = ()
    untypical: str | None = None  # a sentence, if the profiled steps do not stand for the run


@dataclass(frozen=True)
class Device:
    name: str
    side: Side
    total_us: float


def steps_of(study: Study, stats: Stats) -> Steps:
    if study.report.timing is None:
        return Steps(0, 0, None, 0, 0.0)
    spans, loop = study.timing.steps, iterations(study, stats)
    return Steps(
        found=len(spans),
        used=len(stats.steps),
        median_us=stats.median_step_us,
        warm_up=spans.warm_up,
        outside_us=stats.outside_us,
        iteration_us=microseconds(loop.mean_ps) if loop else None,
        batches=spans.batches,
        kind=spans.kind,
        numbers=tuple(spans.numbers[step] for step in stats.steps),
        others=tuple(spans.others),
        pauses=tuple(pauses(spans, stats)),
        unprofiled_iteration_us=unprofiled_iteration_us(study),
        profiler_cost_us=profiler_cost_us(study),
        median_iteration_us=microseconds(loop.median_ps) if loop else None,
        p95_iteration_us=microseconds(loop.p95_ps) if loop else None,
        cycle=loop.cycle.period if loop and loop.cycle else None,
        warm_up_us=warm_up_us(spans),
        slow=tuple(slow_steps_of(study, stats)),
        untypical=untypical_note(study),
    )


def slow_steps_of(study: Study, stats: Stats) -> list[SlowStep]:
    numbers = study.timing.steps.numbers
    return [
        SlowStep(
            number=int(numbers[step]) if numbers[step].isdecimal() else step,
            iteration_us=microseconds(each.time),
            part=each.part,
            cause=each.cause.text,
            usual_us=microseconds(each.usual),
            position=step,
            source=each.cause.line,
        )
        for step, each in slow_steps(study, stats)
    ]


def uneven_text(study: Study, stats: Stats) -> str | None:
    """Says "4 of 16 are slow, the others take 104 ms", where some are."""
    loop = iterations(study, stats)
    if loop is None:
        return None
    is_slow = np.isin(loop.step, [each.step for each in slow_steps(study, stats)])
    if is_slow.all() or not is_slow.any():
        return None
    slow, others = int(is_slow.sum()), picoseconds_text(float(loop.length[~is_slow].mean()))
    return f"{slow} of {len(loop.step)} {'is' if slow == 1 else 'are'} slow, the others take {others}"


def steps_text(steps: Steps) -> str:
    """Says "11 of 12 training steps (6–7, 0–8)", by the writer's numbers, which may start again with each epoch."""
    noun = f"{steps.kind} step" if steps.kind == "training" or steps.others else "step"
    count = counted(steps.used, noun) if steps.used == steps.found else f"{steps.used} of {counted(steps.found, noun)}"
    numbers = steps.numbers
    restarts = [at for at in range(1, len(numbers)) if _goes_back(numbers[at - 1], numbers[at])]
    stretches = [
        "–".join(dict.fromkeys((numbers[first], numbers[end - 1])))
        for first, end in itertools.pairwise([0, *restarts, len(numbers)])
    ]
    return f"{count} ({listed(stretches, _LISTED_STRETCHES)})"


def _goes_back(number: str, following: str) -> bool:
    return number.isdecimal() and following.isdecimal() and int(following) <= int(number)


def iteration_note(study: Study, stats: Stats) -> str | None:
    """Says how the iteration was measured, where that is not the usual way, and what it leaves out."""
    measured = iterations(study, stats)
    if measured is None:
        return None
    sentences = []
    if not measured.to_next_step:
        sentences.append("No chosen step runs straight into the next, so an iteration is its step alone.")
    if measured.in_bursts:
        sentences.append("Batches arrive in bursts, so the mean is over whole bursts.")
    elif measured.cycle is not None:
        sentences.append(f"The steps repeat in a cycle of {measured.cycle.period}, so the mean is over whole cycles.")
    if measured.p95_ps > _UNEVEN_RATIO * measured.median_ps:
        median, p95 = picoseconds_text(measured.median_ps), picoseconds_text(measured.p95_ps)
        sentences.append(f"The median iteration takes {median}, and the 95th percentile {p95}.")
    if paused := pauses(study.timing.steps, stats):
        each = (f"{duration_text(one.total_us)} for {one.cause} ({counted(one.count, 'pause')})" for one in paused)
        sentences.append(f"In no iteration: {', '.join(each)}.")
    return " ".join(filter(None, [*sentences, untypical_note(study)])) or None


def device_totals(report: JoinedReport, stats: Stats) -> list[Device]:
    times = device_times(report.timing, stats) if report.timing else {}
    return [Device(name, side, round(time, 3)) for (name, side), time in times.items()]
