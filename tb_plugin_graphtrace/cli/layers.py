"""`graphtrace layers`."""

from argparse import Namespace

from .. import results
from ..model.units import duration_text, share_text
from .data import printed_as_data
from .ops import measure_cell
from .output import print_table, say
from .session import open_timed, say_summary


def layers(arguments: Namespace) -> int:
    opened = open_timed(arguments)
    found = opened.report.layers()
    if not printed_as_data(arguments.format, found, results.Layer, found.layers):
        say_summary(opened)
        total = sum(found.phases.values())
        phases = [(phase, duration_text(time), share_text(time, total)) for phase, time in found.phases.items()]
        print_table(("phase", "mean/step", "share"), phases)
        say()
        rows, measures = [], [each for each in opened.table_measures(costly_too=True) if each.total is not None]
        for layer in found.layers:
            times = layer.forward_us, layer.backward_us, layer.optimizer_us
            cells = [duration_text(time) if time else "-" for time in times]
            totals = [measure_cell(layer, measure) for measure in measures]
            rows.append((*cells, share_text(sum(times), total), *totals, layer.name))
        titles = [measure.title.lower() for measure in measures]
        print_table(("forward", "backward", "optimizer", "share", *titles, "layer"), rows)
    return 0
