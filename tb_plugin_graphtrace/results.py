"""What the Python API returns. The command line's JSON has the same fields. Times are microseconds."""

from dataclasses import dataclass, field
from typing import Literal

from .model.rows import Match, Status
from .model.trace import Side


class _WithMeasures:
    """Each entry of `measures` is also an attribute, and in JSON, CSV and a DataFrame a field like any other."""

    def __getattr__(self, name: str) -> float | None:
        measures: dict[str, float | None] = self.__dict__.get("measures", {})
        if name not in measures:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return measures[name]


@dataclass(frozen=True)
class Steps:
    found: int
    used: int
    median_us: float | None  # wall time; None if there is no trace
    warm_up: int
    outside_us: float  # op time outside every step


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
class Explanation(Op):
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
    measures: dict[str, float | None] = field(default_factory=dict, kw_only=True, hash=False)
    """The totals over its ops."""


@dataclass(frozen=True)
class Layers:
    layers: list[Layer]
    phases: dict[str, float]


@dataclass(frozen=True)
class Link:
    id: str
    name: str
    time_us: float


@dataclass(frozen=True)
class CriticalPath:
    step: int | None
    note: str | None
    step_us: float
    length_us: float
    input_wait_us: float
    rest_us: float
    ops: list[Link]
    slack_us: dict[str, float]  # by op id


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    evidence: str
    ops: list[str]  # ids


@dataclass(frozen=True)
class Change:
    name: str
    type: str
    before_us: float
    after_us: float
    verdict: Literal["faster", "slower", "same", "added", "removed"]


@dataclass(frozen=True)
class Diff:
    before_step_us: float
    after_step_us: float
    warnings: list[str]
    ops: list[Change]
