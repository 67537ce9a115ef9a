"""`graphtrace lines`."""

from argparse import Namespace

from .. import results
from ..answers.lines import NO_LINE
from ..model.units import duration_text, share_text
from ..views.lines import code_files
from .data import printed_as_data
from .output import note, print_table, say
from .session import open_timed, say_summary

_TIMES = ("total", "forward", "backward", "optimizer", "share")
_LONGEST_TEXT = 70


def lines(arguments: Namespace) -> int:
    opened = open_timed(arguments)
    found = opened.report.lines(filter=arguments.filter)
    for each in found.notes:
        note(f"note: {each}")
    if printed_as_data(arguments.format, found, results.Line, found.lines):
        return 0
    say_summary(opened)
    titles = {file.path: file.title for file in code_files(opened.study)}
    total = found.elsewhere_us + sum(each.mean_us for each in found.functions)

    def times(whole: float, row: results.Line | results.Function) -> tuple[str, ...]:
        parts = (whole, row.forward_us, row.backward_us, row.optimizer_us)
        return (*(duration_text(time) if time else "-" for time in parts), share_text(whole, total))

    rows = [
        (*times(each.measures["mean_us"] or 0, each), f"{titles[each.file]}:{each.line}", _one_line(each.text))
        for each in found.lines
    ]
    rest = (duration_text(found.elsewhere_us), "-", "-", "-", share_text(found.elsewhere_us, total), NO_LINE, "")
    print_table((*_TIMES, "line", "text"), [*rows, rest])
    if len(found.functions) > 1:
        say()
        functions = [(*times(each.mean_us, each), titles[each.file], each.function) for each in found.functions]
        print_table((*_TIMES, "file", "function"), functions)
    return 0


def _one_line(text: str | None) -> str:
    joined = " ".join((text or "").split())
    return joined if len(joined) <= _LONGEST_TEXT else f"{joined[: _LONGEST_TEXT - 1]}…"
