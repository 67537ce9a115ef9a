"""What a reader declares about its format, so that `logdir/` can find and open files without knowing any."""

import importlib
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, Protocol

from ..model.activities import EventLog
from ..model.graph import Graph
from ..model.layers import LayerConfig
from ..model.trace import Trace
from ..model.values import Values
from .sniff import read_whole

OnProgress = Callable[[float], None]  # from 0 to 1


def on_first_use(package: str, module: str, name: str) -> Callable[..., Any]:
    """A reader's function, whose module only those who have such a file wait for."""
    return lambda *given: getattr(importlib.import_module(f".{module}", package), name)(*given)


def _never(head: bytes) -> bool:
    return False


def _no_export(name: str, head: Callable[[], bytes]) -> bool:
    return False


@dataclass(frozen=True, kw_only=True)
class Format:
    title: str  # as `inspect` lists its files
    # In a folder, a file with such a name is of this format.
    named: re.Pattern[str]
    # And one with such a name is, if it also starts like it.
    may_be_named: re.Pattern[str] | None = None
    # Given a file's first bytes. It decides about a file that the user named.
    starts_like: Callable[[bytes], bool] = _never

    # Whether `graphtrace export` wrote a file, given its name and a way to read its first bytes.
    is_export: Callable[[str, Callable[[], bytes]], bool] = _no_export
    # Whether all sorts of programs write such files, so that one may have nothing to do with the run beside it.
    common: bool = False

    def match_name(self, name: str) -> re.Match[str] | None:
        if (match := self.named.fullmatch(name)) or self.may_be_named is None:
            return match
        return self.may_be_named.fullmatch(name)


@dataclass(frozen=True, kw_only=True)
class EventFormat(Format):
    """A log that grows, and is read a record at a time."""


@dataclass(frozen=True, kw_only=True)
class CompanionFormat(Format):
    """A companion adds to a trace in its folder, and only their contents tell which one."""

    alone: str  # the complaint if there is none


class Companion(Protocol):
    name: str

    def open(self) -> AbstractContextManager[IO[bytes]]:
        """Unpacked, and only to be read forwards."""

    def blamed(self) -> AbstractContextManager[None]:
        """An error in its block is reported as this file's, and reading goes on after the block."""


class Rank(NamedTuple):
    """The process that wrote a file."""

    host: str
    number: int | None = None  # within its job; None if it is in none
    job: str = ""  # files that differ in this were not recorded together
    when: float | None = None
    shared_stem: str | None = None  # its file's stem with no sign of the rank; None if the job has no other


@dataclass(frozen=True, kw_only=True)
class TraceFormat(Format):
    """One host's events. The first group of each pattern for its name is the host."""

    kind: str  # of its traces, as `inspect` lists them
    # An eager program's events become a trace only in the join, which finds their ops and steps.
    read: Callable[[IO[bytes], OnProgress], Trace | EventLog]
    # Raises UnreadableError if a few reads show that the file stops short.
    check_end: Callable[[IO[bytes]], None] | None = None
    # In place of `read`, for files too large to unpack first. It is also given the companions, the likeliest first.
    read_as_stored: Callable[[IO[bytes], OnProgress, Sequence[Companion]], Trace | EventLog] | None = None
    companions: CompanionFormat | None = None
    # A name, in the place of a host's, under which a writer repeats one of the traces beside it.
    copy_name: str = ""
    # For a writer that leaves all hosts' files of all recordings in one folder. It is given the name's first group and
    # the file's first bytes.
    rank_of: Callable[[str, bytes], Rank] | None = None


@dataclass(frozen=True)
class ModelFile:
    """A parsed file. Its graphs are built only when they are asked for."""

    kind: str
    graphs: Callable[[], list[Graph]]
    # For a file that also holds one step's times. It is given the step's label.
    trace: Callable[[str], Trace] | None = None
    layer_config: LayerConfig | None = None


@dataclass(frozen=True, kw_only=True)
class ModelFormat(Format):
    read: Callable[[bytes], ModelFile]
    # The part of the file that `read` is given.
    excerpt: Callable[[IO[bytes]], bytes] = read_whole
    # If not, it holds only layers.
    has_ops: bool = True
    # Whether, by its first bytes, a file is worth parsing to look for times.
    may_hold_trace: Callable[[bytes], bool] = _never


class DumpFile(Protocol):
    """One of the files that together hold a run's values."""

    path: str  # within the run's folder
    size: int

    def open(self) -> AbstractContextManager[IO[bytes]]: ...

    def blamed(self) -> AbstractContextManager[None]:
        """An error in its block is reported as this file's, and reading goes on after the block."""


@dataclass(frozen=True, kw_only=True)
class ValuesFormat(Format):
    """A format for what a run's tensors held. Such files lie beside its graphs and traces, and `inspect` lists them."""

    read: Callable[[Sequence[DumpFile]], Values] | None = None
    # Subfolders with such a name hold its files, at any depth, and are no runs.
    folders: re.Pattern[str] | None = None
    # Whether to name one file is to name all of this format beside it.
    is_one_of_a_set: bool = False
