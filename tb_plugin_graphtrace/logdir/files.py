"""Opens files for the readers, remembers what they found, and turns their complaints into problems with a path."""

import contextlib
import hashlib
import logging
import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence

from ..model.messages import Problem, UnreadableError
from ..model.trace import Trace
from ..readers import registry
from ..readers.base import ModelFile, OnProgress
from ..readers.events.index import EventIndex, RecordRef, read_payload
from ..readers.events.records import read_trace
from ..readers.sniff import HEAD_BYTES, refuse_other_formats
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


def _read_trace_file(file: File, on_progress: OnProgress) -> Trace:
    with file.open() as stream:
        head = stream.read(HEAD_BYTES)
        refuse_other_formats(head)
        stream.seek(0)
        return registry.trace_format(file.name, head).read(stream, on_progress)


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
            data = file.read()
            return registry.model_format(file.name, data[:HEAD_BYTES]).read(data)

        return self._cache.get(file, read, lambda _: file.size * _PARSED_FACTOR)

    def is_timed_model(self, file: File) -> bool:
        """Whether a model file also holds a trace."""
        if file not in self._is_timed:
            timed = False
            with blaming(file, []):
                head = file.read(HEAD_BYTES)
                timed = registry.model_format(file.name, head).may_hold_trace(head) and bool(self.model(file).trace)
            self._is_timed[file] = timed
        return self._is_timed[file]

    def trace(
        self, ref: TraceRef, files: Sequence[File], problems: list[Problem], on_progress: OnProgress
    ) -> Trace | None:
        first = files[0]
        with blaming(first, problems):
            if ref.format is not None:
                return _read_trace_file(first, on_progress)
            if first in ref.run.models and (read := self.model(first).trace):
                return read(first.name)
            return read_trace(record for file in files for record in self._timed_records(file))
        return None

    def _timed_records(self, file: File) -> Iterator[tuple[RecordRef, bytes]]:
        return self.payloads(file, [ref for ref in self.index(file, []).refs if ref.timed])

    def version(self, files: Iterable[File], events: Iterable[File]) -> str:
        """Changes when a report could. New scalars in an event file do not change it."""
        parts: list[object] = [(file.path, file.size, file.modified) for file in files]
        for file in events:
            index = self.index(file, [])
            if index.refs or index.damage:
                head = self._indexed[file.storage, file.path].head
                parts.append((file.path, head, len(index.refs), index.damage))
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
