"""Names as a reader wants them: the user's own scopes, without what a framework or a compiler put around them."""

from dataclasses import dataclass

from ..answers.scopes import row_scopes
from ..answers.study import Study
from ..model.coded import Codebook
from ..model.columns import Ints, flags, group_rows, ints
from ..model.names import leaf_of


@dataclass(frozen=True)
class ShortScope:
    path: str
    """With "/" at its end, unless it is empty. An op's short name is this and the last part of its own."""
    backward: bool
    in_loop: bool


def short_scopes(study: Study) -> tuple[list[ShortScope], Ints]:
    """The distinct ones, and each row's."""
    report, rows, scopes = study.report, study.report.rows, row_scopes(study)
    compiled = flags([*(shown.graph.compiled for shown in report.graphs), False])[rows.graph]
    examples, group = group_rows(scopes.codes, rows.scope.codes, compiled.astype(int))
    book: Codebook[ShortScope] = Codebook()
    codes = []
    for row in examples.tolist():
        scope = scopes[row]
        # An instruction is named under the op that it came from, which says more than its own name.
        origin = (leaf_of(rows.scope[row]),) if compiled[row] and rows.scope[row] else ()
        path = "".join(f"{each}/" for each in (*scope.user_scopes, *origin))
        codes.append(book.code(ShortScope(path, scope.phase == "backward", scope.in_loop)))
    return book.values, ints(codes)[group]
