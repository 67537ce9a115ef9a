"""How some iterations differ from others, and the cause of that. Times are picoseconds per iteration."""

import functools
import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ...frameworks import chores
from ...model.code import Stack
from ...model.columns import Floats, Ints, Mask, flags, sum_by, where
from ...model.intervals import Intervals
from ...model.lean import gathered
from ...model.ops import Source, Trait, having
from ...model.trace import Kind
from ...model.units import PS_PER_US
from ...source_paths import within_package
from ..budget import PARTS, Part, part_spans
from ..iterations import Iterations
from ..lines import name_with_line, own_line
from ..python_lines import PythonLine, collection_ps, python_lines, stack_times
from ..study import Study, remembered
from .work import IterationWork

CauseKind = Literal[
    "compile", "garbage", "checkpoint", "input", "callback", "python", "routine", "op", "ops", "event", "unknown"
]

# A cause accounts for this share of the difference at least.
_MOST = 0.5
_WITH_OPS: tuple[CauseKind, ...] = ("compile", "checkpoint", "op", "ops")
# A line with this share of every iteration is no extra chore.
_ROUTINE_SHARE = 0.1
_BRIEF_PS = 100 * PS_PER_US  # No such event explains a slow step.
_LISTED = 5
_LISTED_SHARE = 0.02
_UNKNOWN: dict[Part, str] = {
    "compute": "longer compute",
    "communication": "a longer exchange between devices",
    "copies": "longer copies",
    "input": "waiting for input",
    "host": "something on the host that the trace does not show",
    "between_steps": "something between steps that the trace does not show",
    "unrecorded": "something on the device that the trace does not show",
}


class Cause(NamedTuple):
    kind: CauseKind
    text: str  # ends a sentence that begins "It loses 3 ms to"
    line: Source | None = None
    row: int = -1


@dataclass(frozen=True)
class Difference:
    time: float
    usual: float  # that of the others
    # What each adds.
    parts: dict[Part, float]
    rows: list[tuple[int, float]]  # the largest few, in either direction
    lines: list[PythonLine]  # the largest few
    cause: Cause

    @property
    def excess(self) -> float:
        return self.time - self.usual

    @property
    def loss(self) -> float:
        """The excess that is due to the cause. Where that is outside the model, its ops differ only by chance."""
        return self.excess - (
            self.parts["compute"] if self.part != "compute" and self.cause.kind not in _WITH_OPS else 0
        )

    @property
    def part(self) -> Part:
        """The part that adds most."""
        return max(PARTS, key=self.parts.__getitem__)


class _Side:
    """One side of a comparison: some iterations, and the spans of their parts."""

    def __init__(self, loop: Iterations, positions: Ints, spans: list[dict[Part, Intervals]]) -> None:
        self.positions, self.count = positions, len(positions)
        self.time = float(loop.length[positions].mean())
        self.window = loop.spans(positions)
        self.parts = {
            part: float(np.mean([(own[part] & self.window).length for own in spans])) / self.count for part in PARTS
        }
        # While no device has work. On a host, an op may itself be the user's Python.
        self.idle = functools.reduce(operator.sub, (own["compute"] & self.window for own in spans), self.window)


def differences(study: Study, loop: Iterations, pairs: list[tuple[Ints, Ints]]) -> list[Difference]:
    """Compares the iterations at each first positions with those at the second."""
    if not pairs:
        return []
    every = np.unique(np.concatenate([positions for pair in pairs for positions in pair]))
    spans = list(part_spans(study, loop.spans(every)).values())
    work = IterationWork(study, loop, every)
    return [
        _Comparison(study, loop, work, _Side(loop, own, spans), _Side(loop, others, spans)).difference()
        for own, others in pairs
    ]


@remembered
def _compiling(study: Study) -> Intervals:
    trace = study.timing.trace
    labels = trace.labels.matching(lambda label: label.traced or label.kind == Kind.COMPILE)
    events = np.flatnonzero(gathered(labels, trace.label))
    return trace.during(events)


@remembered
def _other_events(study: Study) -> Ints:
    """Finds the events of the steps' threads that are no kernels of the model."""
    trace = study.timing.trace
    events = np.flatnonzero(trace.of_kind(Kind.OTHER, Kind.EAGER_OP, Kind.DRIVER_CALL))
    counts: Mask = np.isin(trace.track[events], study.timing.steps.track) & (trace.duration[events] > _BRIEF_PS)
    return events[counts]


class _Comparison:
    def __init__(self, study: Study, loop: Iterations, work: IterationWork, own: _Side, others: _Side) -> None:
        self._study, self._loop, self._work, self._own, self._others = study, loop, work, own, others
        self._excess = own.time - others.time
        self._parts = {part: own.parts[part] - others.parts[part] for part in PARTS}
        self._rows = self._work.row_times(own.positions) - self._work.row_times(others.positions)
        self._lines = self._added_lines()

    def difference(self) -> Difference:
        least = _LISTED_SHARE * abs(self._excess)
        rows = np.argsort(-np.abs(self._rows), kind="stable")[:_LISTED].tolist()
        return Difference(
            time=self._own.time,
            usual=self._others.time,
            parts=self._parts,
            rows=[(row, self._rows.item(row)) for row in rows if abs(self._rows[row]) > least],
            lines=[line for line in self._lines[:_LISTED] if line.time_ps > least],
            cause=self._cause(),
        )

    def _added(self, measure: Callable[[_Side], float]) -> float:
        return measure(self._own) / self._own.count - measure(self._others) / self._others.count

    def _is_most(self, time: float) -> bool:
        return time >= _MOST * self._excess > 0

    def _added_lines(self) -> list[PythonLine]:
        times: dict[PythonLine, float] = {}
        for side, sign in ((self._own, 1), (self._others, -1)):
            for line in python_lines(self._study, side.idle):
                key = line._replace(time_ps=0)
                times[key] = times.get(key, 0) + sign * line.time_ps / side.count
        return sorted((line._replace(time_ps=time) for line, time in times.items()), key=lambda line: -line.time_ps)

    def _cause(self) -> Cause:
        part = max(PARTS, key=self._parts.__getitem__)
        if self._compiles():
            return Cause("compile", "tracing or compiling a function again")
        if self._is_most(self._added(lambda side: collection_ps(self._study, side.window))):
            return self._on_line("garbage", "garbage collection")
        if self._saves():
            return self._on_line("checkpoint", "a checkpoint")
        if part == "input":
            return self._on_line("input", _UNKNOWN["input"], on_any_thread=True)
        in_ops = self._in_ops() if part in ("compute", "communication", "copies") else None
        return in_ops or self._in_python() or self._in_ops() or self._in_event() or Cause("unknown", _UNKNOWN[part])

    def _compiles(self) -> bool:
        if self._is_most(self._added(lambda side: (_compiling(self._study) & side.window).length)):
            return True
        # Tracing in Python may come first and leave no event.
        traced = self._study.timing.steps.traced[self._loop.step]
        is_in_step = not self._is_most(self._parts["between_steps"] + self._parts["input"])
        return bool(is_in_step and traced[self._own.positions].all() and not traced[self._others.positions].any())

    def _saves(self) -> bool:
        saving = having(self._study.report.rows.traits, Trait.SAVES)

        def saves(side: _Side) -> bool:
            return bool(saving[self._study.timing.rows_of(self._work.kernels(side.positions))].any())

        if self._study.report.samples is None or self._is_most(self._rows[saving].sum()):
            return bool(saving.any()) and saves(self._own) and not saves(self._others)
        # Gathering what is to be saved may take as long as writing it.
        return self._is_most(2 * self._on_stacks(chores.is_saving))

    @functools.cached_property
    def _stacks(self) -> Floats:
        own, others = (stack_times(self._study, side.idle) / side.count for side in (self._own, self._others))
        return own - others

    def _on_stacks(self, fits: Callable[[Stack], bool]) -> float:
        samples = self._study.report.samples
        return float(self._stacks[flags(map(fits, samples.stacks))].sum()) if samples else 0.0

    def _main_line(self, on_any_thread: bool = False) -> PythonLine | None:
        """The line that adds most, if its function adds most of the difference."""
        by_function: Counter[tuple[str, str, str | None]] = Counter()
        for line in self._lines:
            by_function[line.file, line.function, line.thread] += int(line.time_ps)
        fitting = [each for each in self._lines if self._is_most(by_function[each.file, each.function, each.thread])]
        # While the steps' thread waits, it is on a line too. The work is on the other.
        elsewhere = next((each for each in fitting if each.thread is not None), None) if on_any_thread else None
        return elsewhere or next((each for each in fitting if each.thread is None), None)

    def _on_line(self, kind: CauseKind, text: str, on_any_thread: bool = False) -> Cause:
        line = self._main_line(on_any_thread)
        if line is None:
            return Cause(kind, text)
        return Cause(kind, f"{text}, in {line_text(line)}", Source(line.file, line.line))

    def _in_python(self) -> Cause | None:
        is_callback = self._is_most(self._on_stacks(chores.is_in_callback))
        if line := self._main_line():
            if self._usual_time(line) > _ROUTINE_SHARE * self._others.time:
                return Cause("routine", f"the usual work of {line_text(line)}", Source(line.file, line.line))
            text = f"a callback, {line_text(line)}" if is_callback else line_text(line)
            return Cause("callback" if is_callback else "python", text, Source(line.file, line.line))
        if call := self._library_call():
            return Cause("callback", f"a callback, {call}") if is_callback else Cause("python", call)
        return None

    def _usual_time(self, line: PythonLine) -> float:
        usual = python_lines(self._study, self._others.window)
        return sum(each.time_ps for each in usual if each[:2] == line[:2] and not each.thread) / self._others.count

    def _library_call(self) -> str | None:
        """The innermost function of a library that holds most of the difference."""
        samples, code = self._study.report.samples, self._study.report.code
        times: Counter[tuple[int, str, str]] = Counter()
        for stack in where(self._stacks != 0) if samples else ():
            for depth, frame in enumerate(samples.stacks[stack] if samples else ()):
                if not code.is_users(frame.file):
                    times[depth, frame.function, within_package(frame.file)] += int(self._stacks[stack])
        holding = [call for call, time in times.items() if self._is_most(time)]
        return "{1} ({2})".format(*max(holding)) if holding else None

    def _in_ops(self) -> Cause | None:
        if not self._is_most(self._rows.sum()):
            return None
        row = int(self._rows.argmax())
        line, name = own_line(self._study, row), name_with_line(self._study, row)
        if self._rows[row] >= _MOST * self._rows.sum():
            return Cause("op", f"the op {name}", line, row)
        return Cause("ops", f"many ops, most of all {name}", None, row)

    def _in_event(self) -> Cause | None:
        """The narrowest other event that holds most of the difference, such as an annotation of the user's."""
        trace, events = self._study.timing.trace, _other_events(self._study)
        own, others = (
            sum_by(
                trace.label[events], side.idle.length_within(trace.start[events], trace.end[events]), len(trace.labels)
            )
            / side.count
            for side in (self._own, self._others)
        )
        holding = [label for label in where(own > others) if self._is_most(own[label] - others[label])]
        return Cause("event", f"the event {trace.labels.text[min(holding, key=own.item)]}") if holding else None


def line_text(line: PythonLine) -> str:
    """Words a line as "upload_samples (train.py:31)", or as its place alone if it is in no function."""
    place = Source(line.file, line.line).short_text
    return place if line.function.startswith("<") else f"{line.function} ({place})"
