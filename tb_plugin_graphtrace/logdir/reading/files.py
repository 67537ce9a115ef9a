"""Opens files for the readers, remembers what they found, and turns their complaints into problems with a path."""

import contextlib
import dataclasses
import hashlib
import logging
import posixpath
import threading
import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import IO, TYPE_CHECKING, NamedTuple

import google_crc32c

from ...formats.spans import read_range
from ...model.activities import EventLog
from ...model.messages import OutOfMemoryError, Problem, UnreadableError
from ...model.trace import Trace
from ...readers import registry
from ...readers.base import Companion, ModelFile, OnProgress
from ...readers.graphdef import SAVED_MODEL_DEBUG_INFO
from ...readers.gzipped import is_gzipped, streamed, unpacked, unpacked_head
from ...readers.sniff import HEAD_BYTES, refuse_other_formats
from ..cache.memory import Cache
from ..finding.runs import TraceRef, head_of
from ..storage.local import File

# What reads event files is imported where it is used, so that a bare trace of PyTorch waits for no protobuf.
if TYPE_CHECKING:
    from ...readers.events.index import EventIndex, RecordRef

_logger = logging.getLogger(__name__)
# A parsed message takes about this many times the room of its file.
_PARSED_FACTOR = 4
# What a model file has beyond this is taken for weights, which are not read.
_LARGEST_WITHOUT_WEIGHTS = 64 << 20
_REMOTE_CHECKS = 16
_SAMPLES, _SAMPLE_BYTES = 512, 1 << 16
# A summary writer flushes every two minutes by default. A file that is older than this has no writer any more.
_WRITING_SECONDS = 600


class GraphFile(NamedTuple):
    """A file that may hold graphs."""

    file: File
    is_events: bool


@contextlib.contextmanager
def blaming(file: File, problems: list[Problem]) -> Iterator[None]:
    """Turns an error in its block into a problem of this file, so that the others still open."""
    try:
        yield
    except UnreadableError as error:
        problems.append(error.at(file.shown))
    except OutOfMemoryError:
        raise
    except MemoryError as error:
        raise OutOfMemoryError(f"reading {file.shown}") from error
    except Exception as error:
        _logger.debug("Cannot read %s", file.shown, exc_info=True)
        complaint = f"holds something unexpected ({type(error).__name__}: {error})"
        problems.append(Problem(file.shown, complaint, "unrecognised"))


class _CompanionFile:
    """A file that adds to a trace, as its reader is given it."""

    def __init__(self, file: File, problems: list[Problem]) -> None:
        self.name, self._file, self._problems = file.name, file, problems

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._file.open() as stored, streamed(stored) as stream:
            yield stream

    def blamed(self) -> contextlib.AbstractContextManager[None]:
        return blaming(self._file, self._problems)


def _companions(trace: File, files: Sequence[File], problems: list[Problem]) -> list[_CompanionFile]:
    """A trace's companions, the most alike in name first, and then the nearest in time."""

    def distance(file: File) -> tuple[int, float]:
        pairs = zip(file.name, trace.name, strict=False)
        alike = next((at for at, (one, other) in enumerate(pairs) if one != other), 0)
        return -alike, abs(file.modified - trace.modified)

    return [_CompanionFile(file, problems) for file in sorted(files, key=distance)]


def _read_trace_file(file: File, on_progress: OnProgress, companions: Sequence[Companion]) -> Trace | EventLog:
    with file.open(for_all=True) as stored:
        head = unpacked_head(stored.read(HEAD_BYTES))
        stored.seek(0)
        if read_as_stored := registry.trace_format(file.name, head).read_as_stored:
            refuse_other_formats(head)
            return read_as_stored(stored, on_progress, companions)
        with unpacked(stored) as stream:
            head = stream.read(HEAD_BYTES)
            refuse_other_formats(head)
            stream.seek(0)
            return registry.trace_format(file.name, head).read(stream, on_progress)


def _as_trace(events: Trace | EventLog) -> Trace:
    if isinstance(events, Trace):
        return events
    from ...join.eager.joining import trace_with_graph  # Only those who have such a trace wait for it to load.

    return trace_with_graph(events)


def _read_model_file(file: File, for_all: bool) -> ModelFile:
    with file.open(for_all=for_all) as stored, unpacked(stored) as stream:
        model_format = registry.model_format(file.name, stream.read(HEAD_BYTES))
        stream.seek(0)
        excerpt = model_format.excerpt(stream)
    return model_format.read(excerpt)


def _end_problems(file: File) -> list[Problem]:
    problems: list[Problem] = []
    if file.storage.is_local or not file.size:
        with blaming(file, problems), file.open() as stream:
            if not is_gzipped(stream):
                refuse_other_formats(head := stream.read(HEAD_BYTES))
                if check := registry.trace_format(file.name, head).check_end:
                    check(stream)
    return problems


def _sample_checksum(file: File, stream: IO[bytes], end: int) -> int:
    """The checksum of a local file up to `end`. Of a long one only evenly spread blocks count, so a reload is quick."""
    checksum = 0
    for start in range(0, end if file.storage.is_local else 0, max(_SAMPLE_BYTES, end // _SAMPLES)):
        checksum = google_crc32c.extend(checksum, read_range(stream, start, min(start + _SAMPLE_BYTES, end)))
    return checksum


def _is_recent(file: File) -> bool:
    return time.time() - file.modified < _WRITING_SECONDS


class _IndexedFile:
    def __init__(self, index: "EventIndex") -> None:
        self.lock = threading.Lock()
        self.file: File | None = None
        self.index = index
        self.sample = 0  # `_sample_checksum` of what has been indexed

    @property
    def ends_inside_record(self) -> bool:
        return self.file is not None and self.index.end < self.file.size


class Files:
    """What has been read from a logdir's files, kept for as long as they stay the same."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._indexed: dict[Hashable, _IndexedFile] = {}
        self._is_timed: dict[File, bool] = {}
        self._end_problems: dict[File, list[Problem]] = {}
        self._models_read: set[File] = set()
        self._debug_info: dict[File, File | None] = {}

    def renew(self) -> None:
        """Forgets which files were there, before a new listing."""
        self._debug_info = {}

    def debug_info(self, model: File) -> File | None:
        """The file of source lines that a SavedModel may have beside it."""
        known = self._debug_info
        if model not in known:
            known[model] = model.storage.file(posixpath.join(model.folder, SAVED_MODEL_DEBUG_INFO))
        return known[model]

    def index(self, file: File, problems: list[Problem]) -> "EventIndex":
        from ...readers.events.index import NO_RECORD, EventIndex

        entry = self._indexed.setdefault((file.storage, file.path), _IndexedFile(EventIndex()))
        with entry.lock, blaming(file, problems):
            known = entry.file
            if known != file:
                with file.open() as stream:
                    # Each look at a remote file is a request.
                    is_intact = entry.index.is_start_of(stream, None if file.storage.is_local else _REMOTE_CHECKS)
                    is_intact = is_intact and entry.sample == _sample_checksum(file, stream, entry.index.end)
                    has_grown = known is not None and file.size > known.size
                    # A load that began before the last refresh still holds the file as it was then.
                    is_older = known is not None and file.modified < known.modified and file.size < known.size
                    if not (is_intact and is_older):
                        if not (is_intact and has_grown):
                            entry.index = EventIndex()
                        entry.index.extend(stream, file.size)
                        entry.file, entry.sample = file, _sample_checksum(file, stream, entry.index.end)
            if entry.ends_inside_record and not _is_recent(file):
                complaint = f"is cut off inside a record, so all after byte {entry.index.end:,} is missing"
                problems.append(Problem(file.shown, complaint, "damaged"))
        for message in entry.index.damage:
            problems.append(Problem(file.shown, message, "unrecognised" if message == NO_RECORD else "damaged"))
        return entry.index

    def unfinished(self, events: Iterable[File]) -> list[Problem]:
        """The indexed files that are still being written. `index` leaves this out, since it must not be cached."""
        complaint = "ends inside a record, and is probably still being written"
        entries = ((file, self._indexed.get((file.storage, file.path))) for file in events)
        short = (file for file, entry in entries if entry and entry.ends_inside_record and _is_recent(file))
        return [Problem(file.shown, complaint, "unfinished") for file in short]

    def read_files(self) -> list[File]:
        """The event files and models that have been opened, wherever they lie."""
        return [*self._models_read, *filter(None, (entry.file for entry in self._indexed.values()))]

    def is_indexed(self, file: File) -> bool:
        return (file.storage, file.path) in self._indexed

    def payloads(self, file: File, refs: Iterable["RecordRef"]) -> Iterator[tuple["RecordRef", bytes]]:
        from ...readers.events.index import read_payload

        index = self.index(file, [])
        with file.open() as stream:
            for ref in refs:
                yield ref, read_payload(stream, index.end, ref, index.items)

    def model(self, file: File) -> ModelFile:
        self._models_read.add(file)
        has_ops = registry.model_format(file.name, b"").has_ops
        size = min(file.size, _LARGEST_WITHOUT_WEIGHTS) * _PARSED_FACTOR if has_ops else HEAD_BYTES
        return self._cache.get(file, lambda: _read_model_file(file, for_all=has_ops), lambda _: size)

    def is_timed_model(self, file: File) -> bool:
        """Whether a model file also holds a trace."""
        if file not in self._is_timed:
            timed = False
            with blaming(file, []):
                head = head_of(file)
                timed = registry.model_format(file.name, head).may_hold_trace(head) and bool(self.model(file).trace)
            self._is_timed[file] = timed
        return self._is_timed[file]

    def end_problems(self, ref: TraceRef) -> list[Problem]:
        """The reasons why no host of a trace can be whole, if a few local reads show that."""
        if ref.format is None or ref.fallbacks:
            return []
        problems = []
        for file in ref.files:
            if file not in self._end_problems:
                self._end_problems[file] = _end_problems(file)
            if not self._end_problems[file]:
                return []
            problems += self._end_problems[file]
        return problems

    def trace(self, ref: TraceRef, host: str, problems: list[Problem], on_progress: OnProgress) -> Trace | None:
        """One host's trace, from its fallback file if its first one gives no event."""
        files = dict(ref.hosts)[host]
        trace, fallback = self._trace_in(ref, files, problems, on_progress), dict(ref.fallbacks).get(host)
        if fallback is None or (trace is not None and trace.start.size):
            return trace
        repeated = self._trace_in(ref, [fallback], problems, on_progress)
        if repeated is None or not repeated.start.size:
            return trace
        note = f"{files[0].name} gives no event, so the times are those of {fallback.name} beside it."
        return dataclasses.replace(repeated, notes=[note, *repeated.notes], errors=trace.errors if trace else ())

    def _trace_in(
        self, ref: TraceRef, files: Sequence[File], problems: list[Problem], on_progress: OnProgress
    ) -> Trace | None:
        first = files[0]
        with blaming(first, problems):
            if ref.format is not None:
                return _as_trace(_read_trace_file(first, on_progress, _companions(first, ref.companions, problems)))
            if first in ref.run.models and (read := self.model(first).trace):
                return read(first.name)
            from ...readers.events.records import read_trace

            return read_trace(record for file in files for record in self._timed_records(file))
        return None

    def _timed_records(self, file: File) -> Iterator[tuple["RecordRef", bytes]]:
        return self.payloads(file, [ref for ref in self.index(file, []).refs if ref.timed])

    def whole_files(
        self, graph_files: Sequence[GraphFile], traces: Sequence[TraceRef], values: Sequence[File]
    ) -> list[File]:
        """The files behind a report that are read whole: all but the event files."""
        models = [file for file, is_events in graph_files if not is_events]
        of_traces = (file for trace in traces for file in trace.all_files if file not in trace.run.events)
        return [*of_traces, *models, *filter(None, map(self.debug_info, models)), *values]

    def version(
        self, graph_files: Sequence[GraphFile], traces: Sequence[TraceRef] = (), values: Sequence[File] = ()
    ) -> str:
        """A text that changes whenever a report from these files could. New scalars do not change it."""
        parts: list[object] = [file.stamp for file in self.whole_files(graph_files, traces, values)]
        events = [file for file, is_events in graph_files if is_events]
        events += [file for trace in traces for file in trace.files if file in trace.run.events and file not in events]
        has_op_graph = False
        for file in events:
            problems: list[Problem] = []
            index = self.index(file, problems)
            has_op_graph |= any(ref.has_graph and not ref.is_layer_config for ref in index.refs)
            if index.refs or problems:
                parts.append((file.path, index.checksum, problems, file.recoveries))
        if not has_op_graph:  # It may be in the record that is being written.
            parts += self.unfinished(events)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
