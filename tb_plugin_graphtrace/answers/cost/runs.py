"""How often each op of a graph ran, though a profiler skips cheap ones."""

import numpy as np

from ...frameworks.base import framework_named
from ...model.columns import Floats, Ints, ints, mask_of, max_by
from ...model.cost import CostModel
from ...model.graph import Graph
from ...model.ops import Trait, having
from ...model.report import JoinedReport
from ...model.rows import ShownGraph
from ...model.timing import Stats


def _repeating_regions(graph: Graph) -> Ints:
    """Gives each op one more than the innermost loop or branch around it. A call runs as often as what holds it."""
    standing_for = [0]
    for index, region in enumerate(graph.regions):
        standing_for.append(standing_for[region.parent + 1] if region.kind == "call" else index + 1)
    return ints(standing_for)[graph.ops.region + 1]


def traced_runs(report: JoinedReport, stats: Stats, shown: ShownGraph) -> Floats:
    """Counts each op's runs in the chosen steps: as many as the slowest op beside it, which is never skipped."""
    graph, count = shown.graph, stats.count[shown.rows]
    status = report.outcomes.status.take(shown.rows)
    runs = count.astype(np.float64)
    # Where a loop is only a cycle of ops, being beside one another says nothing.
    if not having(graph.ops.traits, Trait.HEADS_LOOP).any():
        region = _repeating_regions(graph)
        time = (stats.host_us + stats.device_us)[shown.rows]
        per_run = np.where(graph.ops.role.among("") & ~graph.holds_ops, time / np.maximum(count, 1), 0)
        ranks = np.argsort(np.argsort(per_run))
        is_slowest = (ranks == max_by(region, ranks, len(graph.regions) + 1)[region]) & (per_run > 0)
        runs = np.maximum(runs, max_by(region, count * is_slowest, len(graph.regions) + 1)[region])
    runs[~status.among("ran", "not_recorded") | (runs == 0)] = np.nan
    return runs


def untraced_runs(graph: Graph, model: CostModel) -> Floats:
    """Counts each op's runs in one call. That is unknown in a branch, and in a loop of no fixed length."""
    runs = [1.0]
    for index, region in enumerate(graph.regions):
        rounds = {"call": 1, "body": model.rounds(index) if region.kind == "body" else None}.get(region.kind)
        runs.append(np.nan if rounds is None else runs[region.parent + 1] * rounds)
    by_op: Floats = np.array(runs)[graph.ops.region + 1]
    if (heads := having(graph.ops.traits, Trait.HEADS_LOOP)).any():
        by_op[graph.edges.consumers.reachable(heads) & graph.edges.producers.reachable(heads)] = np.nan
    # A function runs only what its results and side effects need. Of a session's graph, anything may be fetched.
    if needed := [*graph.outputs, *framework_named(graph.framework).always_run(graph)]:
        by_op[~graph.edges.producers.reachable(mask_of(needed, len(by_op)))] = 0
    return by_op
