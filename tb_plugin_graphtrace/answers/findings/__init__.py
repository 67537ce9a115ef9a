"""A few plain sentences on what to change, each with its evidence. The largest predicted gain comes first."""

from ...model.timing import Stats
from ..budget import budget
from ..replay.prediction import replay
from ..study import Study, stored_per_choice
from . import feeding, nans, resources, waiting, working
from .outlook import Finding, Outlook

__all__ = ["Finding", "findings"]


@stored_per_choice
def findings(study: Study, stats: Stats) -> list[Finding]:
    found = budget(study, stats)
    if found is None or not stats.mean_us.any():
        return [*resources.out_of_memory(study), *nans.first_nan(study)]
    outlook = Outlook(study, stats, found, replay(study, stats))
    tiny_ops = working.tiny_ops(outlook)
    leads = [
        feeding.input_wait(outlook) or feeding.input_work(outlook),
        waiting.between_steps(outlook),
        # With so many ops, the overhead is theirs.
        tiny_ops or waiting.overhead(outlook),
        waiting.copies(outlook),
        waiting.communication(outlook),
        working.retracing(outlook),
        working.dominant_op(outlook) or working.dominant_layer(outlook),
        resources.slow_op(outlook),
    ]
    ranked = sorted(filter(None, leads), key=lambda lead: -lead.worth)
    return [*resources.out_of_memory(study), *nans.first_nan(study), *(lead.finding for lead in ranked)]
