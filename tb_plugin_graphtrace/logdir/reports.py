"""Turns a choice of run, trace, host, graph and model into a report."""

import contextlib
import dataclasses
import functools
import hashlib
import os
from collections.abc import Iterator

import numpy as np

from ..answers.study import Study
from ..model.messages import Note
from ..model.progress import advance
from ..model.report import JoinedReport
from .cache.disk import disk_cache_for
from .choices import Choice, Query, choices, trace_fits
from .logdir import BYTES_PER_OP, Logdir
from .reading.code import as_viewed
from .storage.local import is_unchanged

_BYTES_PER_LABEL = 300
_SLOT_POLL_SECONDS = 0.1


def load_study(logdir: Logdir, query: Query) -> Study:
    """The study that a query means. Where it leaves the trace or the host open, the first that can be read."""
    unreadable: list[tuple[Choice, Study]] = []
    for choice in choices(logdir, query):
        if choice.trace is None and unreadable:
            break
        study = _study(logdir, choice)
        if choice.trace is not None and study.report.timing is None:
            unreadable.append((choice, study))
        elif not choice.must_fit or trace_fits(study.report):
            return _in_place_of(unreadable, study)
    return _in_place_of(unreadable[1:], unreadable[0][1])


def _in_place_of(unreadable: list[tuple[Choice, Study]], study: Study) -> Study:
    if not unreadable:
        return study
    report, (wanted, _) = study.report, unreadable[0]
    problems = dict.fromkeys([*report.problems, *(each for _, other in unreadable for each in other.report.problems)])
    notes = list(report.notes)
    if report.timing is not None and wanted.trace is not None:
        if wanted.trace.name == report.trace:
            notes.insert(0, Note(f"The first host, {wanted.host}, cannot be read, so this is {report.host}."))
        else:
            notes.insert(0, Note(f"The newest trace, {wanted.trace.name}, cannot be read, so this is {report.trace}."))
    return Study(dataclasses.replace(report, problems=list(problems), notes=notes), study.disk_cache, study.version)


def _study(logdir: Logdir, choice: Choice) -> Study:
    def build() -> Study:
        with _build_slot(logdir):
            on_disk, read = disk_cache_for(logdir, choice), functools.partial(_build, logdir, choice)
            # A problem may pass, as when a file is still being written.
            report = read() if on_disk is None else on_disk.keep(read, is_lasting=lambda each: not each.problems)
        report = dataclasses.replace(report, code=as_viewed(report.code))
        # A file that has changed since it was listed may give another report each time that it is read.
        is_as_listed = all(map(is_unchanged, logdir.files.whole_files(*choice.inputs)))
        return Study(report, None if report.problems else on_disk, version if is_as_listed else os.urandom(16).hex())

    made_from = choice.names, logdir.files.version(*choice.inputs), choice.run.problems
    version = hashlib.sha256(ascii(made_from).encode()).hexdigest()[:24]
    return logdir.cache.get(("report", version), build, _size)


def study_in_memory(logdir: Logdir, version: str) -> Study | None:
    """The study with this version, even if its files have changed since."""
    study: Study | None = logdir.cache.kept(("report", version))
    return study if study is not None and study.version == version else None


@contextlib.contextmanager
def _build_slot(logdir: Logdir) -> Iterator[None]:
    while not logdir.build_slots.acquire(timeout=_SLOT_POLL_SECONDS):
        advance("Waiting for another trace to load", 0.0)
    try:
        yield
    finally:
        logdir.build_slots.release()


def _build(logdir: Logdir, choice: Choice) -> JoinedReport:
    from .building import build_report  # A report from the cache on disk need not wait for the join to load.

    return build_report(logdir, choice)


def _size(study: Study) -> int:
    size, timing = BYTES_PER_OP * (1 + len(study.report.rows)), study.report.timing
    if timing is None:
        return size
    holders = (timing, timing.trace, timing.trace.link, timing.kernels)
    # By identity, since two fields may be one column.
    columns = {
        id(value): value for holder in holders for value in vars(holder).values() if isinstance(value, np.ndarray)
    }
    return (
        size
        + sum(column.size * column.strides[0] for column in columns.values())
        + _BYTES_PER_LABEL * len(timing.trace.labels)
    )
