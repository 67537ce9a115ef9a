"""`graphtrace export`."""

import sys
from argparse import Namespace
from collections.abc import Iterable

from ..export.html import export_html
from ..export.perfetto import export_perfetto
from ..export.tfevents import export_tfevents
from ..export.writing import checked_target, refuse_inputs, write_whole
from ..formats.event_files import EXPORT_SUFFIX, event_file_name
from ..model.graph import Graph
from ..model.messages import GraphTraceError
from ..model.report import JoinedReport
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
    name_inside = event_file_name(EXPORT_SUFFIX) if arguments.to == "tfevents" else None
    target = checked_target(arguments.output, name_inside)
    opened = open_path(arguments)
    refuse_inputs(target, opened.logdir)
    size = write_whole(target, _chunks(opened, arguments))
    note(f"Wrote {target} ({bytes_text(size)})")
    return 0


def _chunks(opened: Opened, arguments: Namespace) -> Iterable[bytes]:
    if arguments.to == "html":
        return [export_html(opened.logdir, opened.study, arguments.steps, raw_values=arguments.with_values)]
    if arguments.to == "perfetto":
        return export_perfetto(opened.study, opened.stats)
    return [export_tfevents(_graph(opened.study.report))]


def _graph(joined: JoinedReport) -> Graph:
    if not joined.graphs:
        raise GraphTraceError("There is no op graph to export.")
    shown = max(joined.graphs, key=lambda each: (each.name == joined.chosen_graph, len(each.graph.ops)))
    if len(joined.graphs) + len(joined.other_graphs) > 1 and joined.chosen_graph is None:
        note(f"note: this is the graph {shown.name}; --graph chooses another, and `graphtrace inspect` lists them.")
    return shown.graph
