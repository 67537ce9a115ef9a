"""Says what the counts of work rest on, and what they leave out."""

import numpy as np

from ...model.cost import CostModel
from ...model.text import listed
from ...model.timing import Stats
from ...model.units import counted, share_text
from ..study import Study, stored
from ..tensors import cost_models
from . import row_work
from .efficiency import computing_times
from .parameters import unsized_variables
from .runs import untraced_runs

_NOTABLE_SHARE = 0.05
_LISTED_TYPES = 3


def work_notes(study: Study, stats: Stats) -> list[str]:
    return [note for note in (batch_note(study), _gap_note(study, stats)) if note]


def main_model(study: Study) -> CostModel | None:
    """Gives the cost model of the largest graph."""
    return max(cost_models(study).values(), key=lambda model: len(model.graph.ops), default=None)


@stored
def batch_note(study: Study) -> str | None:
    model = main_model(study)
    if model is None or not model.has_open_batch:
        if model is not None and study.report.batch_size is not None:
            return "The graph fixes its own batch size, so the one that was given is not used."
        return None
    if (batch := model.batch_size) is None:
        return (
            "The graph leaves the batch size open, so most shapes and FLOPs are unknown. "
            "Give it with --batch-size, or under Batch in the tab."
        )
    source = "as given" if batch.source == "option" else "as the input delivered in this trace"
    return f"The graph leaves the batch size open. Shapes and FLOPs are for batches of {batch.size:,}, {source}."


def _gap_note(study: Study, stats: Stats) -> str | None:
    report, flops = study.report, row_work(study, stats).flops
    if not np.nan_to_num(flops).any():
        return None
    if report.timing is None:
        return _untraced_gap_note(study, stats)
    time = computing_times(study, stats)
    lacking = time * np.isnan(flops)
    if lacking.sum() <= _NOTABLE_SHARE * time.sum():
        return None
    types = list(dict.fromkeys(report.rows.type[row] for row in stats.order[lacking[stats.order] > 0].tolist()))
    return (
        f"FLOPs are unknown for {share_text(lacking.sum(), time.sum())} of the model's op time "
        f"({listed(types, _LISTED_TYPES)}), and totals leave that out."
    )


def _untraced_gap_note(study: Study, stats: Stats) -> str | None:
    report, flops, sentences = study.report, row_work(study, stats).flops, []
    for shown in report.graphs:
        graph, model = shown.graph, cost_models(study)[shown.graph]
        runs = untraced_runs(graph, model)
        works = graph.ops.role.among("") & ~graph.holds_ops
        in_test = np.array([*(region.kind == "condition" for region in graph.regions), False])[graph.ops.region]
        if (works & np.isnan(runs) & ~in_test).any():
            sentences.append("Only a trace can tell how often some loops and branches run, so totals leave them out.")
        if unsized := unsized_variables(graph, model):
            sentences.append(f"The file lacks the shape of {counted(unsized, 'variable')}, so parameters are too few.")
        lacking = np.flatnonzero(works & np.isnan(flops[shown.rows]) & (runs > 0))
        if types := list(dict.fromkeys(graph.ops.type.take(lacking).tolist())):
            sentences.append(
                f"FLOPs are unknown for some ops ({listed(types, _LISTED_TYPES)}), which totals leave out."
            )
    return " ".join(dict.fromkeys(sentences)) or None
