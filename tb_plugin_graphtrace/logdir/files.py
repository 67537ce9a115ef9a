"""Opens files for the readers, remembers what they found, and turns their complaints into problems with a path."""

import contextlib
import hashlib
import logging
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

from ..model.messages import Problem, UnreadableError
from ..model.trace import Trace
from ..readers.event_file import EventIndex, RecordRef, read_payload
from ..readers.model_file import ModelFile, read_model_file
from ..readers.run_metadata import parse_run_metadata, read_step_stats
from ..readers.sniff import HEAD_BYTES, may_hold_step_stats, refuse_other_formats
from ..readers.trace_json import read_trace_json
from ..readers.xplane import read_xplane
from .cache import Cache
from .runs import TraceRef
from .storage import File

_logger = logging.getLogger(__name__)
# A parsed message takes about this many times the room of its file.
_PARSED_FACTOR = 4
_IDENTIFYING_BYTES = 64


@contextlib.contextmanager
def blaming(file: File, problems: list[Problem]) -> Iterator[None]:
    """Whatever goes wrong with one file, the others still open."""
    try:
        yield
    except UnreadableError as error:
        problems.append(Problem(file.shown, str(error)))
    except Exception as error:
        _logger.debug("Cannot read %s", file.shown, exc_info=True)
        problems.append(Problem(file.shown, f"holds something unexpected ({type(error).__name__}: {error})"))


class _IndexedFile:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.file: File | None = None
        self.head = b""
        self.index = EventIndex()


class Files:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._indexed: dict[Hashable, _IndexedFile] = {}
        self._is_timed: dict[File, bool] = {}

    def index(self, file: File, problems: list[Problem]) -> EventIndex:
        entry = self._indexed.setdefault((file.storage, file.path), _IndexedFile())
        with entry.lock, blaming(file, problems):
            known = entry.file
            # A load that began before the last refresh still holds the file as it was then.
            is_older = known is not None and file.modified < known.modified and file.size < known.size
            if known != file:
                with file.open() as stream:
                    # The first record holds the time of writing, so a replaced file starts differently.
                    head = stream.read(_IDENTIFYING_BYTES)
                    if not (is_older and head == entry.head):
                        if known is None or file.size <= known.size or not head.startswith(entry.head):
                            entry.index = EventIndex()
                        entry.index.extend(stream, file.size)
                        entry.file, entry.head = file, head
        problems.extend(Problem(file.shown, message) for message in entry.index.damage)
        return entry.index

    def is_indexed(self, file: File) -> bool:
        return (file.storage, file.path) in self._indexed

    def payloads(self, file: File, refs: Iterable[RecordRef]) -> Iterator[tuple[RecordRef, bytes]]:
        index = self.index(file, [])
        with file.open() as stream:
            for ref in refs:
                yield ref, read_payload(stream, index.end, ref, index.items)

    def model(self, file: File) -> ModelFile:
        def read() -> ModelFile:
            return read_model_file(file.read())

        return self._cache.get(file, read, lambda _: file.size * _PARSED_FACTOR)

    def is_timed_model(self, file: File) -> bool:
        """Whether a `.pb` or `.pbtxt` is RunMetadata with step stats."""
        if file not in self._is_timed:
            timed = False
            with blaming(file, []):
                timed = may_hold_step_stats(file.read(HEAD_BYTES)) and self.model(file).is_timed
            self._is_timed[file] = timed
        return self._is_timed[file]

    def trace(
        self, ref: TraceRef, files: Sequence[File], problems: list[Problem], on_progress: Callable[[float], None]
    ) -> Trace | None:
        with blaming(files[0], problems):
            if ref.kind == "run_metadata":
                return read_step_stats(step for file in files for step in self._timed_steps(file, ref))
            with files[0].open() as stream:
                refuse_other_formats(stream.read(HEAD_BYTES))
                stream.seek(0)
                return read_xplane(stream, on_progress) if ref.kind == "profile" else read_trace_json(stream)
        return None

    def _timed_steps(self, file: File, trace: TraceRef) -> Iterator[tuple[str, Any]]:
        if file in trace.run.models:
            yield file.name, self.model(file).run_metadata
            return
        for ref, payload in self.payloads(file, [ref for ref in self.index(file, []).refs if ref.timed]):
            yield ref.tag, parse_run_metadata(payload)

    def version(self, files: Iterable[File], events: Iterable[File]) -> str:
        """Changes when a report could. New scalars in an event file do not change it."""
        parts: list[object] = [(file.path, file.size, file.modified) for file in files]
        for file in events:
            index = self.index(file, [])
            if index.refs or index.damage:
                head = self._indexed[file.storage, file.path].head
                parts.append((file.path, head, len(index.refs), index.damage))
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
