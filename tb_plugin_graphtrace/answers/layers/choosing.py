"""Chooses which scopes are layers, which are models, and which are only some function's."""

from collections import defaultdict
from dataclasses import dataclass, field

from ...frameworks.base import ScopeKind, framework_named
from ...model.columns import ints
from ...model.layers import LayerConfig
from ...model.names import leaf_of, scope_of, without_number
from ...model.report import JoinedReport
from .calls import merged, same_by_names, same_by_weights
from .scope_tree import Path, ScopeNode, ScopeTree
from .tree import Basis, Layer, LayerTree

# Deeper scopes are part of the layer around them. No author nests this far, and Python's stack is short.
_MAX_DEPTH = 40


@dataclass(eq=False, slots=True)
class _Draft:
    name: str
    scope: ScopeNode
    is_configured: bool
    children: list["_Draft"] = field(default_factory=list)
    # By the name of a scope within this one. Several lead to a layer that was called several times.
    child_in: dict[str, "_Draft"] = field(default_factory=dict)
    position: int = -1


def choose_layers(report: JoinedReport, scopes: ScopeTree) -> LayerTree:
    chooser = _Chooser(report, scopes)
    top = chooser.top()
    layers: list[Layer] = []
    models = chooser.models(top.children)
    for draft in top.children:
        chooser.flatten(draft, -1, 0 if draft in models else 1, layers)
    positions = [_innermost(top, path).position for path in scopes.paths]
    return LayerTree(layers, ints([*positions, -1])[scopes.path_of_row], chooser.guessed_calls)


def _innermost(draft: _Draft, path: Path) -> _Draft:
    for scope in path:
        if scope not in draft.child_in:
            break
        draft = draft.child_in[scope]
    return draft


class _Chooser:
    def __init__(self, report: JoinedReport, scopes: ScopeTree) -> None:
        self._scopes, self._op_types = scopes, set(report.rows.type.values)
        config = report.layer_config or LayerConfig("", [])
        self._find_layer = framework_named(config.framework).layer_finder(config, scopes.root.children)
        self._types = {layer.path: layer.type for layer in config.layers}
        self._nested_models = {scope_of(path) for path in self._types} - {""}
        unnamed = (layer.path for layer in config.layers if not layer.is_named)
        self._fully_listed = self._nested_models - set(map(scope_of, unnamed))
        self._never_models = {layer.path for layer in config.layers if not layer.may_be_model}
        self.guessed_calls: dict[str, str] = {}

    def top(self) -> _Draft:
        top = self._with_children(_Draft("", self._scopes.root, is_configured=False), 0)
        self._gather_under_model(top)
        if not self._scopes.knows_variables:
            self._merge_calls_by_name(top)
        return top

    def models(self, outermost: list[_Draft]) -> list[_Draft]:
        """Scopes that hold layers are blocks and not models, if they stand among plain layers."""
        outermost = [each for each in outermost if each.name not in self._never_models]
        if configured := [each for each in outermost if each.is_configured and each.children]:
            return configured
        large = [each for each in outermost if len(self._unwrapped(each).children) > 1]
        small = [each for each in outermost if each not in large and self._counts(each)]
        plain = [each for each in small if not each.children]
        if len(large) == 1 and len(self._unwrapped(large[0]).children) > len(plain) > 0:
            return large
        return large + small if not plain and (large or len(small) == 1) else []

    def flatten(self, draft: _Draft, parent: int, depth: int, layers: list[Layer]) -> None:
        is_block = len(draft.children) > 1 and self._kind(draft.scope) != "loss"
        if draft.is_configured:
            is_block = draft.name in self._nested_models
        draft.position = len(layers)
        is_loss = not draft.is_configured and self._kind(draft.scope) == "loss" and not draft.scope.variables
        kind = self._types.get(draft.name) if draft.is_configured else None
        calls = max(draft.scope.calls, _calls_by_weights(draft))
        several = calls if calls > 1 else None
        layers.append(Layer(draft.name, parent, depth, _basis(draft), is_block or not depth, kind, is_loss, several))
        inner = None if depth or draft.is_configured else self._wrapped_in(draft)
        for child in draft.children:
            self.flatten(child, draft.position, 0 if child is inner else depth + 1, layers)

    def _wrapped_in(self, draft: _Draft) -> _Draft | None:
        """A model may be all that a tower or another model holds."""
        counted = [each for each in draft.children if self._counts(each)]
        return counted[0] if len(counted) == 1 and len(self._unwrapped(counted[0]).children) > 1 else None

    def _unwrapped(self, draft: _Draft) -> _Draft:
        while len(draft.children) == 1:
            draft = draft.children[0]
        return draft

    def _counts(self, draft: _Draft) -> bool:
        """Whether it is more than a loss, or some preparing of the data."""
        if self._scopes.knows_variables:
            return bool(draft.scope.variables)
        return len(draft.children) > 1 or self._kind(draft.scope) not in ("loss", "function_or_layer")

    def _kind(self, scope: ScopeNode) -> ScopeKind:
        stem = without_number(scope.name)
        kind = scope.framework.scope_kind(stem)
        if stem in self._op_types and not scope.from_stack:
            kind = "function_or_layer" if scope.reads_variable else "function"
        # A function of the framework's holds no layers, so this is a model that only has such a name.
        if kind == "function" and any(
            each.variables and self._is_surely_layer(each) for each in scope.children.values()
        ):
            return ""
        return kind

    def _with_children(self, draft: _Draft, nesting: int) -> _Draft:
        if nesting > _MAX_DEPTH or not draft.scope.children:
            return draft
        calls: dict[tuple[str, bool], list[ScopeNode]] = defaultdict(list)
        for group in same_by_weights(draft.scope.children.values()):
            configured = self._find_layer(draft.name, group[0].name) if draft.is_configured or not nesting else None
            name = configured or (f"{draft.name}/{group[0].name}" if draft.name else group[0].name)
            calls[name, configured is not None] += group
        scopes = {key: merged(group, leaf_of(key[0]) if key[1] else group[0].name) for key, group in calls.items()}
        holds_layers = not nesting or any(self._is_surely_layer(scope) for scope in scopes.values())
        for (name, is_configured), scope in scopes.items():
            # A config lists all that its models hold, though not always by name.
            may_be_layer = not (draft.is_configured and draft.name in self._fully_listed)
            if is_configured or (may_be_layer and self._is_layer(scope, holds_layers)):
                child = self._with_children(_Draft(name, scope, is_configured), nesting + 1)
                draft.children.append(child)
                for each in calls[name, is_configured]:
                    draft.child_in[each.name] = child
        return draft

    def _is_surely_layer(self, scope: ScopeNode) -> bool:
        return scope.works and not scope.is_op and self._kind(scope) not in ("function", "function_or_layer")

    def _is_layer(self, scope: ScopeNode, among_layers: bool) -> bool:
        if not scope.works or self._kind(scope) == "function":
            return False
        return among_layers or any(map(self._is_surely_layer, (scope, *scope.children.values())))

    def _gather_under_model(self, top: _Draft) -> None:
        """Some names leave the model's own scope out, which its config has."""
        loose = [each for each in top.children if each.is_configured and scope_of(each.name)]
        if not loose:
            return
        name = scope_of(loose[0].name)
        whole = [each for each in top.children if each.is_configured and each.name == name]
        spelled = {scope: draft for scope, draft in top.child_in.items() if draft in (*loose, *whole)}
        inner = ScopeNode(name, loose[0].scope.framework)
        inner.children = {scope: top.scope.children[scope] for scope, draft in spelled.items() if draft in loose}
        scope = merged([inner, *(each.scope for each in whole)], name, are_calls=False)
        model = self._with_children(_Draft(name, scope, is_configured=True), 1)
        top.children = [model, *(each for each in top.children if each not in (*loose, *whole))]
        top.child_in |= {scope: model.child_in[scope] if draft in loose else model for scope, draft in spelled.items()}

    def _merge_calls_by_name(self, top: _Draft) -> None:
        models = [each for each in self.models(top.children) if not each.is_configured]
        named = [(each.scope, frozenset(child.scope.name for child in each.children)) for each in models]
        for group in (group for group in same_by_names(named) if len(group) > 1):
            model = self._with_children(_Draft(group[0].name, merged(group, group[0].name), is_configured=False), 1)
            top.children = [model, *(each for each in top.children if each.scope not in group)]
            top.child_in |= {each.name: model for each in group}
            self.guessed_calls |= {each.name: model.name for each in group[1:]}


def _basis(draft: _Draft) -> Basis:
    if draft.is_configured:
        return "config"
    if draft.scope.from_stack:
        return "stack"
    if draft.scope.variables:
        return "weights"
    return "scope" if draft.scope.framework.only_authors_open_scopes else "name"


def _calls_by_weights(draft: _Draft) -> int:
    """Counts the calls that share one scope: each uses every weight once. A single weight may be used twice in one."""
    uses = draft.scope.variables
    if draft.children or draft.scope.in_loop or len(uses) < 2 or len(set(uses.values())) > 1:
        return 1
    return max(uses.values())
