"""Finds the scopes that are further calls of one layer. A framework numbers them as it numbers different layers."""

import dataclasses
import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from .scope_tree import Path, ScopeNode, ScopeTree, Variable

_NUMBERS = re.compile(r"(_\d+)+$")


@functools.lru_cache(maxsize=1 << 14)
def _stem(name: str) -> str:
    return _NUMBERS.sub("", name)


def same_by_weights(scopes: Iterable[ScopeNode]) -> list[list[ScopeNode]]:
    """Groups siblings that differ only by their numbers and use the same variables. The first call comes first."""
    groups: list[list[ScopeNode]] = []
    group_of: dict[tuple[str, Variable | None], list[ScopeNode]] = {}
    for scope in sorted(scopes, key=lambda scope: (len(scope.name), scope.name)):
        # The second call of sequential_1 is sequential_1_1.
        stem = _stem(scope.name)
        if scope.variables:
            rivals = (group_of.get((stem, variable)) for variable in scope.variables)
            group = next((each for each in rivals if each and _share_weights(each[0], scope)), [])
        else:
            is_loss = scope.framework.numbers_each_call and scope.framework.scope_kind(stem) == "loss"
            group = group_of.get((stem, None), []) if is_loss else []
        if not group:
            groups.append(group)
            for variable in scope.variables:
                group_of[stem, variable] = group
            if scope.name == stem and not scope.variables:
                group_of[stem, None] = group
        group.append(scope)
    return groups


def _share_weights(one: ScopeNode, other: ScopeNode) -> bool:
    """Most of them: two layers may share a table or a seed, and one call may leave out a dropout.

    Each function has its own ops for the variables, so only the functions that have both scopes can tell.
    """
    graphs = {each.graph for each in one.variables} & {each.graph for each in other.variables}
    ones, others = ({each for each in scope.variables if each.graph in graphs} for scope in (one, other))
    return 2 * len(ones & others) > max(len(ones), len(others))


def same_by_names(models: Sequence[tuple[ScopeNode, frozenset[str]]]) -> list[list[ScopeNode]]:
    """Finds, with no graph: models that differ only by their numbers, and whose layers have the very same names.

    The profiler may have skipped a few cheap layers in one of the calls.
    """
    groups: dict[str, list[tuple[frozenset[str], list[ScopeNode]]]] = defaultdict(list)
    for scope, layers in sorted(models, key=lambda model: (len(model[0].name), model[0].name)):
        rivals = groups[_stem(scope.name)]
        alike = (group for names, group in rivals if _nearly_same(names, layers) and scope.framework.numbers_each_call)
        if (group := next(alike, None)) is None:
            rivals.append((layers, [scope]))
        else:
            group.append(scope)
    return [group for rivals in groups.values() for _, group in rivals]


def _nearly_same(one: frozenset[str], other: frozenset[str]) -> bool:
    fewer, more = sorted((one, other), key=len)
    return fewer <= more and 2 * len(fewer) > len(more)


def with_shared_models_apart(tree: ScopeTree) -> ScopeTree:
    """A model may be called by itself and also within another, as a GAN's critic is. Both calls go outside."""
    root, paths = tree.root, tree.paths
    models = {frozenset(each.variables): each for each in root.children.values() if _weighted_children(each) > 1}
    if len(root.children) < 2 or not models:
        return tree
    pending: list[tuple[Path, ScopeNode]] = [((each.name,), each) for each in root.children.values()]
    for path, outer in pending:
        for inner in [each for each in outer.children.values() if _weighted_children(each)]:
            model = models.get(frozenset(inner.variables))
            if model is None or model.name == path[0] or _weighted_children(inner) < 2:
                pending.append(((*path, inner.name), inner))
                continue
            old = (*path, inner.name)
            for holder in root.along(path, inner.framework):
                holder.variables = Counter(holder.variables) - Counter(inner.variables)
            del outer.children[inner.name]
            inner.name = next(name for at in itertools.count(1) if (name := f"{model.name}_{at}") not in root.children)
            root.children[inner.name] = inner
            paths = [(inner.name, *each[len(old) :]) if each[: len(old)] == old else each for each in paths]
    return dataclasses.replace(tree, paths=paths)


def _weighted_children(scope: ScopeNode) -> int:
    return sum(bool(each.variables and each.works) for each in scope.children.values())


def merged(scopes: Sequence[ScopeNode], name: str, are_calls: bool = True) -> ScopeNode:
    """Makes one scope that holds all that these do. They are calls of one layer, or else spellings of one call."""
    if len(scopes) == 1 and scopes[0].name == name:
        return scopes[0]
    children: dict[str, list[ScopeNode]] = defaultdict(list)
    for scope in scopes:
        for child in scope.children.values():
            children[child.name].append(child)
    calls = [scope.calls for scope in scopes if scope.works] or [1]
    return ScopeNode(
        name=name,
        framework=scopes[0].framework,
        children={own: merged(alike, own, are_calls) for own, alike in children.items()},
        works=any(scope.works for scope in scopes),
        variables=sum((Counter(scope.variables) for scope in scopes), Counter()),
        reads_variable=any(scope.reads_variable for scope in scopes),
        from_stack=scopes[0].from_stack,
        is_op=all(scope.is_op for scope in scopes),
        in_loop=any(scope.in_loop for scope in scopes),
        calls=sum(calls) if are_calls else max(calls),
    )
