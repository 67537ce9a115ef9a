"""The names that people know a recorded tensor by, apart from its op's: its variable's, and its line's."""

import re
from collections import defaultdict

from ...model.columns import where
from ..lines import user_lines
from ..phases import row_phases
from ..study import Study, remembered
from ..variables import variable_name

_ASSIGNS = re.compile(r"\s*([\w.]+)\s*(?::[^=\n]+)?[-+*/@]?=(?!=)")


@remembered
def variable_names(study: Study) -> dict[int, list[str]]:
    """Names for each row the weight that it is, reads or writes, and the Python variable that it is assigned to."""
    report, names = study.report, defaultdict[int, list[str]](list)
    if report.values is None:
        return {}
    lines, is_forward = user_lines(study), ~row_phases(study).among("backward")
    for graph, rows in report.values.rows.items():
        last_on_line: dict[int, int] = {}
        for op in where(rows >= 0):
            row = rows.item(op)
            if given := variable_name(graph, op):
                names[row].append(given)
            if is_forward[row] and not graph.ops.role[op] and lines.of_row[row] >= 0:
                last_on_line[lines.of_row.item(row)] = row
        for position, row in last_on_line.items():
            line = lines.lines[position]
            if assigned := _ASSIGNS.match(report.code.statements.get((line.file, line.line), "")):
                names[row].append(assigned[1])
    return {row: list(dict.fromkeys(own)) for row, own in names.items()}
