"""Sorts ops into forward, backward, optimizer, input and other.

What the framework marked comes first, then an op's place in its graph. An op that is in no graph goes by when it ran.
A scope that merely sounds like an optimizer decides only what nothing else does.
"""

import numpy as np

from ...frameworks.base import Scope
from ...model.coded import Coded
from ...model.columns import Ints, Mask
from ...model.ops import Phase, Trait, having
from ...model.report import JoinedReport
from ...model.rows import Rows
from ..scopes import row_scopes
from ..study import Study, stored
from .codes import BACKWARD, FORWARD, INPUT, OPTIMIZER, OTHER, PHASES, UNKNOWN, first_that_holds
from .in_graph import by_position
from .in_time import by_time
from .outermost import Outermost, outermost_scopes

__all__ = ["PHASES", "input_rows", "row_phases"]


@stored
def row_phases(study: Study) -> Coded[Phase]:
    report, scopes = study.report, row_scopes(study)
    phases = _as_marked(report.rows, scopes)
    is_gradient = phases == BACKWARD
    outermost = outermost_scopes(report.rows, scopes, is_gradient)
    for shown in report.graphs:
        phases[shown.rows] = by_position(shown.graph, phases[shown.rows], outermost.take(shown.rows))
        if shown.forward_only:
            phases[shown.rows] = FORWARD
    phases = np.where(phases == UNKNOWN, by_time(report, scopes, is_gradient), phases)
    return Coded(np.where(phases == UNKNOWN, _by_default(report.rows, outermost, is_gradient), phases), PHASES)


def input_rows(report: JoinedReport) -> Mask:
    """Marks the rows of the phase "input", without the work of finding the others."""
    is_input = _fetches_input(report.rows)
    for shown in report.graphs:
        is_input[shown.rows] &= not shown.forward_only
    return is_input


def _fetches_input(rows: Rows) -> Mask:
    is_unscoped = having(rows.traits, Trait.FETCHES_INPUT_IF_UNSCOPED) & rows.scope.among("")
    return rows.category.among("data") | having(rows.traits, Trait.FETCHES_INPUT) | is_unscoped


def _as_marked(rows: Rows, scopes: Coded[Scope]) -> Ints:
    return first_that_holds(
        (_fetches_input(rows), INPUT),
        # A transfer is named for its tensor, and mostly waits for the op that makes it.
        (having(rows.traits, Trait.TRANSFERS) & ~rows.on_graph, OTHER),
        (scopes.matching(lambda scope: scope.phase == "backward"), BACKWARD),
        (rows.category.among("eager") & having(rows.traits, Trait.COMPUTES_GRADIENT), BACKWARD),
        (having(rows.traits, Trait.UPDATES_WEIGHTS), OPTIMIZER),
        (scopes.matching(lambda scope: scope.phase == "forward"), FORWARD),
        (scopes.matching(lambda scope: scope.phase == "optimizer"), OPTIMIZER),
        (scopes.matching(lambda scope: scope.phase == "other"), OTHER),
    )


def _by_default(rows: Rows, outermost: Outermost, is_gradient: Mask) -> Ints:
    trains = bool(is_gradient.any())
    # A function may apply gradients that were computed elsewhere. Then it writes variables, which inference does not.
    may_update = trains | outermost.holding(having(rows.traits, Trait.WRITES_VARIABLE | Trait.UPDATES_WEIGHTS))
    return first_that_holds(
        (rows.category.among("eager"), OTHER),
        (outermost.differentiated, FORWARD),
        (outermost.kind.among("optimizer") & may_update, OPTIMIZER),
        (outermost.kind.among("metrics") | trains, OTHER),
        (np.ones(len(rows), np.bool_), FORWARD),
    )
