"""What one folder holds, going by names alone: listing a run decodes nothing."""

import functools
import posixpath
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ..model.messages import Problem, UnreadableError
from ..readers.sniff import HEAD_BYTES, is_trace_json
from .storage import File, Listing, Storage

PROFILES = "plugins/profile"

_XPLANE = re.compile(r"(?i)(.*)\.xplane\.pb")
_JSON = re.compile(r"(?i)(.*?)(\.trace)?\.json(\.gz)?")
_MODEL = re.compile(r"(?i).*\.(pb|pbtxt|meta)")
# What TensorFlow and the Profile plugin write beside models and profiles.
_NOT_A_MODEL = re.compile(
    r"(fingerprint|keras_metadata|\w*debug_info|projector_config|tfhub_module)\.pb(txt)?|\._.*"
    r"|.*\.(hlo_proto|op_stats\w*|\w+_stats|overview_page|input_pipeline|memory_profile)\.pb"
)
_UNSUPPORTED = "local.trace"
_TIMESTAMP = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)")


@dataclass(frozen=True)
class TraceRef:
    name: str
    kind: Literal["profile", "run_metadata", "timeline"]
    # The files of each host. RunMetadata has one host, and may span event files.
    hosts: tuple[tuple[str, tuple[File, ...]], ...]
    when: float
    run: "Run" = field(compare=False)
    in_profile_folder: bool = False

    @property
    def files(self) -> list[File]:
        return [file for _, files in self.hosts for file in files]


@dataclass(eq=False)
class Run:
    name: str
    storage: Storage
    path: str
    events: list[File] = field(default_factory=list)
    models: list[File] = field(default_factory=list)
    profiles: list[TraceRef] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    has_event_file: bool = False  # even one that was not asked for
    only_profiles: bool = False  # a profile was asked for by name, so the run has no other trace
    parent: "Run | None" = None
    children: list["Run"] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.events or self.models or self.profiles or self.problems)

    @property
    def shown(self) -> str:
        return self.storage.shown(self.path)

    @property
    def neighbours(self) -> list["Run"]:
        return [*self.children, *([] if self.parent is None else [self.parent])]


def is_candidate(name: str) -> bool:
    if "tfevents" in name or name == _UNSUPPORTED:
        return not name.startswith("._")
    return bool(_JSON.fullmatch(name) or _MODEL.fullmatch(name)) and not _NOT_A_MODEL.fullmatch(name)


def read_run(name: str, storage: Storage, path: str, listing: Listing) -> Run:
    run = Run(name, storage, path)
    for file in listing.files:
        if "tfevents" in file.name:
            run.events.append(file)
        elif _MODEL.fullmatch(file.name) and not _XPLANE.fullmatch(file.name):
            run.models.append(file)
    run.has_event_file = bool(run.events)
    run.profiles = [lone_trace(file, run, bool(_XPLANE.fullmatch(file.name))) for _, file in _trace_files(listing, run)]
    if posixpath.join(path, "plugins") in listing.folders:
        try:
            run.profiles += _profile_folders(run)
        except UnreadableError as error:
            run.problems.append(Problem(storage.shown(posixpath.join(path, PROFILES)), str(error)))
    return run


def lone_trace(file: File, run: Run, is_xplane: bool) -> TraceRef:
    found = _XPLANE.fullmatch(file.name) or _JSON.fullmatch(file.name)
    host = found[1] if found else file.name
    return TraceRef(file.name, "profile" if is_xplane else "timeline", ((host, (file,)),), file.modified, run)


def _profile_folders(run: Run) -> Iterator[TraceRef]:
    root = posixpath.join(run.path, PROFILES)
    for folder in run.storage.list(root, lambda _: False).folders if run.storage.is_folder(root) else ():
        hosts = tuple((host, (file,)) for host, file in _trace_files(run.storage.list(folder, is_candidate), run))
        if hosts:
            name, first = posixpath.basename(folder), hosts[0][1][0]
            kind: Literal["profile", "timeline"] = "profile" if _XPLANE.fullmatch(first.name) else "timeline"
            yield TraceRef(name, kind, hosts, _named_time(name) or first.modified, run, in_profile_folder=True)


def _named_time(name: str) -> float | None:
    """A profile's folder is named for when it was taken. Copying it changes every other date."""
    found = _TIMESTAMP.search(name)
    try:
        return time.mktime(time.strptime(" ".join(found.groups()), "%Y %m %d %H %M %S")) if found else None
    except (ValueError, OverflowError):
        return None


def _trace_files(listing: Listing, run: Run) -> list[tuple[str, File]]:
    """Each host's file. A JSON trace beside an XPlane repeats it."""
    hosts = {found[1]: file for file in listing.files if (found := _XPLANE.fullmatch(file.name))}
    for file in listing.files:
        found = _JSON.fullmatch(file.name)
        if found and found[1] not in hosts and (found[2] or _holds_trace(file)):
            hosts[found[1]] = file
    for file in listing.files:
        if file.name == _UNSUPPORTED and not hosts:
            message = "is a profile of TensorFlow 2.0 or 2.1, which is not supported. Record it with 2.2 or later"
            run.problems.append(Problem(file.shown, message))
    return list(hosts.items())


@functools.lru_cache(maxsize=1 << 14)
def _holds_trace(file: File) -> bool:
    if not file.storage.is_local:  # A request for every config.json would make listing slow.
        return re.search(r"(?i)trace|timeline", file.path) is not None
    try:
        return is_trace_json(file.read(HEAD_BYTES))
    except UnreadableError:
        return False
