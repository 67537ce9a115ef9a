"""The tensors that a row makes."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from ..frameworks.base import framework_named
from ..model.columns import Floats
from ..model.cost import CostModel, Feed, checked_batch_size
from ..model.graph import Graph
from ..model.lean import uniform
from ..model.progress import stage
from ..model.tensors import UNKNOWN_TENSOR, Tensor
from .study import Study, remembered


@remembered
@stage("Working out shapes")
def cost_models(study: Study) -> dict[Graph, CostModel]:
    report = study.report
    feed = Feed(given_batch_size=report.batch_size)
    if report.timing is not None:
        trace = report.timing.trace
        feed = dataclasses.replace(trace.facts.feed(), given_batch_size=report.batch_size, measured=trace.outputs)
    graphs = dict.fromkeys(shown.graph for shown in report.graphs)
    return {graph: framework_named(graph.framework).cost_model(graph, feed) for graph in graphs}


def outputs_of(study: Study, row: int) -> Sequence[Tensor]:
    """Gives a row's outputs as the trace measured them, else as the graph declares or implies them."""
    report, shown = study.report, study.report.graph_of(row)
    declared = () if shown is None else cost_models(study)[shown.graph].outputs(row - shown.first_row)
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
    if report.timing is None or not (measured := report.timing.trace.outputs):
        return uniform(len(report.rows), np.float64(np.nan))
    sizes = (sum(tensor.bytes or 0 for tensor in measured.get(name, ())) or np.nan for name in report.rows.name)
    return np.fromiter(sizes, np.float64)


def with_batch_size(study: Study, size: int | None) -> Study:
    """Gives the same report with the user's batch size. Only the last that was asked for is kept."""
    if checked_batch_size(size) is None:
        return study
    return _batch_studies(study)(size)


@remembered
def _batch_studies(study: Study) -> Callable[[int | None], Study]:
    report, disk_cache, version = study.report, study.disk_cache, study.version
    return functools.lru_cache(maxsize=1)(
        lambda size: Study(dataclasses.replace(report, batch_size=size), disk_cache, version)
    )
