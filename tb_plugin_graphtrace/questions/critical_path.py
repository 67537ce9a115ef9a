"""Which is the longest chain of dependent ops in a typical step?"""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..answers import critical_path as answers
from ..answers.gains import op_gains
from ..model.columns import Floats, Ints, ints, mask_of, picked, where
from ..model.messages import GraphTraceError
from ..model.texts import some_texts
from ..model.units import PS_PER_US, duration_text, each_in_microseconds, each_rounded, microseconds, share_text
from ..render.data import Record, Records, record
from ..render.page import Columns, Listing, Page, Remark, amount, grid_of_columns
from ..render.results import Result, Row, Table, Tabular
from .declaration import Question
from .shared.op_columns import about_ops
from .subject import Subject

_LISTED_MEMBERS = 3


@dataclass(frozen=True)
class Link(Row):
    id: str
    name: str
    time_us: float
    members: tuple["Link", ...] = ()  # for a loop, the ops that ran in it

    _noun = "op"

    @classmethod
    def _columns(cls, rows: Sequence["Link"]) -> Columns:
        return {"time": amount("time_us"), "op": lambda link: link.name}

    def _record(self) -> Record:
        return record(self) | {"members": [member.id for member in self.members]}


class _Listed(NamedTuple):
    """The cells that a table shows of some links, as columns."""

    names: Sequence[str]
    times_us: Floats
    gains_us: Floats  # NaN where there is none


def _spelled(spell: Callable[[float], str], numbers: Floats) -> list[str | None]:
    """Spells each distinct number once, since many links of a long chain take the same time."""
    values, positions = np.unique(numbers, return_inverse=True)
    return picked([None if math.isnan(each) else spell(each) for each in values.tolist()], positions)


def _cells(links: _Listed, members: Mapping[int, _Listed], length_us: float) -> Mapping[str, Sequence[str | None]]:
    """Gives the table's columns. Under a loop come its slowest ops, which `members` has by the loop's position."""
    columns: dict[str, list[str | None]] = {
        "time": _spelled(duration_text, links.times_us),
        "of chain": _spelled(lambda time: share_text(time, length_us), links.times_us),
        "gain": _spelled(duration_text, links.gains_us),
    }
    if not members:
        return {**columns, "op": links.names}
    columns["op"] = list(links.names)
    for at in sorted(members, reverse=True):
        columns["gain"][at] = None
        for column, cells in zip(columns.values(), zip(*_member_lines(members[at]), strict=True), strict=True):
            column[at + 1 : at + 1] = cells
    return columns


def _member_lines(members: _Listed) -> Iterator[tuple[str | None, ...]]:
    slowest = sorted(zip(*members, strict=True), key=lambda member: -member[1])
    for name, time, gain in slowest[:_LISTED_MEMBERS]:
        yield duration_text(time), "", None if math.isnan(gain) else duration_text(gain), f"  {name}"
    if len(slowest) > _LISTED_MEMBERS:
        yield "", "", "", f"  and {len(slowest) - _LISTED_MEMBERS:,} more in this loop"


@dataclass(frozen=True, repr=False)
class CriticalPath(Tabular):
    step: int | None
    note: str | None
    step_us: float
    length_us: float
    input_wait_us: float
    rest_us: float
    ops: list[Link]
    slack_us: dict[str, float]  # by op id
    gain_us: dict[str, float] = field(default_factory=dict)  # by op id; empty if nothing can be predicted
    summary: str = ""  # whether a faster op would help
    step_number: str | None = None  # the writer's

    def _page(self) -> Page:
        def listed(links: Sequence[Link]) -> _Listed:
            gains = np.array([self.gain_us.get(link.id, np.nan) for link in links])
            return _Listed([link.name for link in links], np.array([link.time_us for link in links]), gains)

        members = {at: listed(link.members) for at, link in enumerate(self.ops) if link.members}
        cells = _cells(listed(self.ops), members, self.length_us)
        table = Listing(
            "op", range(len(cells["op"])), lambda _: {title: own.__getitem__ for title, own in cells.items()}
        )
        return [] if self.step is None else [*self._sentences(), table]

    def _sentences(self) -> list[str]:
        parts = {"on this chain": self.length_us, "waiting for input": self.input_wait_us, "the rest": self.rest_us}
        split = ", ".join(
            f"{duration_text(time)} {name} ({share_text(time, self.step_us)})" for name, time in parts.items()
        )
        return [self.summary, f"Step {self.step_number}, a typical one, took {duration_text(self.step_us)}: {split}."]

    def _remarks(self) -> Iterator[Remark]:
        if self.note:
            yield Remark("note", self.note)

    def _records(self) -> Records:
        rows = (
            {**link._record(), "slack_us": self.slack_us.get(link.id), "gain_us": self.gain_us.get(link.id)}
            for link in self.ops
        )
        return Records([*Link._names(), "slack_us", "gain_us"], rows)


def critical_path(subject: Subject) -> CriticalPath:
    """The longest chain of dependent ops in a typical step, and whether a faster op would help."""
    return _with_ops(subject, answers.critical_path(subject.study, subject.stats))


def _without_ops(subject: Subject, path: answers.CriticalPath) -> CriticalPath:
    return CriticalPath(
        step=path.step,
        note=path.note,
        step_us=microseconds(path.step_time),
        length_us=microseconds(path.chain.length),
        input_wait_us=microseconds(path.input_wait),
        rest_us=microseconds(path.rest),
        ops=[],
        slack_us={},
        summary=path.summary,
        step_number=None if path.step is None else subject.study.timing.steps.numbers[path.step],
    )


def _with_ops(subject: Subject, path: answers.CriticalPath) -> CriticalPath:
    study, stats, chain = subject.study, subject.stats, path.chain
    gains, rows = op_gains(study, stats), study.report.rows
    known, ids = np.flatnonzero(~np.isnan(gains)), list(rows.id)  # One string serves the link and both tables.
    members = {
        loop: tuple(Link(ids[row], rows.name[row], microseconds(time)) for row, time in times.items())
        for loop, times in chain.members.items()
    }
    inner = (members.get(row, ()) for row in chain.rows.tolist())
    links = map(
        Link, picked(ids, chain.rows), some_texts(rows.name, chain.rows), each_in_microseconds(chain.times), inner
    )
    return dataclasses.replace(
        _without_ops(subject, path),
        ops=Table(links, Link, about_ops(study, lambda each: each.id, stats)),
        slack_us=dict(zip(picked(ids, chain.ran), each_in_microseconds(chain.slack), strict=True)),
        gain_us=dict(zip(picked(ids, known), each_rounded(gains[known]).tolist(), strict=True)),
    )


class PrintedPath(Result):
    """The command's critical path. Its table comes straight from the columns, since there may be a million links."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._path = subject, answers.critical_path(subject.study, subject.stats)
        if self._path.step is None:
            raise GraphTraceError(str(self._path.note))
        self._gains, self._head = op_gains(subject.study, subject.stats), _without_ops(subject, self._path)

    def _page(self) -> Page:
        chain, names = self._path.chain, self._subject.study.report.rows.name

        def listed(rows: Ints, times: Ints) -> _Listed:
            return _Listed(some_texts(names, rows), each_rounded(times / PS_PER_US), each_rounded(self._gains[rows]))

        is_loop = mask_of(chain.members, len(names))[chain.rows]
        loops = ((at, chain.members[chain.rows.item(at)]) for at in where(is_loop))
        members = {at: listed(ints(times), ints(times.values())) for at, times in loops}
        cells = _cells(listed(chain.rows, chain.times), members, self._head.length_us)
        return [*self._head._sentences(), grid_of_columns(cells) if chain.rows.size else "No ops."]

    def _remarks(self) -> Iterator[Remark]:
        return self._head._remarks()

    def _document(self) -> Record:
        return _with_ops(self._subject, self._path)._document()

    def _records(self) -> Records:
        return _with_ops(self._subject, self._path)._records()


QUESTION = Question(critical_path, command=PrintedPath)
