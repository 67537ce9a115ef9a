"""Findings on the model's own work."""

import numpy as np

from ...frameworks.base import framework_named
from ...model.columns import Ints, distinct, ints, mask_of
from ...model.trace import Kind
from ...model.units import PS_PER_US, counted, duration_text, picoseconds_text, share_text
from ..cost.efficiency import computing_times
from ..gains import scalable_rows
from ..layers import layer_times
from ..lines import name_with_line
from .rule import Candidate, Context, Finding, Fix, at_best
from .spans import usual_computing_times

_MOST_REPLICAS = 64  # on one host
_OP_SHARE = 0.3
_LAYER_SHARE = 0.4
# With fewer ops or layers than this, a large share is no surprise.
_ENOUGH_PARTS = 4
# With less of the iteration than this, even no prediction is needed to see that the time is elsewhere.
_COMPUTE_SHARE = 0.2
_TINY_US = 10
_TINY_RUNS = 1000
_TINY_SHARE = 0.25
COMPILING_COSTS = "The first step takes far longer, and so may each with new shapes."


def dominant(context: Context) -> Candidate | None:
    return _dominant_op(context) or _dominant_layer(context)


def _dominant_op(context: Context) -> Candidate | None:
    times = usual_computing_times(context)
    row = int(times.argmax())
    if _MOST_REPLICAS * times[row] < _OP_SHARE * times.sum():
        return None
    rows = _with_replicas(context, row, np.flatnonzero(times))
    if times[rows].sum() < _OP_SHARE * times.sum() or np.count_nonzero(times) < _ENOUGH_PARTS:
        return None
    copies = f", in {len(rows)} replicas" if len(rows) > 1 else ""
    return _dominant(context, "dominant_op", f"One op dominates: {name_with_line(context.study, row)}{copies}.", rows)


def _with_replicas(context: Context, row: int, timed: Ints) -> Ints:
    """Replicas run side by side, so that only a change to all of them gains anything."""
    rows = context.study.report.rows
    in_any_replica = framework_named(rows.framework[row]).name_in_replica
    alike = timed[(rows.type.codes[timed] == rows.type.codes[row]) & (rows.graph[timed] == rows.graph[row])]
    own, name = rows.name[row], in_any_replica(rows.name[row])
    replicas = (each for each in alike.tolist() if rows.name[each] != own and in_any_replica(rows.name[each]) == name)
    return ints([row, *replicas])


def _dominant_layer(context: Context) -> Candidate | None:
    times = usual_computing_times(context)
    layers = layer_times(context.study, times, most=_ENOUGH_PARTS)
    if not times.any() or len(layers) < _ENOUGH_PARTS or sum(layers[0].times.values()) < _LAYER_SHARE * times.sum():
        return None
    # Where steps differ in length, some of its ops run in few of them.
    computes = computing_times(context.study, context.stats) > 0
    rows = context.slowest_first(mask_of(layers[0].rows, len(times)) & computes)
    layer = layers[0].layer
    what = "The ops between the layers of one block dominate" if layers[0].opened else "One layer dominates"
    return _dominant(
        context, "dominant_layer", f"{'The loss dominates' if layer.is_loss else what}: {layer.name}.", ints(rows)
    )


def _dominant(context: Context, kind: str, claim: str, rows: Ints) -> Candidate | None:
    if context.budget.share("compute") < _COMPUTE_SHARE:
        return None
    time, total = float(context.stats.mean_us[rows].sum()), float(computing_times(context.study, context.stats).sum())
    if time < _OP_SHARE * total:  # It dominates the usual steps, and a slow one outweighs them.
        return None
    evidence = f"{duration_text(time)} per step, {share_text(time, float(context.stats.mean_us.sum()))} of the op time."
    if (halved := context.scaled(rows, 0.5)) is not None:
        halved = max(halved, min(context.supply.of_workers, context.baseline))
        evidence += f" At half its time: {picoseconds_text(halved)} per iteration."
    finding = Finding(kind, claim, evidence, rows.tolist(), is_bound=True)
    weight = context.budget.parts["compute"] * time / total
    return context.with_gain(finding, weight, context.scaled(rows, 0.0), "If it took no time")


def tiny_ops(context: Context) -> Candidate | None:
    timing, stats = context.study.timing, context.stats
    in_step = scalable_rows(context.study)[timing.groups.row] & timing.groups.on_main_side
    tiny = in_step & (stats.group_us < _TINY_US * stats.group_count)
    runs = stats.group_count[tiny].sum() / len(stats.steps)
    time, total = stats.group_us[tiny].sum(), stats.group_us[in_step].sum()
    if runs < _TINY_RUNS or time < _TINY_SHARE * total:
        return None
    commonest = timing.trace.labels[timing.groups.label[np.argmax(stats.group_count * tiny)]]
    overhead = context.budget.causes["not_launched"] + context.budget.causes["latency"]
    wording = framework_named(commonest.framework).wording
    # Ops that a compiler made are fused already.
    can_fuse = wording.fusing_code and commonest.kind != Kind.INSTRUCTION
    finding = Finding(
        "tiny_ops",
        f"Thousands of tiny ops run in each step. {wording.for_tiny_ops}",
        f"{counted(round(runs), 'kernel')} a step average under {_TINY_US} µs, and make {share_text(time, total)} of "
        f"the op time. Between ops, an iteration spends {context.of_iteration(overhead)}.",
        distinct(timing.groups.row[tiny]).tolist(),
        fix=Fix(wording.fusing_code, caveat=COMPILING_COSTS) if can_fuse else None,
    )
    concerned = overhead + time * PS_PER_US / len(stats.steps)
    # Where no time lies between them, it is their own that counts.
    without_gaps, without_ops = context.without_overhead(overhead), context.scaled(ints(finding.ops), 0.0)
    if without_ops is None or without_gaps <= without_ops:
        return context.with_gain(finding, concerned, at_best(without_gaps), "Without that")
    return context.with_gain(finding, concerned, at_best(without_ops), "If they took no time")
