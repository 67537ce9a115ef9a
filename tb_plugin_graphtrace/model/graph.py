"""A function or GraphDef, with its calls, loop bodies and branches inlined."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .messages import Note

CONTROL_PORT = -1

Role = Literal["", "constant", "variable", "read", "placeholder", "identity", "noop"]
# "function" is any other function that an op holds, such as a tf.data map's.
RegionKind = Literal["call", "body", "condition", "branch", "function"]


class Input(NamedTuple):
    op: int  # -1 if the graph lacks the producer, which `missing` then names
    port: int
    missing: str = ""


class Tensor(NamedTuple):
    dtype: str | None
    shape: str | None
    bytes: int | None = None


@dataclass(frozen=True)
class Source:
    file: str
    line: int
    library: bool = False


def shape_text(dimensions: Iterable[int | None]) -> str:
    return "×".join("?" if size is None or size < 0 else str(size) for size in dimensions) or "scalar"


class OpFacts:
    """What is too costly to decode for every op. Readers override what their format has."""

    __slots__ = ()

    def attrs(self) -> dict[str, str]:
        return {}

    def outputs(self) -> Sequence[Tensor]:
        return ()

    def label(self) -> str | None:
        """A constant's value or a variable's name."""
        return None

    def captured_as(self) -> str | None:
        return None

    def source(self) -> Source | None:
        return None

    def origins(self) -> list[str]:
        """For an HLO instruction, the framework ops that it was compiled from, the main one first."""
        return []


NO_FACTS = OpFacts()


@dataclass(slots=True)
class Op:
    name: str
    type: str
    role: Role = ""
    inputs: Sequence[Input] = ()
    control_inputs: Sequence[int] = ()
    # What nested functions hand back to a loop, branch or call, or to a loop's variable.
    results: Sequence[Input] = ()
    region: int = -1
    device: str = ""
    facts: OpFacts = NO_FACTS

    @property
    def is_input(self) -> bool:
        return self.role in ("constant", "variable", "placeholder") or self.type == "_Arg"


@dataclass(frozen=True)
class Region:
    """An inlined function. Regions come after the one that holds their owner."""

    kind: RegionKind
    owner: int
    prefix: str  # what inlining put before the names of its ops


@dataclass(eq=False)
class Graph:
    name: str
    ops: list[Op]
    regions: list[Region] = field(default_factory=list)
    kind: Literal["tensorflow", "hlo"] = "tensorflow"
    # The function or XLA module, where the file names it. A trace may name the others.
    function: str | None = None
    # The ops whose results the caller receives; empty if the file does not say.
    outputs: list[int] = field(default_factory=list)
    # The nodes that TensorFlow's optimizer kept or added, if that graph was logged.
    optimized: frozenset[str] | None = None
    has_shapes: bool = False
    captured: bool = False  # written by `capture`
    origin: str = "GraphDef"  # what in the file it came from
    serves: bool = False  # a SavedModel's signature
    notes: list[Note] = field(default_factory=list)

    @functools.cached_property
    def inlined_calls(self) -> frozenset[int]:
        return frozenset(region.owner for region in self.regions if region.kind == "call")

    def edges_into(self, index: int) -> list[Input]:
        """All that an op waits for. An inlined call's arguments go straight to the ops of its body."""
        op = self.ops[index]
        edges = [] if index in self.inlined_calls else [given for given in op.inputs if given.op >= 0]
        if op.results or op.control_inputs:
            edges += [*op.results, *(Input(producer, CONTROL_PORT) for producer in op.control_inputs)]
        return [edge for edge in edges if edge.op >= 0] if op.results else edges

    @functools.cached_property
    def producers(self) -> list[list[int]]:
        return [[edge.op for edge in self.edges_into(index)] for index in range(len(self.ops))]

    @functools.cached_property
    def consumers(self) -> list[list[int]]:
        consumers: list[list[int]] = [[] for _ in self.ops]
        for index, producers in enumerate(self.producers):
            for producer in dict.fromkeys(producers):
                consumers[producer].append(index)
        return consumers

    def input_name(self, given: Input) -> str:
        name = given.missing if given.op < 0 else self.ops[given.op].name
        return f"{name}:{given.port}" if given.port > 0 else name

    def enclosing_regions(self, op: Op) -> Iterator[int]:
        """Innermost first."""
        region = op.region
        while region >= 0:
            yield region
            region = self.ops[self.regions[region].owner].region


def reachable(starts: Iterable[int], neighbours: Sequence[Sequence[int]]) -> set[int]:
    seen = set(starts)
    pending = list(seen)
    while pending:
        for other in neighbours[pending.pop()]:
            if other not in seen:
                seen.add(other)
                pending.append(other)
    return seen
