"""What one folder holds, going by names alone: listing a run decodes nothing."""

import functools
import posixpath
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..model.messages import Problem, UnreadableError
from ..readers import registry
from ..readers.base import EventFormat, Format, ModelFormat, TraceFormat, ValuesFormat
from ..readers.sniff import HEAD_BYTES, UNSUPPORTED_TRACES
from .storage import File, Listing, Storage

PROFILES = "plugins/profile"
# The kind of a trace that lies in event files or a model file, and so has no format of its own.
EMBEDDED = "run_metadata"

_TIMESTAMP = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)")


@dataclass(frozen=True)
class TraceRef:
    name: str
    format: TraceFormat | None  # None if it is embedded
    # The files of each host. An embedded trace has one host, and may span event files.
    hosts: tuple[tuple[str, tuple[File, ...]], ...]
    when: float
    run: "Run" = field(compare=False)
    in_profile_folder: bool = False

    @property
    def kind(self) -> str:
        return EMBEDDED if self.format is None else self.format.kind

    @property
    def files(self) -> list[File]:
        return [file for _, files in self.hosts for file in files]


@dataclass(eq=False)
class Run:
    """Its inputs are of three kinds: graphs, in event and model files; traces; and values."""

    name: str
    storage: Storage
    path: str
    events: list[File] = field(default_factory=list)
    models: list[File] = field(default_factory=list)
    profiles: list[TraceRef] = field(default_factory=list)
    values: dict[File, ValuesFormat] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    has_event_file: bool = False  # even one that was not asked for
    only_profiles: bool = False  # a profile was asked for by name, so the run has no other trace
    parent: "Run | None" = None
    children: list["Run"] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.events or self.models or self.profiles or self.values or self.problems)

    @property
    def shown(self) -> str:
        return self.storage.shown(self.path)

    @property
    def neighbours(self) -> list["Run"]:
        return [*self.children, *([] if self.parent is None else [self.parent])]

    @property
    def files(self) -> list[File]:
        return [*self.events, *self.models, *(file for trace in self.profiles for file in trace.files), *self.values]


def is_candidate(name: str) -> bool:
    return name in UNSUPPORTED_TRACES or registry.may_be_readable(name)


def read_run(name: str, storage: Storage, path: str, listing: Listing) -> Run:
    run, formats = Run(name, storage, path), _formats(listing)
    run.events = [file for file, found in formats.items() if isinstance(found, EventFormat)]
    run.models = [file for file, found in formats.items() if isinstance(found, ModelFormat)]
    run.values = {file: found for file, found in formats.items() if isinstance(found, ValuesFormat)}
    run.has_event_file = bool(run.events)
    run.profiles = [lone_trace(file, found, run) for file, found in _trace_files(formats, run).values()]
    if posixpath.join(path, "plugins") in listing.folders:
        try:
            run.profiles += _profile_folders(run)
        except UnreadableError as error:
            run.problems.append(Problem(storage.shown(posixpath.join(path, PROFILES)), str(error)))
    return run


def lone_trace(file: File, trace_format: TraceFormat, run: Run) -> TraceRef:
    return TraceRef(file.name, trace_format, ((_host(file, trace_format), (file,)),), file.modified, run)


def _host(file: File, trace_format: TraceFormat) -> str:
    found = trace_format.match_name(file.name)
    return found[1] if found else file.name


def _profile_folders(run: Run) -> Iterator[TraceRef]:
    root = posixpath.join(run.path, PROFILES)
    if not run.storage.is_folder(root):
        return
    for folder in run.storage.list(root, lambda _: False).folders:
        if found := _trace_files(_formats(run.storage.list(folder, is_candidate)), run):
            name, (first, trace_format) = posixpath.basename(folder), next(iter(found.values()))
            hosts = tuple((host, (file,)) for host, (file, _) in found.items())
            yield TraceRef(name, trace_format, hosts, _named_time(name) or first.modified, run, in_profile_folder=True)


def _named_time(name: str) -> float | None:
    """A profile's folder is named for when it was taken. Copying it changes every other date."""
    found = _TIMESTAMP.search(name)
    try:
        return time.mktime(time.strptime(" ".join(found.groups()), "%Y %m %d %H %M %S")) if found else None
    except (ValueError, OverflowError):
        return None


def _formats(listing: Listing) -> dict[File, Format | None]:
    return {file: registry.format_in_folder(file.name, functools.partial(_starts_like, file)) for file in listing.files}


def _trace_files(formats: dict[File, Format | None], run: Run) -> dict[str, tuple[File, TraceFormat]]:
    """Each host's file. A writer may repeat a trace in a second format, which the registry lists later."""
    traces = [(file, found) for file, found in formats.items() if isinstance(found, TraceFormat)]
    hosts: dict[str, tuple[File, TraceFormat]] = {}
    for file, found in sorted(traces, key=lambda each: registry.FORMATS.index(each[1])):
        hosts.setdefault(_host(file, found), (file, found))
    if not hosts:
        unsupported = (file for file in formats if file.name in UNSUPPORTED_TRACES)
        run.problems += [Problem(file.shown, UNSUPPORTED_TRACES[file.name]) for file in unsupported]
    return hosts


@functools.lru_cache(maxsize=1 << 14)
def _starts_like(file: File, candidate: Format) -> bool:
    if not file.storage.is_local:  # A request for every config.json would make listing slow.
        return re.search(r"(?i)trace|timeline", file.path) is not None
    try:
        return candidate.starts_like(file.read(HEAD_BYTES))
    except UnreadableError:
        return False
