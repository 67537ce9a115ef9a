"""One export of any format, for the command line and the Python API."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..answers.study import Study
from ..formats.event_files import EXPORT_SUFFIX, event_file_name
from ..logdir.logdir import Logdir
from ..model.graph import Graph
from ..model.messages import GraphTraceError, choose
from ..model.report import JoinedReport
from .html import export_html
from .perfetto import export_perfetto
from .tfevents import export_tfevents
from .writing import checked_target

# Is told the name of the graph that was taken, where there were several to choose from.
OnChoice = Callable[[str], None]


def target_of(to: str, typed: str) -> Path:
    choose(to, ("html", "perfetto", "tfevents"), "export format")
    return checked_target(typed, event_file_name(EXPORT_SUFFIX) if to == "tfevents" else None)


def exported(
    to: str, logdir: Logdir, study: Study, steps: str, with_values: bool, on_choice: OnChoice
) -> Iterable[bytes]:
    if to == "html":
        return [export_html(logdir, study, steps, raw_values=with_values)]
    if to == "perfetto":
        return export_perfetto(study, study.stats(steps))
    return [export_tfevents(_graph(study.report, on_choice))]


def _graph(joined: JoinedReport, on_choice: OnChoice) -> Graph:
    if not joined.graphs:
        raise GraphTraceError("There is no op graph to export.")
    shown = max(joined.graphs, key=lambda each: (each.name == joined.chosen_graph, len(each.graph.ops)))
    if len(joined.graphs) + len(joined.other_graphs) > 1 and joined.chosen_graph is None:
        on_choice(shown.name)
    return shown.graph
