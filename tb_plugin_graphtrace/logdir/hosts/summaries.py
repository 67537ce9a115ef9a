"""Summarises each host of a job, over an executor: local processes, or a Dask cluster that the user runs."""

import contextlib
import dataclasses
import functools
import importlib
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass
from typing import NamedTuple

from ...answers.hosts.summary import HostSummary, summarise
from ...model.messages import GraphTraceError, OutOfMemoryError
from ...model.progress import advance
from ...model.second_core import usable_cores
from ...readers.sniff import unpacked_name
from ..choices import Query
from ..logdir import Logdir
from ..reports import load_study
from ..storage.remote import anywhere, without_password
from .jobs import Member
from .processes import ProcessDiedError, Processes, free_bytes

# A process with our imports, and what it takes at its peak for each byte of a trace, and of a gzipped one.
_PROCESS_BYTES = 200 * 10**6
_PER_FILE_BYTE = 10
_PER_PACKED_BYTE = 150
_SHARE_OF_FREE_MEMORY = 0.5
_POLL_SECONDS = 0.2
_CONNECT_SECONDS = 10

_Paths = tuple[tuple[str, str], ...]


class Outcome(NamedTuple):
    summary: HostSummary | None
    problems: list[str]  # with no summary, why
    may_pass: bool = False  # whether another try could go better


@dataclass(frozen=True)
class _Task:
    request: str  # the same for all hosts of one request
    paths: _Paths
    query: Query
    steps: str


def summarise_hosts(
    logdir: Logdir, members: Sequence[Member], query: Query, steps: str, scheduler: str | None, workers: int | None
) -> list[Outcome]:
    """The outcome for each member. `workers` is how many hosts are read at once."""
    if workers is not None and workers < 1:
        raise GraphTraceError(f"The number of workers is 1 or more, not {workers}.")
    tasks = _tasks(logdir, members, query, steps)
    at_once = workers or (len(tasks) if scheduler else processes_for(members))
    outcomes: dict[int, Outcome] = {}
    running: dict[Future[Outcome], int] = {}
    with _cluster(scheduler) if scheduler else Processes(at_once) as executor:
        while len(outcomes) < len(tasks):
            advance(f"Reading hosts: {len(outcomes)} of {len(tasks)}", len(outcomes) / len(tasks))
            # No more than can run, so that a program that ends meanwhile does not wait for all.
            for position in range(len(outcomes) + len(running), min(len(outcomes) + at_once, len(tasks))):
                running[_submitted(executor, tasks[position])] = position
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                outcomes[running.pop(future)] = _outcome(future)
    return [outcomes[position] for position in range(len(tasks))]


def processes_for(members: Sequence[Member]) -> int:
    """Chooses a process for each core, as far as the largest traces fit into memory together."""
    room, count = _SHARE_OF_FREE_MEMORY * free_bytes(), 0
    for need in sorted(map(_peak_bytes, members), reverse=True)[: usable_cores()]:
        room -= need
        count += room >= 0
    return max(count, 1)


def _peak_bytes(member: Member) -> int:
    factors = (_PER_FILE_BYTE if unpacked_name(file.name) == file.name else _PER_PACKED_BYTE for file in member.files)
    return _PROCESS_BYTES + sum(file.size * factor for file, factor in zip(member.files, factors, strict=True))


def _tasks(logdir: Logdir, members: Sequence[Member], query: Query, steps: str) -> list[_Task]:
    request, paths = uuid.uuid4().hex, tuple((prefix, anywhere(path)) for prefix, path in logdir.paths.items())
    queries = (dataclasses.replace(query, run=each.run, trace=each.trace, host=each.host) for each in members)
    return [_Task(request, paths, each, steps) for each in queries]


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        distributed = importlib.import_module("distributed")
    except ImportError as error:
        raise GraphTraceError('A scheduler needs Dask. Run: pip install "tb_plugin_graphtrace[dask]"') from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # Dask has several for an address that is malformed or leads nowhere.
        raise GraphTraceError(without_password(f"No Dask scheduler answers at {address} ({error}).")) from error
    with client:
        yield client.get_executor(pure=False)


def _submitted(executor: Executor, task: _Task) -> Future[Outcome]:
    try:
        return executor.submit(_summarise, task)
    except Exception as error:  # The cluster has gone, and what it has read is still worth showing.
        failed: Future[Outcome] = Future()
        failed.set_exception(error)
        return failed


def _outcome(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except ProcessDiedError as error:
        return Outcome(None, [f"The process that was reading it {error}."], may_pass=True)
    except Exception as error:  # Such as Dask's KilledWorker, or a worker without this package.
        return Outcome(None, [f"Reading it failed ({type(error).__name__}: {error})."], may_pass=True)


def _summarise(task: _Task) -> Outcome:
    """Reads and summarises one host, in a worker."""
    try:
        # A logdir of its own, so that nothing of this host stays in memory.
        logdir = Logdir(dict(task.paths))
        logdir.runs, logdir.problems = (listed := _listed(task.request, task.paths)).runs, listed.problems
        if not logdir.runs and logdir.problems:
            return Outcome(None, list(map(str, logdir.problems)), may_pass=True)
        study = load_study(logdir, task.query)
        problems = study.report.problems
        if study.report.timing is None or study.report.trace != task.query.trace:
            may_pass = any(problem.cause == "unreachable" for problem in problems)
            return Outcome(None, list(map(str, problems)) or ["Its trace cannot be read."], may_pass)
        return Outcome(summarise(study, study.stats(task.steps)), list(map(str, problems)))
    except (MemoryError, OutOfMemoryError):
        return Outcome(None, [str(OutOfMemoryError())], may_pass=True)
    except GraphTraceError as error:
        return Outcome(None, [str(error)])


@functools.lru_cache(maxsize=1)
def _listed(request: str, paths: _Paths) -> Logdir:
    """A worker lists the logdir once for a request, however many hosts it gets."""
    logdir = Logdir(dict(paths))
    logdir.refresh()
    return logdir
