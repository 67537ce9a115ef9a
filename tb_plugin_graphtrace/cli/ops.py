"""`graphtrace ops`."""

import functools
from argparse import Namespace
from collections.abc import Callable

from ..answers.cost.notes import batch_note
from ..model.layers import LayerConfig
from ..model.measures import Measure
from ..model.text import dims_text
from ..model.units import amount_text, duration_text, share_text
from ..results import Layer, Op
from ..views.op_table import op_pages, op_results
from ..views.ops import chosen_rows, is_costly, name_test, sorted_rows
from .data import print_csv, print_json_ending_in
from .output import note, print_table, say
from .session import Opened, open_path, say_summary

TABLE_ROWS = 30
_HEADER = ("run", "trace", "host_name", "steps", "host", "device", "devices", "notes", "problems")


def measure_cell(result: Op | Layer, measure: Measure) -> str:
    value = getattr(result, measure.name)
    # An op that did not run has zeros for its times, which were never measured.
    is_untimed = value == 0 and measure.unit == "us" and not getattr(result, "count", 0)
    # With no event, only some statuses show that it did not run.
    is_uncounted = value == 0 and getattr(result, "status", None) in ("not_recorded", "fused", "input", "ran")
    return "-" if value is None or is_untimed or is_uncounted else amount_text(value, measure.unit)


def ops(arguments: Namespace) -> int:
    opened = open_path(arguments)
    report, study, stats, _ = opened
    matching = sorted_rows(study, stats, chosen_rows(study.report, stats, arguments.filter), arguments.sort)
    is_overview = arguments.format == "table" and arguments.top is None and arguments.filter is None
    rows = matching[: TABLE_ROWS if is_overview else arguments.top]
    # The overview's findings need the replay in any case.
    costly_too = is_overview or is_costly(arguments.sort)
    shown = op_results(study, stats, rows, costly_too)
    if arguments.format == "json":
        header = {name: getattr(report, name) for name in _HEADER}
        print_json_ending_in(header, "ops", op_pages(study, stats, rows, costly_too))
    elif arguments.format == "csv":
        print_csv(Op, shown, costly_too)
    else:
        say_summary(opened)
        if is_overview:
            _say_findings(opened)
        if batch := batch_note(study):
            note(f"note: {batch}")
        with_start = arguments.filter is not None or arguments.sort == "start"
        if not len(study.report.rows) and study.report.layer_config:
            _print_configured(study.report.layer_config, arguments.filter)
            return 0
        _print_ops(opened, list(shown), opened.table_measures(costly_too), with_start)
        if len(rows) < len(matching):
            note(f"note: {len(rows):,} of {len(matching):,} ops are shown; see --top, --filter and --format.")
    if arguments.filter is not None and not len(matching):
        note(f"note: no op's name matches {arguments.filter!r}.")
    return 0


def _say_findings(opened: Opened) -> None:
    from ..answers.findings import findings  # The other formats start sooner without it.

    for finding in findings(opened.study, opened.stats):
        say(f"{finding.text}\n  {finding.evidence}\n")


def _print_configured(config: LayerConfig, pattern: str | None) -> None:
    rows = [
        (
            layer.type,
            "" if layer.dims is None else dims_text(layer.dims),
            layer.path,
            ", ".join(config.layers[each].path for each in layer.inputs),
        )
        for layer in config.layers
        if name_test(pattern)(layer.path)
    ]
    print_table(("type", "output", "layer", "inputs"), rows)


def _print_ops(opened: Opened, shown: list[Op], measures: list[Measure], with_start: bool) -> None:
    report, timing = opened.report, opened.study.report.timing
    columns: dict[str, Callable[[Op], object]] = {}
    if timing is not None:
        on_device = timing.side == "device"
        total = (report.device if on_device else report.host).total_us
        columns["mean/step"] = lambda op: duration_text(op.mean_us) if op.count else "-"
        columns["share"] = lambda op: share_text(op.device_us if on_device else op.host_us, total) if op.count else "-"
    for measure in measures:
        columns[measure.title.lower()] = functools.partial(measure_cell, measure=measure)
    if timing is not None:
        if with_start:
            columns["start"] = lambda op: "-" if op.start_us is None else f"{op.start_us / 1000:,.3f} ms"
        columns["status"] = lambda op: f"{op.status} (guess)" if op.match == "guess" else op.status
    columns["type"] = lambda op: op.type
    names = [op.name for op in shown]
    if len(set(names)) < len(names):
        columns["id"] = lambda op: op.id
    else:
        columns["name"] = lambda op: op.name
    if any(op.label not in (None, op.name) for op in shown):
        columns["label"] = lambda op: op.label or ""
    if timing is None:
        columns["inputs"] = lambda op: ", ".join(op.inputs or ())
    print_table(list(columns), ([cell(op) for cell in columns.values()] for op in shown))
