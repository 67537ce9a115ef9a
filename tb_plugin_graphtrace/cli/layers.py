"""`graphtrace layers`."""

from argparse import Namespace

from .. import results
from ..answers.layers import NO_LAYER
from ..model.messages import GraphTraceError
from ..model.units import duration_text, share_text
from .cost import print_untimed_layers
from .data import printed_as_data
from .ops import measure_cell
from .output import note, print_table, say
from .session import Opened, open_path, say_summary


def layers(arguments: Namespace) -> int:
    opened = open_path(arguments)
    found = opened.report.layers(depth=arguments.depth, filter=arguments.filter)
    is_timed = opened.report.steps.used > 0
    if not is_timed and not found.layers:
        raise GraphTraceError(f"{arguments.path} has no trace with ops in it, and no layers to count.")
    for each in found.notes:
        note(f"note: {each}")
    if not printed_as_data(arguments.format, found, results.Layer, found.layers):
        say_summary(opened)
        if not is_timed:
            print_untimed_layers(opened, found, NO_LAYER if arguments.filter is None else "(the rest)")
            return 0
        total = sum(found.phases.values())
        phases = [(phase, duration_text(time), share_text(time, total)) for phase, time in found.phases.items()]
        print_table(("phase", "mean/step", "share"), phases)
        say()
        _print_layers(opened, found)
    if arguments.filter is not None and is_timed and not any(found.phases.values()):
        note(f"note: no op with time has a name that matches {arguments.filter!r}.")
    return 0


def _print_layers(opened: Opened, found: results.Layers) -> None:
    total = sum(found.phases.values())
    measures = [each for each in opened.table_measures(costly_too=True) if each.total is not None]
    rows = []
    for layer in found.layers:
        times = layer.forward_us, layer.backward_us, layer.optimizer_us
        totals = [measure_cell(layer, measure) for measure in measures]
        name = layer.name + (" (between its layers)" if layer.opened else "") + (" (guess)" if layer.guess else "")
        rows.append((*map(_time_cell, (sum(times), *times)), share_text(sum(times), total), *totals, name))
    rest = [
        found.phases[phase] - sum(getattr(layer, f"{phase}_us") for layer in found.layers)
        for phase in ("forward", "backward", "optimizer")
    ]
    cells = map(_time_cell, (found.in_no_layer_us, *(round(time, 1) for time in rest)))
    rows.append((*cells, share_text(found.in_no_layer_us, total), *("-" for _ in measures), NO_LAYER))
    titles = [measure.title.lower() for measure in measures]
    print_table(("total", "forward", "backward", "optimizer", "share", *titles, "layer"), rows)


def _time_cell(time: float) -> str:
    return duration_text(time) if time else "-"
