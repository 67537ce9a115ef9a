"""Gathers a graph's ops and edges as a reader finds them, and packs them into columns."""

import array
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from .adjacency import adjacency, first_positions
from .coded import Codebook, Coded, coded
from .columns import Ints, distinct, ints, mask_of
from .edges import CONTROL_PORT, EdgeKind, Edges, Input
from .graph import Graph, Region, RegionKind
from .names import scope_column
from .ops import OpFacts, Ops, Role, Trait
from .texts import TextsDraft


class GraphDraft:
    def __init__(self) -> None:
        self.names = TextsDraft()
        self.roles: list[Role] = []
        self.regions: list[Region] = []
        self._types: Codebook[str] = Codebook()
        self._devices: Codebook[str] = Codebook()
        self._op_types, self._op_regions, self._op_devices = array.array("i"), array.array("i"), array.array("i")
        self._edges = array.array("i")  # consumer, kind, producer and port of each in turn
        self._missing: dict[int, str] = {}

    def add_op(self, name: str, op_type: str, role: Role = "", region: int = -1, device: str = "") -> int:
        self.names.append(name)
        self.roles.append(role)
        self._op_types.append(self._types.code(op_type))
        self._op_regions.append(region)
        self._op_devices.append(self._devices.code(device))
        return len(self.names) - 1

    def add_ops(
        self, names: Sequence[str], types: Coded[str], roles: Coded[Role], region: int, devices: Coded[str]
    ) -> None:
        self.names.extend(names)
        self.roles += roles.tolist()
        self._op_types.frombytes(self._types.codes(types.values)[types.codes].tobytes())
        self._op_regions += array.array("i", [region]) * len(names)
        self._op_devices.frombytes(self._devices.codes(devices.values)[devices.codes].tobytes())

    def add_region(self, kind: RegionKind, owner: int, prefix: str = "") -> int:
        self.regions.append(Region(kind, owner, self._op_regions[owner], prefix))
        return len(self.regions) - 1

    def add_edge(self, consumer: int, given: Input, kind: EdgeKind = EdgeKind.ARGUMENT) -> None:
        """Edges may come in any order, but one op's arguments must come in theirs."""
        if given.op < 0:
            self._missing[len(self._edges) // 4] = given.missing
        self._edges.extend((consumer, kind, given.op, given.port))

    def add_inputs(self, consumers: Ints, producers: Ints, ports: Ints, missing: Mapping[int, str]) -> None:
        """Adds many arguments and control edges at once. `missing` names, by position, the producers that are -1."""
        self._missing |= {len(self._edges) // 4 + position: name for position, name in missing.items()}
        kinds = np.where(ports == CONTROL_PORT, EdgeKind.CONTROL, EdgeKind.ARGUMENT)
        table = np.empty((len(consumers), 4), np.intc)
        table[:, 0], table[:, 1], table[:, 2], table[:, 3] = consumers, kinds, producers, ports
        self._edges.frombytes(table.tobytes())

    def finish(
        self, name: str, framework: str, origin: str, traits_of: Callable[[str], Trait], facts: OpFacts
    ) -> Graph:
        names, types = self.names.finish(), Coded(np.array(self._op_types), self._types.values)
        devices = Coded(np.array(self._op_devices), self._devices.values)
        traits = np.array([traits_of(each) for each in types.values], np.int32)[types.codes]
        regions = np.array(self._op_regions, np.int32)
        ops = Ops(names, scope_column(names), types, coded(self.roles), traits, regions, devices)
        return Graph(name, framework, origin, ops, self._edge_columns(), tuple(self.regions), facts)

    def _edge_columns(self) -> Edges:
        size, table = len(self.names), np.array(self._edges, np.int32).reshape(-1, 4)
        order = np.lexsort((table[:, 1], table[:, 0]))
        consumer, kind, producer, port = (table[order, column] for column in range(4))
        lacking = np.flatnonzero(producer < 0).tolist()
        missing = {edge: self._missing[order.item(edge)] for edge in lacking}

        is_inlined_call = mask_of(ints(region.owner for region in self.regions if region.kind == "call"), size)
        awaited = (producer >= 0) & ~(is_inlined_call[consumer] & (kind == EdgeKind.ARGUMENT))
        pairs = distinct(producer[awaited].astype(np.int64) * size + consumer[awaited])
        return Edges(
            producer=producer,
            port=port,
            consumer=consumer,
            kind=kind.astype(np.int8),
            awaited=awaited,
            missing=missing,
            first=first_positions(consumer, size),
            producers=adjacency(consumer[awaited], producer[awaited], size),
            consumers=adjacency(pairs // max(size, 1), pairs % max(size, 1), size),
        )
