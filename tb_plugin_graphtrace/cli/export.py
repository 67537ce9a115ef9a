"""`graphtrace export`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from ..export.exporting import exported, target_of
from ..export.writing import refuse_inputs, write_whole
from ..model.messages import GraphTraceError
from ..model.progress import stage
from ..model.units import bytes_text
from ..questions.declaration import Option
from ..questions.subject import Subject
from .arguments import add_options
from .opening import opened
from .output import note, progress
from .streams import write_bytes

_OPTIONS = (
    Option("--to", "what to write", choices=("html", "perfetto", "tfevents"), required=True),
    Option("--with-values", "for html: keep the values of small tensors, and the graph's strings", action="store_true"),
)


def add_arguments(parser: ArgumentParser) -> None:
    add_options(parser, _OPTIONS)
    about = "a file; for tfevents, a folder; - for standard output"
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help=about)


def run(arguments: Namespace) -> int:
    if arguments.output == "-":
        if sys.stdout.isatty():
            raise GraphTraceError("An export is not for a terminal. Redirect the output, or give -o a name.")
        with opened(arguments) as (subject, _), stage("Making the export"):
            write_bytes(_chunks(subject, arguments))
        return 0
    target = target_of(arguments.to, arguments.output)
    with opened(arguments) as (subject, _), stage("Making the export"):
        chunks = _chunks(subject, arguments)
        refuse_inputs(target, subject.logdir)
        size = write_whole(target, chunks)
    note(f"Wrote {target} ({bytes_text(size)})")
    return 0


def _chunks(subject: Subject, arguments: Namespace) -> Iterable[bytes]:
    def on_choice(graph: str) -> None:
        progress("")
        note(f"note: this is the graph {graph}; --graph chooses another, and `graphtrace inspect` lists them.")

    return exported(arguments.to, subject.logdir, subject.study, arguments.steps, arguments.with_values, on_choice)
