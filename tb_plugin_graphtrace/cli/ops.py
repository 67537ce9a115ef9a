"""`graphtrace ops`."""

import dataclasses
import math
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from ..model.units import bytes_text, duration_text, share_text
from ..results import Op
from .output import note, print_csv, print_json, print_table, say
from .session import Opened, open_path, say_summary

TABLE_ROWS = 30

_ORDERS: dict[str, Callable[[Op], Any]] = {
    "time": lambda op: 0,
    "median": lambda op: -op.median_us,
    "spread": lambda op: -op.spread_us,
    "count": lambda op: -op.count,
    "start": lambda op: math.inf if op.start_us is None else op.start_us,
    "name": lambda op: op.name,
    "type": lambda op: op.type,
    "status": lambda op: op.status or "",
}


def ops(arguments: Namespace) -> int:
    opened = open_path(arguments)
    report = opened.report
    matching = sorted(report.ops(arguments.filter), key=_ORDERS[arguments.sort])
    shown = matching[: arguments.top]
    if arguments.format == "json":
        header = ("run", "trace", "host_name", "steps", "host", "device", "devices", "notes", "problems")
        print_json({**{name: getattr(report, name) for name in header}, "ops": list(map(vars, shown))})
    elif arguments.format == "csv":
        print_csv([field.name for field in dataclasses.fields(Op)], map(vars, shown))
    else:
        say_summary(opened, arguments.steps)
        if arguments.top is None and arguments.filter is None:
            shown = shown[:TABLE_ROWS]
            for finding in report.findings():
                say(f"{finding.text} {finding.evidence}\n")
        _print_ops(opened, shown, with_start=arguments.filter is not None or arguments.sort == "start")
        if len(shown) < len(matching):
            note(f"note: {len(shown):,} of {len(matching):,} ops are shown; see --top, --filter and --format.")
    if arguments.filter is not None and not matching:
        note(f"note: no op's name matches {arguments.filter!r}.")
    return 0


def _print_ops(opened: Opened, shown: list[Op], with_start: bool) -> None:
    report, timing = opened.report, opened.joined.timing
    columns: dict[str, Callable[[Op], object]] = {}
    if timing is not None:
        on_device = timing.side == "device"
        total = (report.device if on_device else report.host).total_us

        def time(value: Callable[[Op], float]) -> Callable[[Op], object]:
            return lambda op: duration_text(value(op)) if op.count else "-"

        columns["mean/step"] = time(lambda op: op.mean_us)
        columns["share"] = lambda op: share_text(op.device_us if on_device else op.host_us, total) if op.count else "-"
        columns["median"], columns["spread"] = time(lambda op: op.median_us), time(lambda op: op.spread_us)
        if on_device:
            columns["host/step"] = time(lambda op: op.host_us / max(report.steps.used, 1))
        columns["count"] = lambda op: op.count
        if with_start:
            columns["start"] = lambda op: "-" if op.start_us is None else f"{op.start_us / 1000:,.3f} ms"
        if any(op.output_bytes for op in shown):
            columns["output"] = lambda op: bytes_text(op.output_bytes) if op.output_bytes else "-"
        columns["status"] = lambda op: f"{op.status}{' (guess)' * (op.match == 'guess')}"
    columns["type"] = lambda op: op.type
    names = [op.name for op in shown]
    if len(set(names)) < len(names):
        columns["id"] = lambda op: op.id
    else:
        columns["name"] = lambda op: op.name
    if timing is None:
        columns["inputs"] = lambda op: ", ".join(op.inputs or ())
    print_table(list(columns), ([cell(op) for cell in columns.values()] for op in shown))
