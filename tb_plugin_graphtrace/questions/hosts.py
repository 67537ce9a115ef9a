"""How do the hosts of a job compare, and which one do the others wait for?

The command opens no trace in its own process, so that no host can take it down.
"""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..answers.budget import PARTS, TITLES
from ..answers.hosts.ops import differing_ops
from ..answers.hosts.straggler import Verdict, find_straggler, in_step
from ..answers.hosts.summary import KEPT_OPS, HostSummary
from ..logdir.choices import Query
from ..logdir.hosts.jobs import Member, find_job
from ..logdir.hosts.summaries import Outcome, summarise_hosts
from ..logdir.logdir import Logdir
from ..logdir.opening import with_model
from ..model.messages import GraphTraceError
from ..model.text import listed
from ..model.units import counted, duration_text
from ..render.data import Record, Records
from ..render.page import Columns, Listing, Page, Remark, amount, fields
from ..render.results import Row, Tabular
from .declaration import Option, Question, positive
from .subject import Subject

if TYPE_CHECKING:
    import pandas

_LISTED_HOSTS = 4
_PART_COLUMNS = {f"{part}_us": part for part in PARTS}


@dataclass(frozen=True)
class Host(Row):
    """One host of a job. Its figures are None if it could not be read."""

    name: str  # unique in the job
    # What opens it.
    run: str
    trace: str
    host: str
    steps: int | None
    iteration_us: float | None
    parts: dict[str, float] | None  # its budget
    bound: str | None
    problem: str | None  # why it could not be read

    _noun = "host"

    @classmethod
    def _columns(cls, rows: Sequence["Host"], straggler: str | None = None) -> Columns:
        def time_in(part: str, host: Host) -> str | None:
            return None if host.parts is None else duration_text(host.parts[part])

        parts = [part for part in PARTS if any(host.parts and host.parts[part] for host in rows)]
        return {
            "host": lambda host: host.name,
            **fields("steps"),
            "iteration": amount("iteration_us"),
            **{TITLES[part]: functools.partial(time_in, part) for part in parts},
            "": lambda host: "could not be read" if host.problem else "straggler" * (host.name == straggler),
        }

    def _record(self) -> Record:
        own = {name: value for name, value in vars(self).items() if name != "parts"}
        return own | {column: self.parts and self.parts[part] for column, part in _PART_COLUMNS.items()}


@dataclass(frozen=True)
class OpOnHosts(Row):
    name: str
    slowest: str
    fastest: str
    difference_us: float
    host_us: dict[str, float | None]  # its median per step, by host; None where it has no time

    _noun = "op"

    @classmethod
    def _columns(cls, rows: Sequence["OpOnHosts"]) -> Columns:
        def time_on(op: OpOnHosts, host: str) -> str:
            return f"{'-' if (time := op.host_us[host]) is None else duration_text(time)} on {host}"

        return {
            "difference": amount("difference_us"),
            "slowest": lambda op: time_on(op, op.slowest),
            "fastest": lambda op: time_on(op, op.fastest),
            "op (median per step)": lambda op: op.name,
        }

    def _record(self) -> Record:
        own = {name: value for name, value in vars(self).items() if name != "host_us"}
        return own | {f"on_{host}_us": time for host, time in self.host_us.items()}


@dataclass(frozen=True, repr=False)
class Hosts(Tabular):
    hosts: list[Host]
    straggler: str | None  # the host that the others wait for
    summary: str  # with no straggler, why
    lag_us: float | None  # the least that any other host waits longer than the straggler
    cause: str | None  # the part of the budget in which the straggler loses most
    ops: list[OpOnHosts]  # those that differ, the largest difference first
    notes: list[str]
    problems: list[str]  # with files of the hosts that could be read

    def _page(self) -> Page:
        runs, traces = (list(dict.fromkeys(getattr(host, name) for host in self.hosts)) for name in ("run", "trace"))
        yield (
            f"Run{'s' * (len(runs) > 1)} {_some(runs)} · trace{'s' * (len(traces) > 1)} {_some(traces)} · "
            f"{counted(len(self.hosts), 'host')}\n"
        )
        yield self.summary
        yield Listing("host", self.hosts, lambda rows: Host._columns(rows, self.straggler), limit=len(self.hosts))
        if self.ops:
            yield from OpOnHosts._listing(self.ops)
        elif sum(host.problem is None for host in self.hosts) > 1:
            yield "Apart from collectives, no op differs between the hosts by more than noise and 1% of an iteration."

    def _remarks(self) -> Iterator[Remark]:
        for host in self.hosts:
            if host.problem:
                yield Remark("warning", f"{host.name} could not be read. {host.problem}")
        yield from super()._remarks()

    def _first(self, count: int) -> "Hosts":
        return dataclasses.replace(self, ops=self.ops[:count])

    def _records(self) -> Records:
        names = ["name", "run", "trace", "host", "steps", "iteration_us", *_PART_COLUMNS]
        names += ["straggler", "problem", "bound"]
        return Records(
            names, ({**host._record(), "straggler": int(host.name == self.straggler)} for host in self.hosts)
        )

    def to_dataframe(self, table: str | None = None) -> "pandas.DataFrame":
        """The hosts, with a column for each part of the budget; or the rows of the field `table`."""
        frame = super().to_dataframe(table)
        return frame.astype({"straggler": bool}) if table is None else frame


def hosts(subject: Subject, *, scheduler: str | None = None, workers: int | None = None) -> Hosts:
    """Every host of this trace's job, read by local processes, or by the Dask cluster at `scheduler`."""
    if subject.is_open:
        report = subject.study.report
        if report.trace is None:
            raise GraphTraceError("Comparing hosts needs a trace.")
        # The files are listed anew, as the processes that read them will do.
        subject = Subject(dataclasses.replace(subject.choice, run=report.run, trace=report.trace))
    logdir, choice = subject.logdir, subject.choice
    query = with_model(logdir, choice.query, choice.model)
    members = find_job(logdir, query)
    result = compared_hosts(read_hosts(logdir, members, query, choice.steps, scheduler, workers))
    return dataclasses.replace(result, problems=list(dict.fromkeys([*map(str, logdir.problems), *result.problems])))


def read_hosts(
    logdir: Logdir, members: Sequence[Member], query: Query, steps: str, scheduler: str | None, workers: int | None
) -> dict[Member, Outcome]:
    def read(some: list[Member]) -> dict[Member, Outcome]:
        outcomes = summarise_hosts(logdir, some, query, steps, scheduler, workers)
        return dict(zip(some, outcomes, strict=True))

    outcomes = read([member for member in members if not member.in_doubt])
    # A host with no collective has no partners, so a sweep of a thousand runs beside it is not read.
    if (doubtful := [member for member in members if member.in_doubt]) and _may_have_partners(outcomes):
        outcomes |= read(doubtful)
    return {member: outcomes.get(member, Outcome(None, [])) for member in members}


def _may_have_partners(outcomes: Mapping[Member, Outcome]) -> bool:
    sure = _sure_summaries(outcomes)
    return not sure or any(each.exchanges for each in sure)


def _sure_summaries(outcomes: Mapping[Member, Outcome]) -> list[HostSummary]:
    return [outcome.summary for member, outcome in outcomes.items() if outcome.summary and not member.in_doubt]


def compared_hosts(every: Mapping[Member, Outcome]) -> Hosts:
    job = _without_strangers(every)
    read = {member.name: outcome.summary for member, outcome in job.items() if outcome.summary}
    if not read:
        reasons = dict.fromkeys(problem for outcome in job.values() for problem in outcome.problems)
        raise GraphTraceError("\n".join([f"No host can be read ({_some([each.name for each in job])}):", *reasons]))
    verdict = _verdict(read, [member.name for member in job if member.name not in read])
    ops = [
        OpOnHosts(
            **op._asdict(),
            host_us={
                name: round(host.ops[op.name].median_us, 3) if op.name in host.ops else None
                for name, host in read.items()
            },
        )
        for op in differing_ops(read)
    ]
    return Hosts(
        hosts=[_host(member, outcome) for member, outcome in job.items()],
        straggler=verdict.straggler,
        summary=verdict.text,
        lag_us=verdict.lag_us,
        cause=verdict.cause,
        ops=ops,
        notes=_notes(list(job), [member.name for member in every if member not in job], read),
        problems=list(dict.fromkeys(each for outcome in job.values() if outcome.summary for each in outcome.problems)),
    )


def _without_strangers(outcomes: Mapping[Member, Outcome]) -> dict[Member, Outcome]:
    """A host that is in doubt belongs if it has collectives and keeps step with the job, or cannot be told not to."""
    sure, may_have_partners = _sure_summaries(outcomes), _may_have_partners(outcomes)

    def belongs(summary: HostSummary | None) -> bool:
        if summary is None:
            return may_have_partners
        return summary.exchanges and (not sure or any(each.exchanges and in_step(summary, each) for each in sure))

    return {member: outcome for member, outcome in outcomes.items() if not member.in_doubt or belongs(outcome.summary)}


def _verdict(read: Mapping[str, HostSummary], failed: list[str]) -> Verdict:
    verdict = find_straggler(read)
    if not failed:
        return verdict
    caveat = f"{_some(failed)} could not be read, and may be the one that all wait for."
    return verdict._replace(text=f"{verdict.text} But {caveat}" if len(read) > 1 else f"{verdict.text} {caveat}")


def _host(member: Member, outcome: Outcome) -> Host:
    place, summary = (member.name, member.run, member.trace, member.host), outcome.summary
    if summary is None:
        return Host(*place, None, None, None, None, " ".join(outcome.problems))
    parts: dict[str, float] = {part: summary.parts[part] for part in PARTS}
    return Host(*place, summary.steps, summary.iteration_us, parts, max(parts, key=parts.__getitem__), None)


def _notes(members: list[Member], strangers: list[str], read: Mapping[str, HostSummary]) -> list[str]:
    notes = []
    if (profiles := len({(member.run, member.trace) for member in members})) > 1:
        notes.append(f"These are {profiles} profiles, taken to be of one job since they were written together.")
    if strangers:
        notes.append(
            f"Left out, though written at the same time: {_some(strangers)}. "
            "The hosts of one job have collectives, and equally long iterations."
        )
    if len(members) == 1 and not strangers:
        notes.append("If each worker has a folder of its own, open the folder that holds them all.")
    if len(kinds := sorted({host.kind for host in read.values()})) > 1:
        notes.append(f"The hosts' steps are of different kinds ({', '.join(kinds)}). Choose one kind to compare.")
    silent = [name for name, host in read.items() if not host.exchanges]
    if silent and len(read) - len(silent) > 1:
        notes.append(f"With no collective in their traces, these count for no straggler: {_some(silent)}.")
    graphless = [name for name, host in read.items() if not host.has_graph]
    if 0 < len(graphless) < len(read):
        notes.append(
            f"With no graph, these may name an op differently from the rest: {_some(graphless)}. "
            "To give all the same graph, use --model, or Pair with in the tab."
        )
    if any(host.omitted_us for host in read.values()):
        notes.append(f"Only each host's slowest {counted(KEPT_OPS, 'op')} are compared.")
    return notes


def _some(names: list[str]) -> str:
    return listed(names, _LISTED_HOSTS)


QUESTION = Question(
    hosts,
    [
        Option(
            "--scheduler", "a Dask cluster whose workers can read PATH; default: local processes", metavar="ADDRESS"
        ),
        Option(
            "--workers",
            "how many hosts to read at once; default: as many as cores and memory allow",
            metavar="N",
            type=positive,
        ),
        Option("--top", "show the N ops that differ most; JSON otherwise holds all", metavar="N", type=positive),
    ],
    needs="report",
)
