"""The edges of all of a report's graphs, between op indexes."""

from dataclasses import dataclass

import numpy as np

from ..model.columns import Ints, ints
from ..model.edges import EdgeKind
from ..model.report import JoinedReport


@dataclass(frozen=True)
class EdgeColumns:
    """Columns with one entry per edge, ordered by consumer, then by argument."""

    source: Ints
    target: Ints
    port: Ints
    """The producer's output; -1 for a control edge."""
    results: Ints
    """The edges that are no arguments, but what a body hands back to its loop or branch, or to a loop's variable."""


def edge_columns(report: JoinedReport) -> EdgeColumns:
    sources, targets, ports, kinds = [ints([])], [ints([])], [ints([])], [ints([])]
    for shown in report.graphs:
        edges = shown.graph.edges
        sources.append(edges.producer[edges.awaited] + shown.first_row)
        targets.append(edges.consumer[edges.awaited] + shown.first_row)
        ports.append(edges.port[edges.awaited])
        kinds.append(edges.kind[edges.awaited])
    source, target, port, kind = (np.concatenate(parts, dtype=np.int32) for parts in (sources, targets, ports, kinds))
    return EdgeColumns(source, target, port, np.flatnonzero(kind == EdgeKind.RESULT))
