"""The hosts of a job side by side."""

import dataclasses
from dataclasses import dataclass

from ..answers.budget import MEANINGS, PARTS, TITLES, Part
from ..logdir.choices import Query
from ..logdir.hosts.jobs import find_job
from ..logdir.logdir import Logdir
from ..questions.hosts import Host, Hosts, OpOnHosts, compared_hosts, read_hosts

_OPS_IN_THE_TAB = 5
_BYTES_PER_HOST = 2_000


@dataclass(frozen=True)
class PartName:
    name: Part
    title: str
    about: str


@dataclass(frozen=True)
class HostTable:
    summary: str
    straggler: str | None
    parts: list[PartName]
    hosts: list[Host]
    ops: list[OpOnHosts]
    """Those that differ most."""
    notes: list[str]


def host_table(logdir: Logdir, query: Query, steps: str) -> HostTable:
    """It is worked out once for a job, whichever of its hosts is on the screen."""
    members = find_job(logdir, query)

    def build() -> tuple[HostTable, int | None]:
        outcomes = read_hosts(logdir, members, query, steps, None, None)
        table = _table(compared_hosts(outcomes))
        # It is not kept if a host failed in a way that may pass.
        return table, None if any(each.may_pass for each in outcomes.values()) else _BYTES_PER_HOST * len(table.hosts)

    versions = [logdir.contents(logdir.run(name)).version for name in dict.fromkeys(member.run for member in members)]
    key = ("hosts", *members, *versions, dataclasses.replace(query, run=None, trace=None, host=None), steps)
    table, _ = logdir.cache.get(key, build, size=lambda built: built[1])
    return table


def _table(job: Hosts) -> HostTable:
    parts = [PartName(part, TITLES[part], MEANINGS[part]) for part in PARTS]
    return HostTable(
        job.summary, job.straggler, parts, job.hosts, job.ops[:_OPS_IN_THE_TAB], [*job.notes, *job.problems]
    )
