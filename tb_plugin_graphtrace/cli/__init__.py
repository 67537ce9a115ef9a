"""The `graphtrace` command."""

import atexit
import contextlib
import gc
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence

from ..model.messages import GraphTraceError, OutOfMemoryError
from ..model.second_core import allow_second_core
from .arguments import WHERE_TO_BEGIN, make_parser
from .output import note
from .streams import guarded_streams

_INTERRUPTED = 130
_REUSED_BYTES = 1 << 24


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _own_the_process()
    with guarded_streams():
        try:
            argv = sys.argv[1:] if argv is None else argv
            if not argv:
                note(WHERE_TO_BEGIN)
                return 2
            return _run(make_parser(argv).parse_args(argv))
        except GraphTraceError as error:
            complaint = str(error)
        except MemoryError:
            complaint = str(OutOfMemoryError())
        except KeyboardInterrupt:
            return _INTERRUPTED
        note(f"graphtrace: {complaint}")
        return 2


def _own_the_process() -> None:
    """A command ends soon and makes few cycles, and looking for them among a million objects takes a tenth of it."""
    gc.disable()
    atexit.register(gc.freeze)  # Python would look once more as it ends.
    # glibc reuses only blocks as small as one that it has freed. NumPy's temporaries would each take fresh pages.
    bytes(_REUSED_BYTES)
    allow_second_core()


@contextlib.contextmanager
def _without_disk_cache() -> Iterator[None]:
    """Turns the cache off through the environment, which worker processes inherit."""
    from ..logdir.cache.disk import SIZE_VARIABLE

    before = os.environ.get(SIZE_VARIABLE)
    os.environ[SIZE_VARIABLE] = "0"
    try:
        yield
    finally:
        del os.environ[SIZE_VARIABLE]
        if before is not None:
            os.environ[SIZE_VARIABLE] = before


def _run(arguments: Namespace) -> int:
    with _without_disk_cache() if getattr(arguments, "no_cache", False) else contextlib.nullcontext():
        status: int = arguments.perform(arguments)
    sys.stdout.flush()
    return status
