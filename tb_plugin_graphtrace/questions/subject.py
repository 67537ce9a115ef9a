"""What a question is asked about: some logs, and a choice among their runs, traces and steps."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass

from ..answers.study import Study
from ..logdir.choices import Query
from ..logdir.finding.runs import Run
from ..logdir.logdir import Logdir
from ..logdir.opening import open_logdir, open_study
from ..logdir.reading.code import viewed_with
from ..model.messages import GraphTraceError
from ..model.timing import Stats


@dataclass(frozen=True)
class Choice:
    """The arguments of `load`, and the options that most commands share."""

    path: str
    run: str | None = None
    trace: str | None = None
    host: str | None = None
    graph: str | None = None
    model: str | None = None
    steps: str = "steady"
    kind: str | None = None
    source_root: str | None = None
    own_packages: Sequence[str] | None = None
    batch_size: int | None = None

    @property
    def query(self) -> Query:
        return Query(self.run, self.trace, self.host, self.graph, kind=self.kind)


class Subject:
    """A subject opens only as much as a question reads: one about files never joins a trace."""

    def __init__(self, choice: Choice) -> None:
        self.choice = choice
        self.others: list[Subject] = []  # those that a question opened beside it

    @functools.cached_property
    def logdir(self) -> Logdir:
        return open_logdir(self.choice.path)

    @functools.cached_property
    def study(self) -> Study:
        choice = self.choice
        study = open_study(self.logdir, choice.query, choice.model, choice.batch_size)
        return viewed_with(study, choice.source_root, choice.own_packages)

    @functools.cached_property
    def stats(self) -> Stats:
        return self.study.stats(self.choice.steps)

    @property
    def is_open(self) -> bool:
        return "study" in vars(self)

    def with_steps(self, steps: str) -> "Subject":
        other = Subject(dataclasses.replace(self.choice, steps=steps))
        other.logdir, other.study = self.logdir, self.study
        return other

    def beside(self, choice: Choice) -> "Subject":
        self.others.append(Subject(choice))
        return self.others[-1]

    def runs(self) -> list[Run]:
        """The chosen run, or else all."""
        return [self.logdir.run(self.choice.run)] if self.choice.run else list(self.logdir.runs.values())

    def hosts(self) -> list[str]:
        """Lists the hosts of the trace that is open."""
        report = self.study.report
        traces = self.logdir.contents(self.logdir.run(report.run)).traces
        return [host for trace in traces if trace.name == report.trace for host, _ in trace.hosts]

    def require_times(self) -> None:
        if not self.stats.steps:
            raise GraphTraceError(f"{self.choice.path} has no trace with ops in it, and this command needs times.")
