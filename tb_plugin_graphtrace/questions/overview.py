"""What a `Report` shows of itself. It needs neither a replay nor shapes, so it is quick at any size."""

import numpy as np

from ..answers.budget import PARTS, TITLES
from ..model.units import counted, duration_text, share_text
from ..render.page import Page, Remark, grid_of_rows
from .budget import budget
from .shared.summary import basis_text, header
from .subject import Subject

_SLOWEST_OPS = 5


def overview(subject: Subject) -> Page:
    study, stats = subject.study, subject.stats
    report, rows = study.report, study.report.rows
    yield header(study, stats)
    if stats.steps:
        spent = budget(subject)
        parts = (
            f"{TITLES[part]} {share_text(spent.parts[part], spent.iteration_us)}" for part in PARTS if spent.parts[part]
        )
        yield f"An iteration: {' · '.join(parts)}"
    total = float(np.sum(stats.mean_us))
    slowest = [
        (duration_text(time), share_text(time, total), rows.type[row], rows.name[row])
        for row in stats.order[:_SLOWEST_OPS].tolist()
        if (time := stats.mean_us.item(row))
    ]
    if slowest:
        yield grid_of_rows(("mean/step", "share", "type", "slowest ops"), slowest)
    yield from filter(None, basis_text(study, stats, "load(kind=…)", 'with_steps("all")'))
    methods = ["ops()", "layers()", *(["findings()"] if stats.steps else []), *(["values()"] if report.values else [])]
    yield f"It has {counted(len(rows), 'op')}. Go on with {', '.join(methods)} or show()."
    yield from (Remark("warning", str(problem)) for problem in report.problems)
