"""Builds a function's graph from the ops that Debugger V2 saw being made.

The dump lists each op with its inputs, and says in which graph each other graph was traced. It holds no attributes and
no op that calls a function, and nothing ties an argument to its value. So a loop or a branch gets the graphs that were
traced just before it, a call is known by its consumers, and arguments have no edge.
"""

import dataclasses
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...formats.protos import text
from ...frameworks.tensorflow.ops import KEY, ROLES, traits_of
from ...model.columns import flags, where
from ...model.edges import EdgeKind, Input
from ...model.graph import RegionKind
from ...model.graph_draft import GraphDraft
from ...model.messages import Note
from ...model.names import UniqueNames
from ...model.ops import Frame
from ...model.values import RecordedFunction
from .facts import StackFacts

# By the name that TensorFlow gives a graph. A gradient's is that of its forward graph, and more.
_ROLES_IN_HOLDER: list[tuple[str, RegionKind, str]] = [
    (r".*_body_\d+(_rewritten|_grad_\d+)*", "body", "body/"),
    (r".*_cond_\d+(_rewritten|_grad_\d+)*", "condition", "cond/"),
    (r".*_true_\d+(_rewritten|_grad_\d+)*", "branch", "then/"),
    (r".*_false_\d+(_rewritten|_grad_\d+)*", "branch", "else/"),
    (r".*_(branch\d+)_\d+(_rewritten|_grad_\d+)*", "branch", r"\1/"),
]
_HOLDERS = re.compile(r"(Stateless)?(While|If|Case)")
_CALL = re.compile(r"(?:.*/)?((?:Stateful)?PartitionedCall)(_\d+)?")
# The debugger never records these, or they give what it cannot summarise.
_UNWATCHED = re.compile(
    r"(Stateless)?(While|If|Case)|.*PartitionedCall|IdentityN?|Enter|Exit|Merge|Switch|NextIteration"
    r"|TensorList(?!Length|ElementShape).*|TensorArray.*|OptionalFromValue"
)
_REPEATS = ("TensorListPopBack", "TensorListGetItem", "OptionalGetValue")
_NO_EDGES = Note(
    "Debugger V2 does not record what a call, a loop or a branch is given, so their arguments have no edges here."
)


@dataclass(eq=False)
class TracedGraph:
    id: bytes
    name: str
    outer: "TracedGraph | None"
    # In the order in which they were made: GraphOpCreation messages, and graphs that were traced within this one.
    parts: list[Any] = field(default_factory=list)

    @property
    def lineage(self) -> list["TracedGraph"]:
        """Lists the graphs from its function inwards. The nameless graph around all functions does not count."""
        graphs = [self]
        while (outer := graphs[-1].outer) is not None and (outer.name or outer.has_ops):
            graphs.append(outer)
        return graphs[::-1]

    @property
    def has_ops(self) -> bool:
        return any(not isinstance(part, TracedGraph) for part in self.parts)


def _place(graph: TracedGraph) -> tuple[RegionKind, str]:
    for pattern, kind, scope in _ROLES_IN_HOLDER:
        if match := re.fullmatch(pattern, graph.name):
            return kind, match.expand(scope)
    return "call", ""


class FunctionBuilder:
    """`ops` gives each op's number, by its traced graph and its name there."""

    def __init__(self, root: TracedGraph, ran: Collection[TracedGraph], frames: Mapping[bytes, Frame]) -> None:
        self.ops: dict[TracedGraph, dict[str, int]] = {}
        self.facts = StackFacts(frames)
        self._root, self._ran = root, ran
        self._draft, self._names = GraphDraft(), UniqueNames()
        self._calls: list[int] = []
        self._returned_by_calls: list[Input] = []

    def build(self, name: str) -> RecordedFunction:
        results = self._add_graph(self._root, -1, "")
        graph = self._draft.finish(name, KEY, "Debugger V2 dump", traits_of, self.facts)
        graph = dataclasses.replace(graph, outputs=results, notes=[_NO_EDGES] if graph.regions else [])
        ops = graph.ops
        copies = (ops.role.among("placeholder") & (ops.region >= 0)) | ops.type.among(*_REPEATS)
        carriers = flags(_UNWATCHED.fullmatch(each) is not None for each in ops.type.values)[ops.type.codes]
        # A function that is called twice was traced once, so any call may be of any of them.
        maybe_from = dict.fromkeys(self._calls, self._returned_by_calls)
        return RecordedFunction(self._root.name, graph, carriers, frozenset(where(copies)), maybe_from)

    def _add_graph(self, traced: TracedGraph, region: int, prefix: str) -> list[int]:
        """Gives its results."""
        ops = self.ops[traced] = {}
        waiting: list[TracedGraph] = []
        unused_identities: dict[int, None] = {}
        for part in traced.parts:
            if isinstance(part, TracedGraph):
                waiting.append(part)
                continue
            inputs = list(self._inputs(part, ops, waiting, region, prefix))
            name, op_type = text(part.op_name), text(part.op_type)
            op = ops[name] = self._add_op(prefix + name, op_type, region)
            self.facts.frame_ids[op] = part.code_location.stack_frame_ids
            for given in inputs:
                self._draft.add_edge(op, given)
                unused_identities.pop(given.op, None)
            if op_type == "Identity":
                unused_identities[op] = None
            if _HOLDERS.fullmatch(op_type):
                self._add_bodies(op, waiting)
        for left in waiting:
            if left in self._ran:
                self._add_call(prefix + left.name, "PartitionedCall", region, left)
        return list(unused_identities)

    def _inputs(
        self, creation: Any, ops: dict[str, int], waiting: list[TracedGraph], region: int, prefix: str
    ) -> Iterator[Input]:
        for spelled in creation.input_names:
            name, _, port = text(spelled).rpartition(":")
            if name not in ops and (call := _CALL.fullmatch(name)):
                called = [each for each in waiting if _place(each)[0] == "call" and each in self._ran][-1:]
                waiting[:] = [each for each in waiting if each not in called]
                ops[name] = self._add_call(prefix + name, call[1], region, called[0] if called else None)
            yield Input(ops[name], int(port)) if name in ops else Input(-1, int(port), prefix + name)

    def _add_op(self, name: str, op_type: str, region: int) -> int:
        is_handle = op_type == "Placeholder" and re.search(r"/resource(_\d+)?\Z", name)
        role = "variable" if is_handle else ROLES.get(op_type, "")
        return self._draft.add_op(self._names.take(name), op_type, role, region)

    def _add_call(self, name: str, op_type: str, region: int, called: TracedGraph | None) -> int:
        op = self._add_op(name, op_type, region)
        self._draft.roles[op] = "noop"
        self._calls.append(op)
        if called is not None:
            self._returned_by_calls += self._add_region(op, called, "call", "")
        return op

    def _add_bodies(self, owner: int, waiting: list[TracedGraph]) -> None:
        # A body may be traced more than once, and the last is the one that counts.
        bodies = {_place(each): each for each in waiting if _place(each)[0] != "call"}
        waiting[:] = [each for each in waiting if each not in bodies.values()]
        for (kind, scope), body in bodies.items():
            self._add_region(owner, body, kind, scope)

    def _add_region(self, owner: int, traced: TracedGraph, kind: RegionKind, scope: str) -> list[Input]:
        prefix = f"{self._draft.names[owner]}/{scope}"
        results = [Input(op, 0) for op in self._add_graph(traced, self._draft.add_region(kind, owner, prefix), prefix)]
        for given in results:
            self._draft.add_edge(owner, given, EdgeKind.RESULT)
        return results
