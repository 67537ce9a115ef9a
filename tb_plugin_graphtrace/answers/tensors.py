"""The tensors that a row makes."""

import itertools
from collections.abc import Sequence

import numpy as np

from ..model.columns import Floats
from ..model.report import JoinedReport
from ..model.tensors import UNKNOWN_TENSOR, Tensor
from .study import Study, remembered


def outputs_of(report: JoinedReport, row: int) -> Sequence[Tensor]:
    """What the trace measured, else what the graph declares."""
    shown = report.graph_of(row)
    declared = () if shown is None else shown.graph.facts.outputs(row - shown.first_row)
    measured = report.timing.trace.outputs.get(report.rows.name[row]) if report.timing else None
    if not measured:
        return declared
    pairs = itertools.zip_longest(measured, declared, fillvalue=UNKNOWN_TENSOR)
    return [in_graph if in_trace == UNKNOWN_TENSOR else in_trace for in_trace, in_graph in pairs]


def tensor_at(outputs: Sequence[Tensor], port: int) -> Tensor:
    return outputs[port] if 0 <= port < len(outputs) else UNKNOWN_TENSOR


@remembered
def output_bytes(study: Study) -> Floats:
    report = study.report
    sizes = np.full(len(report.rows), np.nan)
    if report.timing is not None and (measured := report.timing.trace.outputs):
        for row, name in enumerate(report.rows.name):
            sizes[row] = sum(tensor.bytes or 0 for tensor in measured.get(name, ())) or np.nan
    return sizes
