"""Divides the ops into steps: by the profiler's markers, or else by what repeats."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...frameworks.pytorch.events import What
from ...join.nesting import nearest
from ...model.columns import Ints, ints
from .alignment import aligned
from .ops import Found
from .rounds import Rounds


class Steps(NamedTuple):
    """Columns with one entry per step, in order. Each holds the ops from its start up to its end."""

    start: Ints
    end: Ints
    marker: Ints  # an event, or -1
    found_by: str = ""  # for those that no marker gives


class _Step(NamedTuple):
    start: int
    end: int
    marker: int = -1


def find_steps(found: Found) -> Steps:
    host, rounds, found_by = found.host, Rounds(found), ""
    markers = np.flatnonzero(host.are(What.STEP) & (host.thread == found.main_thread))
    markers = markers[nearest(found.parent, host.are(What.STEP), markers) < 0]
    if markers.size:
        steps = list(map(_Step, host.start[markers].tolist(), host.end[markers].tolist(), markers.tolist()))
    else:
        cuts, found_by = _unmarked(rounds)
        steps = list(itertools.starmap(_Step, itertools.pairwise(rounds.times[cuts].tolist())))
    steps = sorted(_with_validation(rounds, steps))
    start, end, marker = (ints(step[column] for step in steps) for column in range(3))
    return Steps(start, end, marker, found_by)


def _unmarked(rounds: Rounds) -> tuple[Ints, str]:
    count = len(rounds.ops)
    rules: dict[str, Callable[[], Ints]] = {
        "ends with the optimizer's step": rounds.by_optimizer,
        "begins with a batch from the DataLoader": lambda: rounds.by_fetches(0, count),
        "begins with a call of the outermost module": lambda: rounds.by_modules(0, count),
        "begins with the record_function that is around all ops": lambda: rounds.by_annotations(0, count),
        "is one round of the ops that repeat": lambda: rounds.by_period(0, count),
    }
    for meaning, rule in rules.items():
        if len(cuts := rule()) > 2:
            return cuts, f"The trace marks no steps, so a step {meaning}. To mark them, give the profiler a schedule."
    return np.unique([0, count]), "The trace marks no steps and nothing in it repeats, so all of it is one step."


def _with_validation(rounds: Rounds, steps: list[_Step]) -> Iterator[_Step]:
    """With each round of the forward pass alone as a step of its own.

    Those lie between steps, or inside one, since the profiler's markers last from one call of `step` to the next.
    """
    spans = [tuple(rounds.position_at(ints(step[:2])).tolist()) for step in steps]
    training = Counter(
        rounds.types[first:last].tobytes() for first, last in spans if rounds.is_backward[first:last].any()
    )
    if not training:
        yield from steps
        return
    usual = np.frombuffer(training.most_common(1)[0][0], rounds.types.dtype)
    done = 0
    for step, (first, last) in zip(steps, spans, strict=True):
        yield from _forward_rounds(rounds, done, first, usual)
        done, extra = last, last - first - len(usual)
        trains_first = extra > 0 and np.array_equal(rounds.types[first : last - extra], usual)
        trains_last = extra > 0 and np.array_equal(rounds.types[first + extra : last], usual)
        if trains_first and (inside := _forward_rounds(rounds, last - extra, last, usual)):
            step = step._replace(end=int(rounds.ended[last - extra - 1]))
            yield from inside
        elif trains_last and (inside := _forward_rounds(rounds, first, first + extra, usual)):
            step = step._replace(start=inside[-1].end)
            yield from inside
        yield step
    yield from _forward_rounds(rounds, done, len(rounds.ops), usual)


def _forward_rounds(rounds: Rounds, first: int, last: int, training: Ints) -> list[_Step]:
    if last - first < 2 or rounds.is_backward[first:last].any():
        return []
    for rule in (rounds.by_fetches, rounds.by_modules, rounds.by_period):
        if len(cuts := rule(first, last)) > 2:
            partners = aligned(rounds.types[cuts[0] : cuts[1]].tolist(), training.tolist())
            if 2 * partners.count(-1) < len(partners):
                ends = np.minimum(rounds.ended[cuts[1:] - 1], rounds.times[cuts[1:]])
                return list(map(_Step, rounds.times[cuts[:-1]].tolist(), ends.tolist()))
    return []
