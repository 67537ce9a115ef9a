"""The `graphtrace` command."""

import gc
import importlib
import sys
from argparse import Namespace
from collections.abc import Sequence

from ..model.messages import GraphTraceError, OutOfMemoryError
from .arguments import make_parser
from .output import note
from .streams import guarded_streams

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _own_the_process()
    with guarded_streams():
        try:
            return _run(make_parser().parse_args(argv))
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


def _run(arguments: Namespace) -> int:
    module, function = arguments.command
    status: int = getattr(importlib.import_module(f".{module}", __name__), function)(arguments)
    sys.stdout.flush()
    return status
