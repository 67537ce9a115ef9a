"""`graphtrace export`."""

import sys
from argparse import Namespace
from collections.abc import Iterable

from ..export.exporting import exported, target_of
from ..export.writing import refuse_inputs, write_whole
from ..model.messages import GraphTraceError
from ..model.units import bytes_text
from .output import note
from .session import Opened, open_path
from .streams import write_bytes


def export(arguments: Namespace) -> int:
    if arguments.output == "-":
        if sys.stdout.isatty():
            raise GraphTraceError("An export is not for a terminal. Redirect the output, or give -o a name.")
        write_bytes(_chunks(open_path(arguments), arguments))
        return 0
    target = target_of(arguments.to, arguments.output)
    opened = open_path(arguments)
    refuse_inputs(target, opened.logdir)
    size = write_whole(target, _chunks(opened, arguments))
    note(f"Wrote {target} ({bytes_text(size)})")
    return 0


def _chunks(opened: Opened, arguments: Namespace) -> Iterable[bytes]:
    def on_choice(graph: str) -> None:
        note(f"note: this is the graph {graph}; --graph chooses another, and `graphtrace inspect` lists them.")

    return exported(arguments.to, opened.logdir, opened.study, arguments.steps, arguments.with_values, on_choice)
