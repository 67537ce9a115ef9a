"""What the Python API returns. The command line's JSON has the same fields. Times are microseconds."""

from dataclasses import dataclass, field
from typing import Literal

from .model.ops import Phase
from .model.rows import Match, Status
from .model.trace import Side
from .tables import Shown, Tabular
from .tables import Stream as Stream
from .tables import Table as Table

# In every command's JSON. It rises when a field is removed or changes its meaning, and not when one is added.
SCHEMA_VERSION = 1


class _WithMeasures:
    """Each entry of `measures` is also an attribute, and in JSON, CSV and a DataFrame a field like any other."""

    def __getattr__(self, name: str) -> float | None:
        measures: dict[str, float | None] = self.__dict__.get("measures", {})
        if name not in measures:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return measures[name]


@dataclass(frozen=True)
class OtherSteps:
    """Another kind of step."""

    name: str
    found: int
    median_us: float


@dataclass(frozen=True)
class Pause:
    """Time between two steps that is in no iteration."""

    cause: str
    count: int
    total_us: float


@dataclass(frozen=True)
class Steps:
    found: int
    used: int
    median_us: float | None  # wall time; None if there is no trace
    warm_up: int
    outside_us: float  # op time outside every step, summed over threads
    iteration_us: float | None = None  # from the start of one step to that of the next
    batches: int = 1  # in one step
    kind: str | None = None
    numbers: tuple[str, ...] = ()  # the writer's, for the steps that are used
    others: tuple[OtherSteps, ...] = ()
    pauses: tuple[Pause, ...] = ()


@dataclass(frozen=True)
class InputStage:
    name: str
    self_us: float  # its own work per batch, summed over its threads
    source: "Source | None"


@dataclass(frozen=True, repr=False)
class Budget(Tabular):
    """Where a typical iteration's wall time goes."""

    iteration_us: float
    bound: str  # the largest part
    parts: dict[str, float]  # with several devices, their mean
    input_stages: list[InputStage]  # the costliest first
    devices: dict[str, dict[str, float]]  # each one's parts
    worst_device: str  # the one that computes least


@dataclass(frozen=True)
class Scaled:
    pattern: str
    factor: float
    ops: list[str]  # ids
    mean_us: float  # theirs together, before the change


@dataclass(frozen=True, repr=False)
class WhatIf(Tabular):
    """Times of an iteration."""

    measured_us: float | None
    replayed_us: float | None  # with nothing changed
    predicted_us: float | None  # None, with a note, if nothing can be predicted
    note: str | None
    scaled: list[Scaled]


@dataclass(frozen=True)
class Totals:
    total_us: float
    matched_us: float
    """On an op of a graph."""
    guessed_us: float
    """The part of matched_us that rests on a guess."""


@dataclass(frozen=True)
class Device:
    name: str
    side: Side
    total_us: float


@dataclass(frozen=True)
class Op(_WithMeasures):
    id: str
    name: str
    type: str
    match: Match | None
    graph: str | None
    inputs: list[str] | None  # None: unknown
    control_inputs: list[str]
    status: Status | None
    fused_into: str | None
    count: int
    host_us: float
    device_us: float
    mean_us: float
    median_us: float
    spread_us: float
    start_us: float | None
    output_bytes: int | None
    label: str | None = field(default=None, kw_only=True)
    """A variable's or captured value's name, a constant's value, or what it is to a signature."""
    layer: str | None = field(default=None, kw_only=True)
    phase: Phase | None = field(default=None, kw_only=True)
    # Two graphs may use one name, so these give the ids of the ops that the fields above name.
    input_ids: list[str | None] | None = field(default=None, kw_only=True)  # None for a producer that the graph lacks
    control_input_ids: list[str | None] = field(default_factory=list, kw_only=True)
    fused_into_id: str | None = field(default=None, kw_only=True)
    measures: dict[str, float | None] = field(default_factory=dict, kw_only=True, hash=False)
    """Those that have no field above."""


@dataclass(frozen=True)
class Tensor:
    dtype: str | None
    shape: str | None
    """For people: "?×13×13×16", "scalar", or a tuple's first elements."""
    bytes: int | None = None
    dims: tuple[int | None, ...] | None = None
    """Null if the rank is unknown, and for a tuple."""
    elements: tuple["Tensor", ...] = ()
    """Of a tuple."""
    inferred: bool = False
    """Whether the shape was worked out from other ops and the batch size, since no file has all of it."""


@dataclass(frozen=True)
class Kernel:
    name: str
    side: Side
    device: str
    match: Match | None
    count: int
    total_us: float


@dataclass(frozen=True)
class Variable:
    name: str | None
    access: Literal["read", "written", "read and written", "unused"]


@dataclass(frozen=True)
class Source:
    file: str
    line: int
    library: bool
    """No frame of the user's was found, so this is the library's."""


@dataclass(frozen=True)
class StackFrame:
    file: str
    line: int
    function: str
    library: bool


@dataclass(frozen=True)
class Rounds:
    """Of a loop's body, or of one side of a branch."""

    name: str
    count: int
    """In the chosen steps. It is that of the ops in it, so it is too low if the profiler skipped them all."""


@dataclass(frozen=True, repr=False)
class Explanation(Shown, Op):
    reason: str | None
    consumers: list[str]
    attrs: dict[str, str]
    input_tensors: list[Tensor]
    outputs: list[Tensor]
    kernels: list[Kernel]
    fused: list[str]
    step_us: list[float]
    variable: Variable | None
    captured_as: str | None
    source: Source | None
    rounds: list[Rounds] = field(default_factory=list)
    stack: list[StackFrame] = field(default_factory=list)  # outermost first; for a gradient, its forward op's
    consumer_ids: list[str] = field(default_factory=list, kw_only=True)
    fused_ids: list[str] = field(default_factory=list, kw_only=True)


@dataclass(frozen=True)
class Event:
    name: str  # as the trace spells it
    op: str | None  # the id of the op that it is charged to
    device: str
    track: str
    step: int | None
    start_us: float
    duration_us: float


@dataclass(frozen=True)
class Layer(_WithMeasures):
    name: str
    forward_us: float
    backward_us: float
    optimizer_us: float
    depth: int = 1
    type: str | None = None  # its class, if a config says
    guess: bool = False  # only a scope's name shows that it is a layer
    opened: bool = False  # its sublayers have rows of their own, so this is only the ops between them
    measures: dict[str, float | None] = field(default_factory=dict, kw_only=True, hash=False)
    """The totals over its ops."""


@dataclass(frozen=True, repr=False)
class Layers(Tabular):
    layers: list[Layer]
    phases: dict[str, float]
    in_no_layer_us: float = 0.0  # with the layers, it adds up to the phases
    notes: list[str] = field(default_factory=list)


GroupKind = Literal["model", "layer", "scope"]


@dataclass(frozen=True, repr=False)
class Group(Shown, _WithMeasures):
    """A layer or a scope, with all that lies in it."""

    name: str
    kind: GroupKind
    type: str | None
    phases: dict[str, float]
    sublayers: list[str]
    ops: list[str]  # ids, the slowest first
    inputs: list[str] | None  # the ops outside that feed it; None: unknown
    consumers: list[str]
    variables: list[str]
    input_ids: list[str] | None = None
    consumer_ids: list[str] = field(default_factory=list)
    measures: dict[str, float | None] = field(default_factory=dict, kw_only=True, hash=False)


@dataclass(frozen=True)
class Line(_WithMeasures):
    file: str
    line: int
    function: str
    text: str | None  # of the statement that starts there
    forward_us: float
    backward_us: float
    optimizer_us: float
    measures: dict[str, float | None] = field(default_factory=dict, kw_only=True, hash=False)


@dataclass(frozen=True)
class Function:
    """The sum of its own lines, without those of the user's functions that it calls."""

    file: str
    function: str
    mean_us: float
    forward_us: float
    backward_us: float
    optimizer_us: float


@dataclass(frozen=True, repr=False)
class Lines(Tabular):
    lines: list[Line]
    elsewhere_us: float
    functions: list[Function]
    notes: list[str]


@dataclass(frozen=True)
class Link:
    id: str
    name: str
    time_us: float
    members: tuple["Link", ...] = ()  # for a loop, the ops that ran in it


@dataclass(frozen=True, repr=False)
class CriticalPath(Tabular):
    step: int | None
    note: str | None
    step_us: float
    length_us: float
    input_wait_us: float
    rest_us: float
    ops: list[Link]
    slack_us: dict[str, float]  # by op id
    gain_us: dict[str, float] = field(default_factory=dict)  # by op id; empty if nothing can be predicted
    summary: str = ""  # whether a faster op would help
    step_number: str | None = None  # the writer's


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    evidence: str
    ops: list[str]  # ids
    gain_us: float | None = None
    predicted_us: float | None = None  # an iteration without its cause


@dataclass(frozen=True)
class Change:
    name: str
    type: str
    before_us: float
    after_us: float
    verdict: Literal["faster", "slower", "same", "added", "removed"]
    # The times above are means. These decide the verdict.
    before_median_us: float = 0.0
    after_median_us: float = 0.0
    before_flops: int | None = None
    after_flops: int | None = None
    before_bytes: int | None = None
    after_bytes: int | None = None
    # Of an op, in each report that has it.
    before_id: str | None = None
    after_id: str | None = None


@dataclass(frozen=True, repr=False)
class Diff(Tabular):
    before_step_us: float
    after_step_us: float
    warnings: list[str]
    ops: list[Change]
    per: Literal["step", "batch"] = "step"  # what all its times are for: a batch, if the two steps hold unlike numbers
    before_iteration_us: float = 0.0
    after_iteration_us: float = 0.0
    iterations_count: bool = False  # whether both programs set their own pace, as training does
    tested: bool = True  # False if there were too few steps, so that "same" says nothing
    # The same change by another grouping, if that was asked for.
    layers: list[Change] | None = None
    types: list[Change] | None = None
    scopes: list[Change] | None = None
    lines: list[Change] | None = None

    def rows(self) -> list[Change]:
        """By the grouping that was asked for."""
        return next(each for each in (self.layers, self.types, self.scopes, self.lines, self.ops) if each is not None)


@dataclass(frozen=True)
class LiveTensor:
    """Or several of one op that are alike."""

    op: str  # the name of the op that made it
    bytes: int
    kind: str
    layer: str | None
    shape: str | None
    count: int
    id: str | None  # None if no op of the report is known to have made it
    label: str | None  # a variable's or an argument's name


@dataclass(frozen=True, repr=False)
class Memory(Tabular):
    basis: Literal["measured", "planned", "estimated"]
    peak_bytes: int
    peak_us: float  # from the start of the trace
    at_us: float  # the moment that the fields below describe: by default the peak, or a failed allocation
    bytes: int
    live: list[LiveTensor]  # the largest first
    kinds: dict[str, int]
    layers: dict[str, int]
    partial: bool  # whether some allocations are known to be missing
    allocator: str | None
    allocator_peak_bytes: int | None  # by its own count
    summary: str
    notes: list[str]


@dataclass(frozen=True)
class Roof:
    per_s: float
    source: Literal["given", "device", "best"]  # "best" is the best rate in this trace
    text: str


@dataclass(frozen=True)
class RatedOp:
    id: str
    name: str
    type: str
    mean_us: float
    intensity: float  # FLOPs per byte
    flops_per_s: float
    of_roof: float  # its rate as a share of what the roof allows at its intensity
    limit: str  # the part of the roof above it: "compute" or "bandwidth"


@dataclass(frozen=True, repr=False)
class Efficiency(Tabular):
    compute: Roof  # FLOP/s
    bandwidth: Roof  # bytes/s
    ops: list[RatedOp]  # those that do FLOPs, slowest first
    summary: str
    notes: list[str]


@dataclass(frozen=True)
class Host:
    """Its figures are None if it could not be read."""

    name: str  # unique in the job
    # What opens it.
    run: str
    trace: str
    host: str
    steps: int | None
    iteration_us: float | None
    parts: dict[str, float] | None  # its budget
    bound: str | None
    problem: str | None  # why it could not be read


@dataclass(frozen=True)
class OpOnHosts:
    name: str
    slowest: str
    fastest: str
    difference_us: float
    host_us: dict[str, float | None]  # its median per step, by host; None where it has no time


@dataclass(frozen=True, repr=False)
class Hosts(Tabular):
    hosts: list[Host]
    straggler: str | None  # the host that the others wait for
    summary: str  # with no straggler, why
    lag_us: float | None  # the least that any other host waits longer than the straggler
    cause: str | None  # the part of the budget in which the straggler loses most
    ops: list[OpOnHosts]  # those that differ, the largest difference first
    notes: list[str]
    problems: list[str]  # with files of the hosts that could be read
