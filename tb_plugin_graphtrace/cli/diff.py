"""`graphtrace diff`."""

from argparse import Namespace

from .. import api, results
from ..model.units import duration_text
from .cost import flops_change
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
    before, after = open_timed(arguments).report, open_timed(Namespace(**vars(arguments) | second)).report
    found = api.diff(before, after, by=arguments.by, depth=arguments.depth, filter=arguments.filter)
    for warning in found.warnings:
        note(f"warning: {warning}")
    field = f"{arguments.by}s"
    rows: list[results.Change] = getattr(found, field)
    shown = rows[: arguments.top]
    whole = {name: value for name, value in (vars(found) | {field: shown}).items() if value is not None}
    if not printed_as_data(arguments.format, whole, results.Change, shown):
        _print_table(found, rows, arguments.top or TABLE_ROWS, arguments.by)
    return 0 if arguments.fail_over is None else _check(found, arguments.fail_over)


def _growth(before: float, after: float) -> float:
    """In percent."""
    return 100 * (after / before - 1) if before else 0.0


def _print_table(found: results.Diff, rows: list[results.Change], top: int, by: str) -> None:
    if found.per == "batch":
        say("A step holds more batches in one run than in the other, so all times are per batch.")
    for title, before, after in (
        ("Iteration", found.before_iteration_us, found.after_iteration_us),
        ("Median step", found.before_step_us, found.after_step_us),
    ):
        say(_change_line(title, before, after))
    say(_change_line("Op time", sum(row.before_us for row in rows), sum(row.after_us for row in rows)) + "\n")
    cells = [
        (*map(duration_text, (row.before_us, row.after_us)), _change_text(row), _verdict_text(found, row), row.name)
        for row in rows[:top]
    ]
    header = ["before", "after", "change", "verdict", f"{by} (mean per {found.per})"]
    if any(flops := [flops_change(row) for row in rows[:top]]):
        header.insert(-1, "flops")
        cells = [(*each[:-1], change, each[-1]) for each, change in zip(cells, flops, strict=True)]
    print_table(header, cells)
    if top < len(rows):
        note(f"note: {top:,} of {len(rows):,} {by}s are shown; see --top and --format.")


def _change_line(title: str, before: float, after: float) -> str:
    return f"{title}: {duration_text(before)} → {duration_text(after)} ({_growth(before, after):+.1f}%)"


def _change_text(row: results.Change) -> str:
    change = row.after_us - row.before_us
    return f"+{duration_text(change)}" if change > 0 else duration_text(change)


def _verdict_text(found: results.Diff, row: results.Change) -> str:
    if row.verdict != "same":
        return row.verdict
    return "same, within noise" if found.tested else "not tested"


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
            f"note: the iteration grew by {iteration:.1f}%. "
            "That is checked only where both runs set their own pace, as training does."
        )
    return 0
