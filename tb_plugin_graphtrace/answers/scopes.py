"""The scopes of the user's that each row lies in, by the rules of its own framework."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ..frameworks.base import Call, Scope, framework_named
from ..model.coded import Codebook, Coded
from ..model.columns import Ints, Mask, flags, group_rows, picked, where
from ..model.graph import Graph
from .study import Study, remembered

_Calls = tuple[Call, ...]


@remembered
def row_scopes(study: Study) -> Coded[Scope]:
    rows = study.report.rows
    book: Codebook[Scope] = Codebook()
    examples, group = group_rows(rows.framework.codes, rows.scope.codes)
    frameworks = picked([framework_named(key) for key in rows.framework.values], rows.framework.codes[examples])
    paths = zip(frameworks, rows.scope.take(examples).tolist(), strict=True)
    codes = book.codes(framework.read_scope(path) for framework, path in paths)[group]
    for shown in study.report.graphs:
        own = codes[shown.rows]  # a view
        if shown.graph.dialect.lowered:
            _take_from_stacks(shown.graph, own, book)
            _take_from_owners(shown.graph, own)
            _take_from_results(shown.graph, own, book)
        else:
            _take_from_forward_calls(shown.graph, own, book)
    return Coded(codes, book.values)


def lost_origins(graph: Graph) -> list[tuple[int, str]]:
    """The instructions that lost their names, each with the op that its results show it to have come from."""
    nameless = where(graph.ops.scope.among("") & graph.ops.role.among("")) if graph.dialect.lowered else ()
    return [(op, origin) for op in nameless if (origin := graph.facts.lost_origin(op))]


def _take_from_results(graph: Graph, codes: Ints, book: Codebook[Scope]) -> None:
    for op, origin in lost_origins(graph):
        codes[op] = book.code(framework_named(graph.framework).read_scope(origin))


def _take_from_owners(graph: Graph, codes: Ints) -> None:
    """An instruction that lost its name is at least where its loop or branch is."""
    for op in where(graph.ops.scope.among("") & (graph.ops.region >= 0)):
        codes[op] = codes[graph.regions[graph.ops.region.item(op)].owner]


def _take_from_stacks(graph: Graph, codes: Ints, book: Codebook[Scope]) -> None:
    """Takes scopes from the calls that made each op, where modules open none."""
    scopes, named = book.values, where(~graph.ops.scope.among(""))
    in_scopes = sum(bool(scopes[codes[op]].user_scopes) for op in named)
    if 2 * in_scopes >= len(named):
        return
    modules_in = framework_named(graph.framework).modules_in
    calls = {op: modules for op in named if (modules := modules_in(graph.facts.stack(op)))}
    # In a small model most ops are the optimizer's, which say nothing of whether modules open scopes.
    if len(calls) > max(in_scopes, 2 * sum(bool(scopes[codes[op]].user_scopes) for op in calls)):
        names = _names_of_calls(calls.values())
        for op, own in calls.items():
            path = tuple(names[own[:depth]] for depth in range(1, len(own) + 1))
            codes[op] = book.code(scopes[codes[op]]._replace(user_scopes=path, may_end_in_op=False, from_stack=True))


def _names_of_calls(paths: Iterable[_Calls]) -> dict[_Calls, str]:
    """A class's name, with the place of the call only where one module calls several of that class."""
    siblings: dict[tuple[_Calls, str], set[Call]] = defaultdict(set)
    for path in set(paths):
        for depth, call in enumerate(path):
            siblings[path[:depth], call.name].add(call)
    names = {}
    for (parent, name), alike in siblings.items():
        on_line = Counter(call.line for call in alike)
        for call in alike:
            place = f"@{call.line}" if on_line[call.line] == 1 else f"@{call.line}:{call.column}"
            names[(*parent, call)] = name + place if len(alike) > 1 else name
    return names


def _take_from_forward_calls(graph: Graph, codes: Ints, book: Codebook[Scope]) -> None:
    """The gradient of a function may be a call in no scope. Its arguments show which call it is the gradient of."""
    scopes = book.values
    is_gradient = flags(scope.phase == "backward" for scope in scopes)[codes]
    differentiate = graph.regions_holding(is_gradient)
    prefixes: list[tuple[str, ...]] = []  # by region
    for index, region in enumerate(graph.regions):
        prefix = prefixes[region.parent] if region.parent >= 0 else ()
        if region.kind == "call" and index in differentiate and not scopes[codes[region.owner]].user_scopes:
            twins = {scopes[codes[call]].user_scopes for call in _calls_that_saved(graph, region.owner, is_gradient)}
            prefix = twins.pop() if len(twins) == 1 else prefix
        prefixes.append(prefix)
    for op in where(is_gradient & flags([*prefixes, ()])[graph.ops.region]):
        scope = scopes[codes[op]]
        codes[op] = book.code(scope._replace(user_scopes=prefixes[graph.ops.region.item(op)] + scope.user_scopes))


def _calls_that_saved(graph: Graph, call: int, is_gradient: Mask) -> set[int]:
    """The other calls beside this one whose forward ops make its arguments."""
    regions = (graph.ops.region.item(op) for op, _, _ in graph.op(call).inputs if op >= 0 and not is_gradient[op])
    around = (graph.regions[each] for region in set(regions) for each in graph.regions_around(region))
    return {each.owner for each in around if each.kind == "call" and each.parent == graph.op(call).region}
