"""The `graphtrace` command."""

import importlib
import io
import os
import sys
from collections.abc import Sequence

from ..model.messages import GraphTraceError
from .arguments import make_parser
from .output import note

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    module, function = arguments.command
    try:
        status: int = getattr(importlib.import_module(f".{module}", __name__), function)(arguments)
        sys.stdout.flush()
    except GraphTraceError as error:
        note(f"graphtrace: {error}")
        return 2
    except BrokenPipeError:  # as in `graphtrace ops … | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status
