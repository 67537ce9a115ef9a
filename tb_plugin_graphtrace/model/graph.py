"""A function or program, with its calls, loop bodies and branches inlined."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from .columns import Mask, mask_of
from .edges import EdgeKind, Edges, Input
from .messages import Note
from .names import leaf_of, scope_of
from .ops import OpFacts, Ops, Role, Trait

# "function" is any other function that an op holds, such as one that an input pipeline maps.
RegionKind = Literal["call", "body", "condition", "branch", "function"]


class Region(NamedTuple):
    """An inlined function. It comes after its parent."""

    kind: RegionKind
    owner: int  # the op that holds it
    parent: int  # the region of its owner, or -1
    prefix: str  # what inlining put before the names of its ops


class Dialect(NamedTuple):
    """A dialect says how a kind of graph differs from the op graph that a framework logs."""

    # The profile holds it. It was not logged by itself, so it needs no pairing and has no recorded values.
    in_profile: bool = False
    # A compiler made its ops from the author's. Each is named under the op that it came from, unless it lost its name,
    # and one may hold the work of several layers.
    lowered: bool = False
    # It has no variables. Weights, optimizer state and the state of loops go in and out as arguments and tuples.
    functional: bool = False
    # Its compiler laid out all of its buffers beforehand.
    plans_memory: bool = False
    # A gradient has the stack of the forward op that it is of.
    gradients_keep_stacks: bool = False


OP_GRAPH = Dialect()


@dataclass(frozen=True, eq=False)
class Graph:
    name: str
    framework: str  # the module of frameworks/ that knows its names and ops
    origin: str  # what in the file it came from, for people
    ops: Ops
    edges: Edges
    regions: Sequence[Region]
    facts: OpFacts
    # The function or program as the runtime names it, if the file says. A trace may name the others.
    function: str | None = None
    # The ops whose results the caller receives; empty if the file does not say.
    outputs: Sequence[int] = ()
    # What some ops are to a signature, such as "input x".
    signature: Mapping[int, str] = field(default_factory=dict)
    # Ops by the id that their events carry, for a writer that records one.
    op_ids: Mapping[int, int] = field(default_factory=dict)
    # The names that the framework's optimizer kept or added, if that graph was logged.
    optimized: frozenset[str] | None = None
    dialect: Dialect = OP_GRAPH
    # For a compiled program, the framework that had an op graph of it, if one did.
    compiled_from: str | None = None
    has_shapes: bool = False
    from_trace: bool = False  # made of the ops that one trace ran; a gradient has the stack of its forward op
    has_edges: bool = True  # or else its ops' inputs are unknown
    captured: bool = False  # written by `capture`
    saved: bool = False  # part of a saved model
    serves: bool = False  # a signature of a saved model
    wraps_eager_op: bool = False  # made by the runtime around one op that ran eagerly
    notes: Sequence[Note] = ()
    # The same ops as they were traced for other shapes, by the runtime's name for each copy.
    other_shapes: Mapping[str, "Graph"] = field(default_factory=dict)

    def op(self, index: int) -> "OpView":
        return OpView(self, index)

    def authored_name(self, op: int) -> str:
        """The last part of an op's name as its author knows it: for an instruction, of the op that it came from."""
        name = self.ops.name[op]
        return leaf_of(scope_of(name) if self.dialect.lowered and "/" in name else name)

    def input_name(self, given: Input) -> str:
        return tensor_name(given.missing if given.op < 0 else self.ops.name[given.op], given.port)

    @functools.cached_property
    def regions_of(self) -> dict[int, list[int]]:
        """The regions that each op owns."""
        owned: dict[int, list[int]] = {}
        for at, region in enumerate(self.regions):
            owned.setdefault(region.owner, []).append(at)
        return owned

    @property
    def holds_ops(self) -> Mask:
        """Marks the ops that own a region."""
        return mask_of(self.regions_of, len(self.ops))

    def regions_around(self, region: int) -> Iterator[int]:
        """A region and those that hold it, innermost first."""
        while region >= 0:
            yield region
            region = self.regions[region].parent

    def regions_holding(self, ops: Mask) -> set[int]:
        """Finds the regions that hold any of these ops, at any depth."""
        return {around for region in np.unique(self.ops.region[ops]).tolist() for around in self.regions_around(region)}


def tensor_name(op_name: str, port: int) -> str:
    return f"{op_name}:{port}" if port > 0 else op_name


class OpView:
    """One op, read from its graph's columns on demand. Code that wants many ops should use the columns."""

    __slots__ = ("graph", "index")

    def __init__(self, graph: Graph, index: int) -> None:
        self.graph, self.index = graph, index

    @property
    def name(self) -> str:
        return self.graph.ops.name[self.index]

    @property
    def type(self) -> str:
        return self.graph.ops.type[self.index]

    @property
    def role(self) -> Role:
        return self.graph.ops.role[self.index]

    @property
    def region(self) -> int:
        return self.graph.ops.region.item(self.index)

    @property
    def inputs(self) -> list[Input]:
        return self.graph.edges.into(self.index, EdgeKind.ARGUMENT)

    @property
    def first_producer(self) -> int:
        """The producer of its first argument; -1 if it has none, or the graph lacks that op."""
        edges = self.graph.edges
        edge = edges.first.item(self.index)
        if edge == edges.first.item(self.index + 1) or edges.kind.item(edge) != EdgeKind.ARGUMENT:
            return -1
        return edges.producer.item(edge)

    @property
    def results(self) -> list[Input]:
        return self.graph.edges.into(self.index, EdgeKind.RESULT)

    @property
    def control_inputs(self) -> list[int]:
        return [given.op for given in self.graph.edges.into(self.index, EdgeKind.CONTROL)]

    @property
    def consumers(self) -> list[int]:
        return self.graph.edges.consumers[self.index]

    def has(self, trait: Trait) -> bool:
        """Whether it has any of these traits."""
        return bool(self.graph.ops.traits.item(self.index) & trait.value)
