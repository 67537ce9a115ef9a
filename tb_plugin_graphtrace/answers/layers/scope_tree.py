"""The scopes of the forward pass as a tree, with what is known about each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...frameworks.base import Framework, Scope, framework_named
from ...model.columns import Ints, Mask, flags, group_rows, where
from ...model.names import leaf_of, without_number
from ...model.report import JoinedReport
from ...model.rows import ShownGraph
from ..phases import row_phases
from ..scopes import row_scopes
from ..study import Study
from .weights import variable_uses

Path = tuple[str, ...]


class Variable(NamedTuple):
    graph: int  # by its first row
    op: int


@dataclass(eq=False, slots=True)
class ScopeNode:
    name: str
    framework: Framework
    children: dict[str, "ScopeNode"] = field(default_factory=dict)
    # All of these count its children's too.
    works: bool = False  # whether it holds an op that computes
    variables: dict[Variable, int] = field(default_factory=dict)  # how many ops use it
    reads_variable: bool = False  # known even with no graph
    from_stack: bool = False
    is_op: bool = False  # it is no scope, but an op with weights that the user gave a name
    calls: int = 1  # in one step, as far as names and a config show
    in_loop: bool = False  # whether a loop uses its variables

    def along(self, path: Path, framework: Framework) -> Iterator["ScopeNode"]:
        """Makes what is missing."""
        node = self
        for name in path:
            if name not in node.children:
                node.children[name] = ScopeNode(name, framework)
            node = node.children[name]
            yield node

    def at(self, path: Path) -> "ScopeNode | None":
        node: ScopeNode | None = self
        for name in path:
            node = node and node.children.get(name)
        return node


@dataclass(frozen=True, eq=False)
class ScopeTree:
    root: ScopeNode
    paths: list[Path]
    path_of_row: Ints  # -1 for a row that its name puts in no layer
    knows_variables: bool


def scope_tree(study: Study) -> ScopeTree:
    report, rows, scopes, phases = study.report, study.report.rows, row_scopes(study), row_phases(study)
    in_model = rows.category.among("model") & phases.among("forward", "backward")
    is_live = in_model & ~report.outcomes.status.among("unused")
    is_forward = is_live & phases.among("forward")
    works = is_live & rows.role.among("")
    root = ScopeNode("", Framework())

    def nodes(row: int, path: Path) -> Iterator[ScopeNode]:
        return root.along(path, framework_named(rows.framework[row]))

    # An op graph has the whole forward pass. Elsewhere a layer's may have been skipped or fused away.
    in_op_graph = flags([*(not shown.graph.dialect.lowered for shown in report.graphs), False])[rows.graph]
    for row in _one_per_scope(scopes.codes, works & (is_forward | ~in_op_graph)):
        for node in nodes(row, _surely_scopes(scope := scopes[row])):
            node.works, node.from_stack = True, scope.from_stack
    for row in _one_per_scope(scopes.codes, is_forward & rows.role.among("read")):
        for node in nodes(row, scopes[row].user_scopes):
            node.reads_variable = True
    for shown in report.graphs:
        for variable, user in variable_uses(shown.graph, is_forward[shown.rows]):
            row, used = shown.first_row + user, Variable(shown.first_row, variable)
            own_name = (leaf_of(rows.name[row]),) if works[row] else ()
            for node in nodes(row, scopes[row].user_scopes + own_name):
                node.reads_variable = True
                node.in_loop |= scopes[row].in_loop
                node.variables[used] = node.variables.get(used, 0) + 1

    _count_calls(study, root, works & is_forward)

    paths = [scope.user_scopes for scope in scopes.values]
    path_of_row = np.where(in_model, scopes.codes, -1)
    for row, node in _named_ops_with_weights(report, root, paths, path_of_row, works & is_forward):
        node.works = node.is_op = True
        paths.append((*paths[path_of_row[row]], node.name))
        path_of_row[row] = len(paths) - 1
    return ScopeTree(root, paths, path_of_row, any(node.variables for node in root.children.values()))


def repeats_op_graph(report: JoinedReport, shown: ShownGraph) -> bool:
    """Whether it was compiled from an op graph that the report has too, so that both are of the same calls."""
    return shown.graph.dialect.lowered and any(not each.graph.dialect.lowered for each in report.paired_graphs)


def _count_calls(study: Study, root: ScopeNode, works: Mask) -> None:
    """A scope is called once by each function of the step that has it, unless a config counts its calls."""
    report, scopes = study.report, row_scopes(study)
    if report.timing is not None and len(report.paired_graphs) > 1:
        timed = set(np.unique(report.rows.graph[study.stats("steady").count > 0]).tolist())
        in_steps = [at for at in timed if at >= 0 and not repeats_op_graph(report, report.graphs[at])]
        ran = np.flatnonzero(works & report.rows.on_graph & np.isin(report.rows.graph, in_steps))
        graphs: dict[ScopeNode, set[int]] = defaultdict(set)
        for row in ran[group_rows(scopes.codes[ran], report.rows.graph[ran])[0]].tolist():
            for node in root.along(_surely_scopes(scopes[row]), framework_named(report.rows.framework[row])):
                graphs[node].add(report.rows.graph.item(row))
        for node, own in graphs.items():
            node.calls = len(own)
    for layer in report.layer_config.layers if report.layer_config else ():
        if layer.calls > 1 and (called := root.at(tuple(layer.path.split("/")))):
            called.calls = layer.calls


def _one_per_scope(codes: Ints, rows: Mask) -> list[int]:
    examples: list[int] = np.flatnonzero(rows)[np.unique(codes[rows], return_index=True)[1]].tolist()
    return examples


def _surely_scopes(scope: Scope) -> Path:
    return scope.user_scopes[:-1] if scope.may_end_in_op else scope.user_scopes


def _named_ops_with_weights(
    report: JoinedReport, root: ScopeNode, paths: list[Path], path_of_row: Ints, works: Mask
) -> Iterator[tuple[int, ScopeNode]]:
    """A model that is written without layers has these in their place: `matmul(x, weights, name="hidden")`."""
    rows = report.rows
    in_layers = {variable for node in root.children.values() if node.works for variable in node.variables}
    for row in where(works) if any(node.reads_variable for node in root.children.values()) else ():
        name = leaf_of(rows.name[row])
        # By default an op is named for its type.
        if rows.type[row].lower().startswith(without_number(name).lower()):
            continue
        node = root.at((*paths[path_of_row[row]], name))
        if node is None or not node.reads_variable or node.works:
            continue
        # Outside all layers, an op on a layer's weight only logs it or averages it.
        if paths[path_of_row[row]] or not node.variables or not in_layers.issuperset(node.variables):
            yield row, node
