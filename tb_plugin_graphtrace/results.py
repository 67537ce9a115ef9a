"""What the Python API returns. The command line's JSON has the same fields. Times are microseconds.

Each type is declared once: with its question, or where it is worked out if the question passes it on as it is.
"""

from .answers.cost.efficiency import Roof
from .answers.findings import Fix
from .answers.iterations import Pause
from .model.ops import Source
from .model.timing import OtherSteps, Totals
from .questions.budget import Budget, InputStage
from .questions.critical_path import CriticalPath, Link
from .questions.diff import Change, Diff
from .questions.diff.besides import MemoryChange
from .questions.efficiency import Efficiency, RatedOp
from .questions.events import Event
from .questions.explain import Explanation
from .questions.explain.details import Kernel, Rounds, Tensor, Variable
from .questions.explain.group import Group, GroupKind
from .questions.findings import Finding
from .questions.hosts import Host, Hosts, OpOnHosts
from .questions.layers import Layer, Layers
from .questions.lines import Function, Line, Lines
from .questions.memory import LeftBehind, LiveTensor, Memory
from .questions.ops.rows import Op
from .questions.ops.totals import OpTotal
from .questions.shared.device import Gap, GapSite, Traffic
from .questions.shared.python import PythonTime
from .questions.shared.source import StackFrame
from .questions.shared.steps import Device, SlowStep, Steps
from .questions.what_if import Scaled, WhatIf
from .render.data import SCHEMA_VERSION
from .render.results import Stream, Table

__all__ = [
    "SCHEMA_VERSION", "Budget", "Change", "CriticalPath", "Device", "Diff", "Efficiency", "Event", "Explanation",
    "Finding", "Fix", "Function", "Gap", "GapSite", "Group", "GroupKind", "Host", "Hosts", "InputStage", "Kernel",
    "Layer", "Layers", "LeftBehind", "Line", "Lines", "Link", "LiveTensor", "Memory", "MemoryChange", "Op", "OpOnHosts",
    "OpTotal", "OtherSteps", "Pause", "PythonTime", "RatedOp", "Roof", "Rounds", "Scaled", "SlowStep", "Source",
    "StackFrame", "Steps", "Stream", "Table", "Tensor", "Totals", "Traffic", "Variable", "WhatIf",
]  # fmt: skip
