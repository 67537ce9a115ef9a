"""`graphtrace values`."""

from argparse import Namespace

from ..answers.values.wording import number_text
from ..model.text import clipped
from ..model.units import counted
from ..views.values import TensorValues, call_values
from .data import printed_as_data
from .output import note, print_table, say
from .session import Opened, open_path, say_summary

_VALUE_CHARACTERS = 40


def values(arguments: Namespace) -> int:
    opened = open_path(arguments)
    found = opened.report.values(arguments.filter, call=arguments.call)
    if not printed_as_data(arguments.format, found, TensorValues, found.tensors):
        say_summary(opened)
        say(found.verdict)
        if found.first_bad is not None:
            say(f"  {found.first_bad.evidence}")
        if found.tensors:
            first, calls = found.tensors[0], found.calls
            others = f" Calls {calls[0]} to {calls[-1]} are recorded; see --call." if len(calls) > 1 else ""
            say(f"\nCall {first.call} of {first.function}: {counted(len(found.tensors), 'tensor')}.{others}")
            _print_tensors(found.tensors)
    if not found.tensors and arguments.filter is not None:
        note(f"note: no recorded tensor has a name that matches {arguments.filter!r}.")
    return 0


def say_values_of(opened: Opened, op_id: str) -> None:
    """For `explain`: what an op took and gave."""
    found, report = call_values(opened.study), opened.study.report
    row = list(report.rows.id).index(op_id)
    if found is None or (shown := report.graph_of(row)) is None:
        return
    inputs = {(shown.first_row + given.op, given.port) for given in shown.graph.op(row - shown.first_row).inputs}
    own = [each for each in found.tensors if each.op == row or (each.op, each.port) in inputs]
    if own:
        say(f"\nValues in {found.calls[found.call].replace('Call', 'call', 1)}")
        print_table(("", "", ""), [("out" if each.op == row else "in", each.name, each.summary) for each in own], 2)


def _print_tensors(tensors: list[TensorValues]) -> None:
    """A column that the writer did not fill is left out."""
    rows = [_cells(each) for each in tensors]
    titles = [title for title in rows[0] if any(row[title] != "-" for row in rows)]
    print_table(titles, [[row[title] for title in titles] for row in rows])


def _cells(tensor: TensorValues) -> dict[str, str]:
    infinite = None if tensor.neg_inf is None else tensor.neg_inf + (tensor.pos_inf or 0)
    numbers = {"min": tensor.min, "max": tensor.max, "mean": tensor.mean, "NaN": tensor.nan, "inf": infinite}
    cells = {title: "-" if number is None else number_text(number) for title, number in numbers.items()}
    is_curt = tensor.nan is None and tensor.size is None and tensor.health != "unknown"
    return {
        "dtype": tensor.dtype or "-",
        "shape": tensor.shape or "-",
        "size": str(tensor.size) if tensor.size is not None and "?" in (tensor.shape or "?") else "-",
        **cells,
        "zeros": "-" if tensor.zeros is None else str(tensor.zeros),
        "health": tensor.summary if is_curt else "-",
        "run": f"{tensor.round} of {tensor.runs}" if tensor.runs > 1 else "-",
        "value": "-" if tensor.value is None else clipped(_value_text(tensor.value), _VALUE_CHARACTERS),
        "tensor": tensor.name,
    }


def _value_text(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value_text, value))}]"
    assert isinstance(value, int | float | str)
    return number_text(value)
