"""What each row's scope says, by the rules of its own framework."""

import numpy as np

from ..frameworks.base import Scope, framework_named
from ..model.coded import Coded
from ..model.columns import Mask, flags, group_rows
from ..model.names import scope_of
from ..model.rows import Rows
from .study import Study, remembered


@remembered
def row_scopes(study: Study) -> Coded[Scope]:
    rows = study.report.rows
    return _read_scopes(rows, np.zeros(len(rows), np.bool_))


def layer_scopes(study: Study) -> Coded[Scope]:
    """An instruction is named under the op that it came from, which is no layer."""
    report = study.report
    compiled = flags([*(shown.graph.compiled for shown in report.graphs), False])[report.rows.graph]
    return _read_scopes(report.rows, compiled) if compiled.any() else row_scopes(study)


def _read_scopes(rows: Rows, one_up: Mask) -> Coded[Scope]:
    examples, group = group_rows(rows.framework.codes, rows.scope.codes, one_up.astype(np.int8))
    scopes = []
    for row in examples.tolist():
        path = scope_of(rows.scope[row]) if one_up[row] else rows.scope[row]
        scopes.append(framework_named(rows.framework[row]).read_scope(path))
    return Coded(group, scopes)
