"""Puts loops and branches around the nodes that lie wholly within them."""

import numpy as np

from ...model.columns import group_rows
from ...model.graph import Graph
from ...model.rows import ShownGraph
from ..counts import side_name
from ..phases import row_phases
from ..study import Study
from .forward import ForwardPass
from .nodes import OTHER, Node, Outline

_Regions = tuple[int, ...]


def add_control_flow(study: Study, outline: Outline, forward: ForwardPass) -> None:
    shown, graph = forward.shown, forward.shown.graph
    of_op = outline.of_row[shown.rows]  # a view
    if not graph.regions:
        return
    phases = row_phases(study).take(shown.rows)
    # One that holds the whole training step is the framework's, and no part of the model.
    around_step = graph.regions_holding(phases.among("optimizer", "input"))
    bodies = {region.owner: index for index, region in enumerate(graph.regions) if region.kind == "body"}
    chains = [_frames_around(graph, region, bodies, around_step) for region in range(len(graph.regions))] + [()]
    is_forward = phases.among("forward")
    works = np.flatnonzero(forward.passes_on & graph.ops.role.among("") & (of_op > OTHER))
    shared: dict[int, _Regions] = {}
    for op in works[group_rows(of_op[works], graph.ops.region[works] + 1)[0]].tolist():
        chain = chains[graph.ops.region.item(op)]
        for node in outline.around(of_op.item(op)):
            shared[node] = _common_start(shared.get(node, chain), chain)

    frames = _Frames(outline, shown)
    for node, chain in shared.items():
        parent = outline.nodes[node].parent
        outline.nodes[node].parent = frames.innermost(parent, chain[len(shared.get(parent, ())) :])
    # What else runs in a frame is the frame's own.
    for op in np.flatnonzero(is_forward & (graph.ops.region >= 0)).tolist():
        holder = of_op.item(op) if of_op[op] > OTHER else -1
        if of_op[op] >= OTHER:
            chain = chains[graph.ops.region.item(op)][len(shared.get(holder, ())) :]
            of_op[op] = max(frames.existing(holder, chain), OTHER)


def _frames_around(graph: Graph, region: int, bodies: dict[int, int], left_out: set[int]) -> _Regions:
    """Lists the frames around a region, outermost first. A loop's condition lies in the frame of its body."""
    chain = []
    for index in graph.regions_around(region):
        kind, owner, _, _ = graph.regions[index]
        frame = bodies.get(owner, index) if kind == "condition" else index
        if graph.regions[frame].kind in ("body", "branch") and frame not in left_out:
            chain.append(frame)
    return tuple(chain[::-1])


def _common_start(one: _Regions, other: _Regions) -> _Regions:
    length = next((at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), len(other))
    return one[:length]


class _Frames:
    def __init__(self, outline: Outline, shown: ShownGraph) -> None:
        self._outline, self._shown = outline, shown
        self._of_region: dict[tuple[int, int], int] = {}  # by the node around it, and the region

    def existing(self, parent: int, chain: _Regions) -> int:
        for region in chain:
            if (parent, region) not in self._of_region:
                break
            parent = self._of_region[parent, region]
        return parent

    def innermost(self, parent: int, chain: _Regions) -> int:
        """Makes the frames that are missing."""
        for region in chain:
            if (parent, region) not in self._of_region:
                self._add(parent, region)
            parent = self._of_region[parent, region]
        return parent

    def _add(self, parent: int, region: int) -> None:
        graph, outline = self._shown.graph, self._outline
        kind, owner, _, _ = graph.regions[region]
        row, name = self._shown.first_row + owner, graph.ops.name[owner]
        title = graph.authored_name(owner)
        key = f"{self._shown.name}:{name}" + (f" in {outline.nodes[parent].name}" if parent >= 0 else "")
        if kind == "body":
            self._of_region[parent, region] = outline.add(
                Node(f"(loop) {key}", title, "loop", parent, row=row, region=region)
            )
            return
        branch = outline.add(Node(f"(branch) {key}", title, "branch", parent, row=row))
        for side in graph.regions_of[owner]:
            title = side_name(graph, side)
            node = Node(f"({title}) {key}", title, "side", branch, row=row, region=side)
            self._of_region[parent, side] = outline.add(node)
