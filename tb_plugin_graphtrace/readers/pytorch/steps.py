"""Divides the ops into steps: by the profiler's markers, or else by what repeats."""

import itertools
import re
from typing import NamedTuple

import numpy as np

from ...frameworks.pytorch.events import What
from ...join.nesting import nearest
from ...model.columns import Ints, flags, ints, sum_by
from .ops import Found

# Ops that may come before or after a loop and be no part of a model.
_CHORES = re.compile(
    r"aten::(empty|zeros|ones|full|rand|arange|to|detach|item|lift_fresh|fill_|zero_|normal_|uniform_|copy_)\w*|Mem.*"
)
_MOST_OPTIMIZERS = 4
_PERIODS_TRIED = 32
# A shorter run of ops may be a layer that a model repeats.
_SHORTEST_PERIOD = 8


class Steps(NamedTuple):
    """Columns with one entry per step. Each holds the ops from its start up to its end."""

    start: Ints
    end: Ints
    is_marked: bool
    note: str | None = None


def find_steps(found: Found) -> Steps:
    host, ran = found.host, found.ran
    markers = np.flatnonzero(host.are(What.STEP) & (host.thread == found.main_thread))
    markers = markers[nearest(found.parent, host.are(What.STEP), markers) < 0]
    if markers.size:
        return Steps(host.start[markers], host.end[markers], is_marked=True)
    if not len(ran):
        return Steps(ints([]), ints([]), is_marked=False)
    rules = (
        (_by_optimizer, "ends with the optimizer's step"),
        (_by_fetches, "begins with a batch from the DataLoader"),
        (_by_modules, "begins with a call of the outermost module"),
        (_by_period, "is one round of the ops that repeat"),
    )
    for rule, meaning in rules:
        if len(bounds := rule(found)) > 2:
            note = f"The trace marks no steps, so a step {meaning}. To mark them, give the profiler a schedule."
            return Steps(bounds[:-1], bounds[1:], is_marked=False, note=note)
    return Steps(ran.time[:1], ran.time[-1:] + 1, is_marked=False)


def _outermost(found: Found, what: What) -> Ints:
    host = found.host
    events = np.flatnonzero(host.are(what) & (host.thread == found.main_thread) & ~found.is_hidden)
    return events[nearest(found.parent, host.are(what, What.NODE), events) < 0]


def _in_order(found: Found) -> tuple[Ints, Ints]:
    """The types and the times of the ops, and last the end of them all."""
    ran = found.ran
    return ran.type.codes[ran.in_order], np.append(ran.time[ran.in_order], ran.time[-1] + 1)


def _by_optimizer(found: Found) -> Ints:
    host, (types, times) = found.host, _in_order(found)
    marks = _outermost(found, What.OPTIMIZER)
    ends = host.end[marks[flags(host.name_of(mark).startswith("Optimizer.step") for mark in marks.tolist())]]
    # Of several optimizers after one backward pass, the last.
    gradients = np.searchsorted(found.ran.time[found.ran.node >= 0], ends)
    cuts = np.searchsorted(times[:-1], ends[np.append(np.diff(gradients) > 0, True)[: len(ends)] & (gradients > 0)])
    if len(cuts) < 2:
        return ints([])
    # Two models that are trained in turn make one step.
    rounds = [types[first:last].tobytes() for first, last in itertools.pairwise(cuts)]
    turns = (
        n for n in range(1, _MOST_OPTIMIZERS + 1) if len(rounds) > n + 1 and rounds[2 * n - 1 :] == rounds[n - 1 : -n]
    )
    count = next(turns, 1)
    cuts = cuts[count - 1 :: count]
    # What follows the last optimizer, such as reading the loss, follows each.
    tail = types[cuts[-1] :]
    if len(cuts) > 1 and 4 * len(tail) < cuts[-1] - cuts[-2] and np.array_equal(tail, types[cuts[-2] :][: len(tail)]):
        cuts = cuts + len(tail)
    return np.unique(times[np.append(0, cuts)])


def _by_fetches(found: Found) -> Ints:
    """A fetch with no op after it found the end of the data, or is one of two for a step."""
    _, times = _in_order(found)
    firsts = np.searchsorted(times[:-1], found.host.end[_outermost(found, What.FETCH)])
    return np.unique(times[np.append(firsts, len(times) - 1)])


def _by_modules(found: Found) -> Ints:
    host, (_, times), calls = found.host, _in_order(found), _outermost(found, What.MODULE)
    if not calls.size:
        return ints([])
    longest = sum_by(host.name[calls], host.end[calls] - host.start[calls], len(host.names)).argmax()
    counts = np.bincount(host.name[calls])
    # Several outermost modules may be called in turn.
    first = next(name for name in host.name[calls].tolist() if counts[name] == counts[longest])
    firsts = np.searchsorted(times[:-1], host.start[calls[host.name[calls] == first]])
    return np.unique(times[np.append(firsts, len(times) - 1)])


def _by_period(found: Found) -> Ints:
    """Around the rounds there may be only chores, or a part of a round. An embedding before ten equal layers is not."""
    types, times = _in_order(found)
    if len(types) < 2:
        return ints([])
    details = np.append(found.host.detail, -1)[found.ran.event[found.ran.in_order]]
    is_chore = found.ran.type.take(np.flatnonzero(found.ran.in_order)).passing(_CHORES.fullmatch)
    # The rarest type near the middle comes least often within a round, so few distances need trying.
    middle = len(types) // 2
    counts = np.bincount(types)[types]
    near = np.arange(len(types) // 4, middle + 1)
    anchor = near[np.where(counts[near] > 1, counts[near], len(types)).argmin()]
    distances = np.unique(np.abs(np.flatnonzero(types == types[anchor]) - anchor))[1 : _PERIODS_TRIED + 1]
    for period in distances[distances <= middle].tolist():
        repeats = types[period:] == types[:-period]
        if period < _SHORTEST_PERIOD:
            repeats &= details[period:] == details[:-period]
        breaks = np.concatenate([[-1], np.flatnonzero(~repeats), [len(repeats)]])
        longest = np.diff(breaks).argmax()
        first, last = breaks[longest] + 1, breaks[longest + 1] + period
        rounds = (last - first) // period
        if rounds > 1 and is_chore[:first].all() and is_chore[last:].all() and not is_chore[first:last].all():
            return np.unique(times[first + period * np.arange(rounds + 1)])
    return ints([])
