"""`graphtrace layers`, `critical-path`, `findings` and `diff`."""

import dataclasses
from argparse import Namespace
from collections.abc import Sequence

from .. import api, results
from ..model.messages import GraphTraceError
from ..model.units import duration_text, share_text
from .data import print_csv, print_json
from .ops import TABLE_ROWS, measure_cell
from .output import note, print_table, say
from .session import Opened, open_path, say_summary

_LISTED_OPS = 3


def _open_timed(arguments: Namespace) -> Opened:
    opened = open_path(arguments)
    if not opened.report.steps.used:
        raise GraphTraceError(f"{arguments.path} has no trace with ops in it, and this command needs times.")
    return opened


def _printed_as_data(arguments: Namespace, whole: object, kind: type, rows: Sequence[object]) -> bool:
    if arguments.format == "json":
        print_json(whole)
    elif arguments.format == "csv":
        print_csv(kind, rows)
    return bool(arguments.format != "table")


def layers(arguments: Namespace) -> int:
    opened = _open_timed(arguments)
    found = opened.report.layers()
    if not _printed_as_data(arguments, found, results.Layer, found.layers):
        say_summary(opened)
        total = sum(found.phases.values())
        phases = [(phase, duration_text(time), share_text(time, total)) for phase, time in found.phases.items()]
        print_table(("phase", "mean/step", "share"), phases)
        say()
        rows, measures = [], [measure for measure in opened.table_measures() if measure.total is not None]
        for layer in found.layers:
            times = layer.forward_us, layer.backward_us, layer.optimizer_us
            cells = [duration_text(time) if time else "-" for time in times]
            totals = [measure_cell(layer, measure) for measure in measures]
            rows.append((*cells, share_text(sum(times), total), *totals, layer.name))
        titles = [measure.title.lower() for measure in measures]
        print_table(("forward", "backward", "optimizer", "share", *titles, "layer"), rows)
    return 0


def critical_path(arguments: Namespace) -> int:
    opened = _open_timed(arguments)
    path = opened.report.critical_path()
    if path.step is None:
        raise GraphTraceError(str(path.note))
    if path.note:
        note(f"note: {path.note}")
    if not _printed_as_data(arguments, path, results.Link, path.ops):
        say_summary(opened)
        parts = {"on this chain": path.length_us, "waiting for input": path.input_wait_us, "the rest": path.rest_us}
        split = ", ".join(
            f"{duration_text(time)} {name} ({share_text(time, path.step_us)})" for name, time in parts.items()
        )
        say(f"Step {path.step}, a typical one, took {duration_text(path.step_us)}: {split}.\n")
        rows = [(duration_text(link.time_us), share_text(link.time_us, path.length_us), link.name) for link in path.ops]
        print_table(("time", "of chain", "op"), rows)
    return 0


def findings(arguments: Namespace) -> int:
    opened = _open_timed(arguments)
    found = opened.report.findings()
    if not _printed_as_data(arguments, {"findings": found}, results.Finding, found):
        say_summary(opened)
        for finding in found:
            say(f"{finding.text}\n  {finding.evidence}")
            if finding.ops:
                more = len(finding.ops) - _LISTED_OPS
                say(f"  Ops: {', '.join(finding.ops[:_LISTED_OPS])}" + (f", and {more:,} more" if more > 0 else ""))
        if not found:
            say("Nothing stands out.")
    return 0


def _change_text(us: float) -> str:
    return f"+{duration_text(us)}" if us > 0 else duration_text(us)


def diff(arguments: Namespace) -> int:
    second = {
        "path": arguments.after,
        "run": arguments.after_run or arguments.run,
        "trace": arguments.after_trace or arguments.trace,
    }
    found = api.diff(_open_timed(arguments).report, _open_timed(Namespace(**vars(arguments) | second)).report)
    for warning in found.warnings:
        note(f"warning: {warning}")
    growth = 100 * (found.after_step_us / found.before_step_us - 1) if found.before_step_us else 0.0
    shown = found.ops[: arguments.top]
    if not _printed_as_data(arguments, dataclasses.replace(found, ops=shown), results.Change, shown):
        before, after = duration_text(found.before_step_us), duration_text(found.after_step_us)
        say(f"Median step: {before} → {after} ({growth:+.1f}%)\n")
        shown = shown[: arguments.top or TABLE_ROWS]
        rows = [
            (
                *map(duration_text, (op.before_us, op.after_us)),
                _change_text(op.after_us - op.before_us),
                op.verdict,
                op.name,
            )
            for op in shown
        ]
        print_table(("before", "after", "change", "verdict", "op (mean per step)"), rows)
        if len(shown) < len(found.ops):
            note(f"note: {len(shown):,} of {len(found.ops):,} ops are shown; see --top and --format.")
    if arguments.fail_over is not None and growth > arguments.fail_over:
        note(f"graphtrace: the median step grew by {growth:.1f}%, which is over {arguments.fail_over:g}%.")
        return 1
    return 0
