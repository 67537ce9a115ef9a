"""Where does an iteration's wall time go?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..answers import budget as budgets
from ..answers.budget import IS_SPENT, MEANINGS, PARTS, TITLES, Part
from ..answers.input_stages import stage_costs
from ..answers.python_lines import mean_collection_ps
from ..answers.study import Study
from ..model.messages import GraphTraceError
from ..model.ops import Source
from ..model.timing import Stats
from ..model.units import duration_text, microseconds, share_text
from ..render.data import Records
from ..render.page import Columns, Listing, Page, amount, fields, grid_of_rows
from ..render.results import Tabular
from .declaration import Question
from .shared.device import Gap, Traffic, gaps_of, traffic_of
from .shared.python import PythonTime, python_times
from .shared.source import RowWithSource
from .shared.steps import SlowStep, slow_steps_of
from .shared.summary import basis_text
from .subject import Subject

_LISTED_SLOW_STEPS = 8
_LISTED_STAGES = 8
_LISTED_LINES = 8
_SHOWN_LINE_SHARE = 0.02  # Samples say little of less.
_LISTED_TRANSFERS = 8
_SHOWN_SHARE = 0.001  # of the iteration


@dataclass(frozen=True)
class InputStage(RowWithSource):
    name: str
    self_us: float  # its own work per batch, summed over its threads
    source: Source | None

    _noun = "stage"

    @classmethod
    def _columns(cls, rows: Sequence["InputStage"]) -> Columns:
        return {"own work/batch": amount("self_us"), "stage of the input": lambda stage: stage.name, **fields("source")}


@dataclass(frozen=True, repr=False)
class Budget(Tabular):
    """A budget says where the mean iteration's wall time goes."""

    iteration_us: float
    bound: Part  # the largest part
    parts: dict[str, float]  # with several devices, their mean
    input_stages: list[InputStage]  # the costliest first
    devices: dict[str, dict[str, float]]  # each one's parts
    worst_device: str  # the one that computes least
    gaps: list[Gap] = field(default_factory=list)  # on an accelerator, by cause
    traffic: list[Traffic] = field(default_factory=list)  # the most exposed first
    slow: list[SlowStep] = field(default_factory=list)
    python: list[PythonTime] = field(default_factory=list)  # from `capture`'s samples, the costliest first
    garbage_us: float | None = None  # Python's garbage collections, which lie in any of the parts

    @property
    def verdict(self) -> str:
        """The sentence that says what bounds the iteration."""
        bound = self.bound
        main = (gap for gap in self.gaps if gap.part == bound and 2 * gap.mean_us > self.parts[bound])
        because = "".join(f", mostly because {gap.text}" for gap in main)
        return f"{share_text(self.parts[bound], self.iteration_us)} of an iteration {IS_SPENT[bound]}{because}."

    def _page(self) -> Page:
        yield self.verdict
        columns = {"time": self.parts}
        if len(self.devices) > 1:
            columns = {f"mean of {len(self.devices)}": self.parts, self.worst_device: self.devices[self.worst_device]}
        rows = [
            (
                TITLES[part],
                *(duration_text(parts[part]) for parts in columns.values()),
                share_text(self.parts[part], self.iteration_us),
                MEANINGS[part],
            )
            for part in PARTS
            if self.parts[part]
        ]
        yield grid_of_rows(("part", *columns, "share", "when"), rows)
        if self.slow:
            worst = sorted(self.slow, key=lambda step: step.usual_us - step.iteration_us)
            yield Listing("slow step", worst, SlowStep._columns, _LISTED_SLOW_STEPS)
        if gaps := [gap for gap in self.gaps if gap.mean_us >= _SHOWN_SHARE * self.iteration_us]:
            yield Listing("gap", gaps, Gap._columns, len(gaps))
        if any(each.mean_us >= _SHOWN_SHARE * self.iteration_us for each in self.traffic):
            yield Listing("transfer", self.traffic, Traffic._columns, _LISTED_TRANSFERS)
        if lines := [each for each in self.python if each.mean_us >= _SHOWN_LINE_SHARE * self.iteration_us]:
            yield Listing("line", lines, PythonTime._columns, _LISTED_LINES)
        if self.garbage_us and self.garbage_us >= _SHOWN_LINE_SHARE * self.iteration_us:
            yield f"Python's garbage collections take {duration_text(self.garbage_us)} of an iteration."
        if self.input_stages:
            yield Listing("stage", self.input_stages, InputStage._columns, _LISTED_STAGES)

    def _records(self) -> Records:
        return Records(("part", "time_us"), [{"part": part, "time_us": time} for part, time in self.parts.items()])


def budget(subject: Subject) -> Budget:
    """Says where an iteration's wall time goes, and the input's slowest stages."""
    return budget_of(subject.study, subject.stats)


def budget_of(study: Study, stats: Stats) -> Budget:
    spent = budgets.budget(study, stats)
    if spent is None:
        raise GraphTraceError("A budget needs a trace with at least one step.")

    def in_us(parts: dict[Part, float]) -> dict[str, float]:
        return {part: microseconds(time) for part, time in parts.items()}

    stages = [
        InputStage(stage.name, microseconds(stage.own_ps), stage.line) for stage in stage_costs(study, spent.iterations)
    ]
    return Budget(
        iteration_us=microseconds(spent.iterations.mean_ps),
        bound=spent.bound,
        parts=in_us(spent.parts),
        input_stages=stages,
        devices={device: in_us(parts) for device, parts in spent.by_device.items()},
        worst_device=spent.worst_device,
        slow=slow_steps_of(study, stats),
        gaps=gaps_of(study, stats),
        traffic=traffic_of(study, stats),
        python=python_times(study, stats),
        garbage_us=None if (garbage := mean_collection_ps(study, stats)) is None else microseconds(garbage),
    )


QUESTION = Question(budget, in_terminal=lambda subject, result: basis_text(subject.study, subject.stats))
