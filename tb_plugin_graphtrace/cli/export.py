"""`graphtrace export`."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from ..export.html import export_html
from ..export.perfetto import export_perfetto
from ..export.tfevents import export_tfevents
from ..formats.event_files import event_file_name
from ..model.graph import Graph
from ..model.messages import GraphTraceError
from ..model.report import JoinedReport
from ..model.units import bytes_text
from .output import note
from .session import open_path


def export(arguments: Namespace) -> int:
    _, study, stats, logdir = open_path(arguments)
    target = Path(arguments.output)
    chunks: Iterable[bytes]
    if arguments.to == "html":
        chunks = [export_html(logdir, study, arguments.steps)]
    elif arguments.to == "perfetto":
        chunks = export_perfetto(study, stats)
    else:
        target, chunks = target / event_file_name("graphtrace"), [export_tfevents(_graph(study.report))]
    read = (file for run in logdir.runs.values() for file in run.files)
    if target.exists() and any(file.storage.is_local and target.samefile(file.path) for file in read):
        raise GraphTraceError(f"{target}: is one of the files being read. Choose another name.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as stream:
            size = sum(map(stream.write, chunks))
    except OSError as error:
        raise GraphTraceError(f"{target}: cannot be written ({error.strerror or error})") from error
    note(f"Wrote {target} ({bytes_text(size)})")
    return 0


def _graph(joined: JoinedReport) -> Graph:
    if not joined.graphs:
        raise GraphTraceError("There is no op graph to export.")
    shown = max(joined.graphs, key=lambda each: (each.name == joined.chosen_graph, len(each.graph.ops)))
    if len(joined.graphs) + len(joined.other_graphs) > 1 and joined.chosen_graph is None:
        note(f"note: this is the graph {shown.name}; --graph chooses another, and `graphtrace inspect` lists them.")
    return shown.graph
