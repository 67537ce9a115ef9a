"""Finds the runs under a path, which may be a logdir, a run, a profile's folder or one file."""

import contextlib
import dataclasses
import posixpath
import re
from collections.abc import Iterator

from ..model.messages import Problem, UnreadableError
from ..readers import registry
from ..readers.base import EventFormat, TraceFormat, ValuesFormat
from ..readers.sniff import HEAD_BYTES
from .runs import Run, is_candidate, lone_trace, read_run
from .storage import File, Storage

_IN_PROFILE_FOLDER = re.compile(r"(.*)/plugins/profile(?:/([^/]+))?")
_SKIPPED_FOLDERS = re.compile(r"\..*|node_modules|__pycache__|site-packages")


def find_runs(storage: Storage, prefix: str, problems: list[Problem]) -> Iterator[Run]:
    """Yields each run as it is found. `prefix` is the name that `--logdir_spec` gave the path."""
    try:
        if storage.is_folder(storage.root):
            if inside := _IN_PROFILE_FOLDER.fullmatch(storage.root):
                yield from filter(None, [_profile_run(storage, prefix, inside[1], inside[2])])
            else:
                yield from _walk(storage, prefix, problems)
        elif file := storage.file(storage.root):
            yield _file_run(file, prefix)
        else:
            raise UnreadableError("there is no such file or folder")
    except UnreadableError as error:
        problems.append(Problem(storage.typed, str(error)))


def _walk(storage: Storage, prefix: str, problems: list[Problem]) -> Iterator[Run]:
    pending: list[tuple[str, Run | None]] = [(storage.root, None)]
    seen = set()
    for folder, parent in pending:
        if (identity := storage.identity(folder)) in seen:
            continue
        seen.add(identity)
        try:
            listing = storage.list(folder, is_candidate)
        except UnreadableError as error:
            problems.append(Problem(storage.shown(folder), str(error)))
            continue
        name = posixpath.normpath(posixpath.join(prefix, folder[len(storage.root) :].lstrip("/")))
        run = read_run(name.encode("utf-8", "replace").decode(), storage, folder, listing)
        if run:
            run.parent = _logs_above(run) if parent is None else parent or None
            if parent is not None:
                parent.children.append(run)
            yield run
        for child in listing.folders:
            child_name = posixpath.basename(child)
            holds_profiles = child_name == "plugins" and storage.is_folder(f"{child}/profile")
            if not holds_profiles and not _SKIPPED_FOLDERS.fullmatch(child_name):
                pending.append((child, run))


def _folder_run(storage: Storage, name: str, folder: str) -> tuple[Run, list[str]]:
    """For a folder outside the path that was asked for, which may well be closed to us."""
    with contextlib.suppress(UnreadableError):
        listing = storage.list(folder, is_candidate)
        return read_run(name, storage, folder, listing), listing.folders
    return Run(name, storage, folder), []


def _logs_above(run: Run) -> Run | None:
    """Keras may put the profile beside `train/`, so look there even when only `train/` was named."""
    above = posixpath.dirname(run.path)
    if above in ("", run.path) or not (run.events or run.profiles):
        return None
    parent, _ = _folder_run(run.storage, "..", above)
    parent.models, parent.problems, parent.children = [], [], [run]
    parent.profiles = [trace for trace in parent.profiles if trace.in_profile_folder]
    return parent or None


def _run_with_neighbours(storage: Storage, prefix: str, folder: str, look_below: bool) -> Run:
    run, folders = _folder_run(storage, prefix or ".", folder)
    run.problems = []
    for child in folders if look_below else ():
        if found := _folder_run(storage, posixpath.basename(child), child)[0]:
            found.parent, found.profiles = run, []
            run.children.append(found)
    run.parent = _logs_above(run)
    return run


def _profile_run(storage: Storage, prefix: str, folder: str, profile: str | None) -> Run:
    run = _run_with_neighbours(storage, prefix, folder, look_below=True)
    run.profiles = [trace for trace in run.profiles if trace.in_profile_folder and profile in (None, trace.name)]
    return run


def _file_run(file: File, prefix: str) -> Run:
    storage, folder = file.storage, posixpath.dirname(file.path)
    found = registry.format_of(file.name, file.read(HEAD_BYTES))
    if isinstance(found, EventFormat):
        run = _run_with_neighbours(storage, prefix, folder, look_below=False)
        run.events, run.models = [file], []
        return run
    if isinstance(found, ValuesFormat):
        return Run(prefix or ".", storage, folder, values={file: found})
    if not isinstance(found, TraceFormat):
        return Run(prefix or ".", storage, folder, models=[file])
    inside = _IN_PROFILE_FOLDER.fullmatch(folder)
    run = _run_with_neighbours(storage, prefix, inside[1] if inside else folder, look_below=bool(inside))
    trace = lone_trace(file, found, run)
    if inside and inside[2]:
        trace = dataclasses.replace(trace, name=inside[2], in_profile_folder=True)
    run.profiles, run.only_profiles = [trace], True
    return run
