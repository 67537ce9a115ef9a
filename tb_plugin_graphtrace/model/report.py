"""A trace joined to its graphs, and its totals over a choice of steps."""

import functools
import threading
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from .columns import Floats, Ints, Mask, flags, ints
from .graph import Graph, Op
from .keras import KerasModel
from .messages import Note, Problem
from .trace import Kind, Side, Trace

OUTSIDE = -1  # the step of what ran outside every step

Match = Literal["exact", "rewritten", "guess"]
Status = Literal["ran", "fused", "input", "unused", "not_taken", "optimized_away", "not_recorded"]
# What a row is when it is not part of the model: tf.data's work, or an op run eagerly.
Category = Literal["model", "data", "eager"]


@dataclass(slots=True)
class Row:
    """An op of a graph, or something that ran and is in no graph."""

    name: str
    type: str
    graph: int = -1
    op: Op | None = None
    function: str = ""  # its graph's name, or that of the function that ran it
    category: Category = "model"
    id: str = ""
    match: Match | None = None
    status: Status | None = None
    reason: str | None = None
    fused_into: int = -1


@dataclass(eq=False)
class ShownGraph:
    """Op i of `graph` is row `first_row + i`."""

    graph: Graph
    name: str
    first_row: int
    why: str | None = None  # it was paired with the trace; None if it was not

    @property
    def rows(self) -> range:
        return range(self.first_row, self.first_row + len(self.graph.ops))


@dataclass(frozen=True)
class Steps:
    start: Ints
    end: Ints
    labels: list[str]
    traced: Mask  # whether the step traced or compiled a function
    warm_up: int  # how many leading steps are; all of them if that is what the rules found
    found_by: str

    def __len__(self) -> int:
        return len(self.start)

    @property
    def wall(self) -> Ints:
        return self.end - self.start


class KernelGroup(NamedTuple):
    """The kernels with one label, from one call site, on one device."""

    row: int
    label: int
    device: str
    side: Side
    match: Match | None
    folded: bool  # run once by the optimizer, to fold a constant


@dataclass(frozen=True)
class Kernels:
    event: Ints
    group: Ints
    step: Ints
    time: Ints  # self time on the host, kernel time on a device


@dataclass(frozen=True)
class StepTable:
    """The sparse kernel group × step table, ordered by row. Another choice of steps is only a sum over it."""

    group: Ints
    step: Ints
    count: Ints
    time: Floats
    start: Ints

    @functools.cached_property
    def first_cells(self) -> Ints:
        """Of each group; none is empty."""
        return np.flatnonzero(np.diff(self.group, prepend=-1))

    def sum_by_group(self, values: Ints | Floats) -> Floats:
        return np.add.reduceat(values, self.first_cells).astype(np.float64)


@dataclass(eq=False)
class Timing:
    trace: Trace
    parent: Ints  # of each event: the one that encloses it, or -1
    steps: Steps
    groups: list[KernelGroup]  # ordered by row
    group_row: Ints
    group_on_device: Mask
    kernels: Kernels
    table: StepTable

    @functools.cached_property
    def side(self) -> Side:
        """Which time ranks the ops."""
        return "device" if self.group_on_device.any() else "host"

    @functools.cached_property
    def group_ranks(self) -> Mask:
        return self.group_on_device if self.side == "device" else ~self.group_on_device

    # The groups' fields as columns, since each choice of steps needs them.
    @functools.cached_property
    def group_label(self) -> Ints:
        return ints(group.label for group in self.groups)

    @functools.cached_property
    def group_matched(self) -> Mask:
        return flags(group.match is not None for group in self.groups)

    @functools.cached_property
    def group_guessed(self) -> Mask:
        return flags(group.match == "guess" for group in self.groups)

    @functools.cached_property
    def device_groups(self) -> dict[tuple[str, Side], Mask]:
        devices = sorted({(group.device, group.side) for group in self.groups})
        position = {device: index for index, device in enumerate(devices)}
        own = ints(position[group.device, group.side] for group in self.groups)
        return {device: own == index for device, index in position.items()}


@dataclass(eq=False)
class Report:
    rows: list[Row]
    graphs: list[ShownGraph]
    timing: Timing | None = None
    keras: KerasModel | None = None
    other_graphs: list[Graph] = field(default_factory=list)
    chosen_graph: str | None = None  # the name of the one that was asked for
    run: str = ""
    trace: str | None = None
    host: str | None = None
    notes: list[Note] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # Kept by analysis.derived, so that it lives exactly as long as the report.
    derived: dict[str, Any] = field(default_factory=dict, repr=False)
    derived_locks: dict[str, threading.Lock] = field(default_factory=dict, repr=False)

    @property
    def has_untimed_calls(self) -> bool:
        """Whether functions were called, and the profiler timed none of their ops."""
        if self.timing is None or any(self.rows[group.row].category == "model" for group in self.timing.groups):
            return False
        return any(label.kind == Kind.CALL for label in self.timing.trace.labels)


class SideTotals(NamedTuple):
    total_us: float
    matched_us: float
    guessed_us: float


@dataclass(eq=False)
class Stats:
    """A report over some steps. Columns have one entry per row, or per kernel group; times are microseconds."""

    steps: list[int]
    whole: bool  # whether time outside every step is included
    median_step_us: float | None
    outside_us: float
    count: Ints
    host_us: Floats
    device_us: Floats
    # Per step, on the side that ranks the ops.
    mean_us: Floats
    median_us: Floats
    spread_us: Floats
    group_count: Floats
    group_us: Floats
    host: SideTotals
    device: SideTotals
    order: Ints  # rows, slowest first
