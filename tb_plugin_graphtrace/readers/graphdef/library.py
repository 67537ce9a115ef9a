"""A GraphDef's functions: which ones a node holds, and how large a graph would be with all of them inlined."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...frameworks.tensorflow.ops import CALLS
from ...model.coded import Coded
from ...model.columns import where
from ...model.graph import RegionKind
from ...model.messages import UnreadableError
from .nodes import Nodes, types_of

# A function called twice at each of 30 levels would fill any memory.
MAX_OPS = 1_000_000
# Each level lengthens every name below it.
MAX_DEPTH = 100
_LOOPS = ("While", "StatelessWhile")
_TWO_BRANCHES = ("If", "StatelessIf")
_MANY_BRANCHES = ("Case", "StatelessCase")
_OTHER_HOLDERS = ("BatchFunction", "RemoteCall")
_HOLDERS = {*CALLS, *_LOOPS, *_TWO_BRANCHES, *_MANY_BRANCHES, *_OTHER_HOLDERS}


class _Size(NamedTuple):
    ops: int
    depth: int


class Library:
    def __init__(self, library: Any) -> None:
        self.functions: dict[str, Any] = {function.signature.name: function for function in library.function}
        # Caller and callee. Without these calls, no function leads back to itself.
        self.recursive_calls: set[tuple[str, str]] = set()
        self._sizes: dict[str, _Size] = {}

    def holders(self, types: Coded[str]) -> list[int]:
        """The positions of the types whose nodes may hold a function."""
        holds = types.matching(lambda each: each in self.functions or each in _HOLDERS or "Dataset" in each)
        return where(holds) if self.functions else []

    def held_by(self, node: Any) -> Iterator[tuple[RegionKind, str, str, int]]:
        """Lists a node's functions, each with its kind, scope and name, and the first input that it receives."""
        op_type, attrs = node.op, node.attr
        if op_type in self.functions:
            yield "call", "", op_type, 0
        elif op_type in CALLS:
            yield "call", "", attrs["f"].func.name, 0
        elif op_type in _LOOPS:
            yield "body", "body/", attrs["body"].func.name, 0
            yield "condition", "cond/", attrs["cond"].func.name, 0
        elif op_type in _TWO_BRANCHES:
            yield "branch", "then/", attrs["then_branch"].func.name, 1
            yield "branch", "else/", attrs["else_branch"].func.name, 1
        elif op_type in _MANY_BRANCHES:
            for position, branch in enumerate(attrs["branches"].list.func):
                yield "branch", f"branch{position}/", branch.name, 1
        elif "Dataset" in op_type or op_type in _OTHER_HOLDERS:
            # A generator's three functions have the same ops, and the first takes the time. Only one runs per element.
            keys = (key for key in attrs if attrs[key].HasField("func"))
            for key in sorted(keys, key=lambda key: (key != "next_func", key)):
                yield "function", f"{key}/", attrs[key].func.name, len(node.input)

    def measure(self, nodes: Nodes, function: str) -> None:
        """Finds the recursive calls, and refuses a graph that is past the limits. It visits each function once."""
        ops = self._size(nodes, (function,)).ops
        if ops > MAX_OPS:
            raise UnreadableError(f"holds a graph of {ops:,} ops once its calls are inlined; the limit is {MAX_OPS:,}")

    def _size(self, nodes: Nodes, callers: tuple[str, ...]) -> _Size:
        ops, depth = len(nodes), 0
        holders = self.holders(types_of(nodes)) if self.functions else []
        called = (name for at in holders for _, _, name, _ in self.held_by(nodes[at]))
        for name in filter(self.functions.__contains__, called):
            if name in callers:
                self.recursive_calls.add((callers[-1], name))
                continue
            if name not in self._sizes and len(callers) <= MAX_DEPTH:
                self._sizes[name] = self._size(self.functions[name].node_def, (*callers, name))
            if name not in self._sizes or len(callers) + self._sizes[name].depth > MAX_DEPTH:
                raise UnreadableError(f"holds functions nested more than {MAX_DEPTH} deep, which is the limit")
            ops, depth = ops + self._sizes[name].ops, max(depth, self._sizes[name].depth + 1)
        return _Size(ops, depth)
