"""`graphtrace memory` and `efficiency`."""

from argparse import Namespace

import numpy as np

from .. import results
from ..answers.measures import MEASURES, telling_values
from ..model.units import amount_text, bytes_text, duration_text, percent_text, share_text
from ..views.memory import KIND_TITLES, shape_cell
from .data import printed_as_data
from .ops import measure_cell
from .output import note, print_table, say
from .session import Opened, open_timed, say_summary

_LISTED_ROWS = 20
_LISTED_LAYERS = 8


def memory(arguments: Namespace) -> int:
    opened = open_timed(arguments)
    at_us = None if arguments.at is None else round(arguments.at * 1000, 3)
    found = opened.report.memory(basis=arguments.basis, allocator=arguments.allocator, at_us=at_us)
    live = found.live[: arguments.top]
    if printed_as_data(arguments.format, vars(found) | {"live": live}, results.LiveTensor, live):
        for each in found.notes:
            note(f"note: {each}")
        return 0
    say_summary(opened)
    say("\n".join([found.summary, *found.notes, ""]))

    def size_cells(size: int) -> tuple[str, str]:
        return bytes_text(size), share_text(size, found.bytes)

    def print_shares(title: str, sizes: dict[str, int], limit: int) -> None:
        rows = [(*size_cells(size), name) for name, size in sizes.items() if size]
        if len(rows) > limit:
            rows[limit:] = [(*size_cells(sum(list(sizes.values())[limit:])), f"{len(rows) - limit:,} more")]
        print_table(("size", "share", title), rows)
        say()

    titles: dict[str, str] = {str(kind): title for kind, title in KIND_TITLES.items()}
    print_shares("kind", {titles[kind]: size for kind, size in found.kinds.items()}, len(titles))
    if any(each.layer for each in found.live):
        print_shares("layer", found.layers, _LISTED_LAYERS)
    shown = found.live[: arguments.top or _LISTED_ROWS]
    rows = [
        (*size_cells(each.bytes), each.kind.replace("_", " "), shape_cell(each), each.label or each.op)
        for each in shown
    ]
    if rest := found.live[len(shown) :]:
        rows.append((*size_cells(sum(each.bytes for each in rest)), "", "", f"{len(rest):,} more; see --top"))
    print_table(("size", "share", "kind", "tensor", "made by"), rows)
    return 0


def efficiency(arguments: Namespace) -> int:
    opened = open_timed(arguments)
    found = opened.report.efficiency(peak_flops=arguments.peak_flops, peak_bandwidth=arguments.peak_bandwidth)
    for each in found.notes:
        note(f"note: {each}")
    ops = found.ops[: arguments.top]
    if printed_as_data(arguments.format, vars(found) | {"ops": ops}, results.RatedOp, ops):
        return 0
    say_summary(opened)
    say(f"Compute roof: {found.compute.text}. Bandwidth roof: {found.bandwidth.text}.\n{found.summary}\n")
    shown = found.ops[: arguments.top or _LISTED_ROWS]
    rows = [
        (
            duration_text(op.mean_us),
            amount_text(op.flops_per_s, "flops_per_s"),
            f"{op.intensity:,.2f}",
            percent_text(op.of_roof),
            op.limit,
            op.type,
            op.name,
        )
        for op in shown
    ]
    print_table(("mean/step", "rate", "FLOPs/byte", "of roof", "roof", "type", "name"), rows)
    if len(shown) < len(found.ops):
        note(f"note: {len(shown):,} of {len(found.ops):,} ops are shown; see --top and --format.")
    return 0


def print_untimed_layers(opened: Opened, found: results.Layers, rest_title: str) -> None:
    """For one call of the model. The rows add up to the total."""
    summed = (each.measure for each in MEASURES if each.measure.total == "sum")
    listed = {each: sum(layer.measures[each.name] or 0 for layer in found.layers) for each in summed}
    of_ops = telling_values(opened.study, opened.stats)
    totals = {each: np.nansum(of_ops[each]) if each in of_ops else listed[each] for each in listed}
    measures = [each for each in totals if totals[each]]
    rows = [
        (
            *(measure_cell(layer, each) for each in measures),
            layer.name + (" (between its layers)" if layer.opened else ""),
        )
        for layer in found.layers
    ]
    if any(totals[each] > listed[each] for each in measures):
        rows.append((*(amount_text(totals[each] - listed[each], each.unit) for each in measures), rest_title))
    rows.append((*(amount_text(totals[each], each.unit) for each in measures), "total"))
    print_table((*(each.title.lower() for each in measures), "layer"), rows)


def flops_change(row: results.Change) -> str:
    """Empty unless both sides are known and differ, which tells more work from slower work."""
    if row.before_flops is None or row.after_flops is None:
        return ""
    before, after = amount_text(row.before_flops, "flops"), amount_text(row.after_flops, "flops")
    return "" if before == after else f"{before} → {after}"
