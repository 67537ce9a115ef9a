"""`graphtrace diff`."""

import dataclasses
from argparse import Namespace

from .. import api, results
from ..model.units import duration_text
from .data import printed_as_data
from .ops import TABLE_ROWS
from .output import note, print_table, say
from .session import open_timed


def diff(arguments: Namespace) -> int:
    second = {
        "path": arguments.after,
        "run": arguments.after_run or arguments.run,
        "trace": arguments.after_trace or arguments.trace,
    }
    found = api.diff(open_timed(arguments).report, open_timed(Namespace(**vars(arguments) | second)).report)
    for warning in found.warnings:
        note(f"warning: {warning}")
    shown = found.ops[: arguments.top]
    if not printed_as_data(arguments.format, dataclasses.replace(found, ops=shown), results.Change, shown):
        _print_table(found, shown[: arguments.top or TABLE_ROWS])
    return 0 if arguments.fail_over is None else _check(found, arguments.fail_over)


def _growth(before: float, after: float) -> float:
    """In percent."""
    return 100 * (after / before - 1) if before else 0.0


def _print_table(found: results.Diff, shown: list[results.Change]) -> None:
    if found.per == "batch":
        say("A step holds more batches in one run than in the other, so all times are per batch.")
    for title, before, after in (
        ("Iteration", found.before_iteration_us, found.after_iteration_us),
        ("Median step", found.before_step_us, found.after_step_us),
    ):
        say(f"{title}: {duration_text(before)} → {duration_text(after)} ({_growth(before, after):+.1f}%)")
    say()
    rows = [(*map(duration_text, (op.before_us, op.after_us)), _change_text(op), op.verdict, op.name) for op in shown]
    print_table(("before", "after", "change", "verdict", f"op (mean per {found.per})"), rows)
    if len(shown) < len(found.ops):
        note(f"note: {len(shown):,} of {len(found.ops):,} ops are shown; see --top and --format.")


def _change_text(op: results.Change) -> str:
    change = op.after_us - op.before_us
    return f"+{duration_text(change)}" if change > 0 else duration_text(change)


def _check(found: results.Diff, limit: float) -> int:
    step = _growth(found.before_step_us, found.after_step_us)
    iteration = _growth(found.before_iteration_us, found.after_iteration_us)
    if step > limit:
        note(f"graphtrace: the median step grew by {step:.1f}%, which is over {limit:g}%.")
        return 1
    if iteration > limit and found.iterations_count:
        note(f"graphtrace: the iteration grew by {iteration:.1f}%, which is over {limit:g}%.")
        return 1
    if iteration > limit:
        note(
            f"note: the iteration grew by {iteration:.1f}%. Only that of a training loop is checked, and this is none."
        )
    return 0
