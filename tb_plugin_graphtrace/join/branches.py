"""Finds the branches and loop bodies that did not run. Silence proves nothing unless something else ran."""

import numpy as np

from ..frameworks.base import framework_named
from ..model.columns import Mask, where
from ..model.graph import Graph

_BRANCH = "It is in a branch of {owner} that left no event in the trace, while another branch did."
_BODY = "It is in the body of {owner}, which left no event in the trace, while the loop's condition did."


def untaken_ops(graph: Graph, ran: Mask) -> dict[int, str]:
    """Op -> the reason."""
    return _untaken_regions(graph, ran) | framework_named(graph.framework).untaken(graph, ran)


def _untaken_regions(graph: Graph, ran: Mask) -> dict[int, str]:
    live = graph.regions_holding(ran)
    started = {graph.regions[region].owner for region in live}
    reasons: dict[int, str] = {}
    for index, region in enumerate(graph.regions):
        if region.parent in reasons:
            reasons[index] = reasons[region.parent]
        elif region.kind in ("branch", "body") and index not in live and region.owner in started:
            reasons[index] = (_BRANCH if region.kind == "branch" else _BODY).format(owner=graph.ops.name[region.owner])
    return {op: reasons[graph.ops.region.item(op)] for op in where(np.isin(graph.ops.region, list(reasons)))}
