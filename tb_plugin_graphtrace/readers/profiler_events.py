"""What the profiler's event names and stats mean, whether they come from an XPlane or from its JSON twin."""

import re
from collections.abc import Mapping
from typing import Literal

from ..model.trace import Kind, Label, Track

# Stats that tell events of one name apart.
DESCRIBING_STATS = (
    *("eager_op", "is_func", "tf_function_call", "name", "kernel_type"),
    *("hlo_op", "hlo_module", "program_id", "tf_op", "level 0", "cuda_graph_node_id"),
)
# Stats that tie one event to another; the first that an event has is its link.
LINKING_STATS = ("step_num", "correlation_id", "run_id", "id")

Stats = Mapping[str, str | int]
Line = Literal["host", "stream", "xla_ops", "xla_modules"]

# Instants that carry no time. They are more than half of most profiles.
_MARKERS = re.compile(r"ThreadpoolListener::|end: |Memory(A|Dea)llocation$")
# Lines that the profiler derives from others, and that would count the same time again.
_DERIVED_LINE = re.compile(r"Steps|Modules|Name Scope|(TensorFlow|Framework) Ops|Source code|Async|TraceMe|Launch")
_OP = re.compile(r"([\w.][^:\s]*):([A-Z_][\w>]*)")
# The runtime's own events that are spelled like an op.
_NOT_AN_OP = re.compile(r"ThenExecuteCallback:")
_COMMAND_BUFFER = re.compile(r"command_buffer[._\d]*")
_JAX_CALL = re.compile(r"(?:jax::)?(?:PjitFunction|JaxCompiledFunction|PmapFunction)\((.*)\)")
_XLA_MODULE = re.compile(r"(.*)\((-?\d+)\)")
_INPUT_WAIT = re.compile(r"Iterator(GetNext\w*)Op::DoCompute|MultiDeviceIteratorGetNextFromShard")
_COMPILE = re.compile(
    r"tf\.function-graph_building|backend_compile|PJRT_Client_Compile|\w+Client::Compile|\w+Compiler::RunBackend"
)
_FUNCTION = re.compile(r"__(inference|forward|backward)_")


def is_marker(name: str) -> bool:
    return _MARKERS.match(name) is not None


def is_copy(kernel: str) -> bool:
    return re.match(r"(?i)memcpy", kernel) is not None


def counted_lines(plane: str, lines: list[str]) -> list[Line | None]:
    """How to read each line of a plane; None for a line that repeats another."""
    if "/device:" not in plane or "/host:" in plane:
        return ["host"] * len(lines)
    if any(line.startswith("Stream") for line in lines):
        return ["stream" if line.startswith("Stream") else None for line in lines]
    if "XLA Ops" in lines:
        return ["xla_ops" if line == "XLA Ops" else "xla_modules" if line == "XLA Modules" else None for line in lines]
    return [None if _DERIVED_LINE.search(line) else "stream" for line in lines]


def track_of(plane: str, name: str, line: Line) -> Track:
    return Track(name, plane.strip(), "host" if line == "host" else "device", nests=line != "stream")


def unsigned_id(value: str | int | None) -> int | None:
    """Writers disagree on whether an id is signed."""
    try:
        return None if value is None else int(value) % 2**64
    except ValueError:
        return None


def split_module(text: str) -> tuple[str, int | None]:
    """ "jit_step(6)" is the module jit_step, of program 6."""
    found = _XLA_MODULE.fullmatch(text)
    return (found[1], unsigned_id(found[2])) if found else (text, None)


def describe(name: str, display_name: str, stats: Stats, link: str | None, line: Line) -> Label:
    """`link` names the event's linking stat."""
    if line == "host":
        return _host_label(name, stats, link)
    if line == "xla_modules":
        module, program = split_module(name)
        return Label(name, Kind.XLA_RUN, program=program, module=module)
    if line == "xla_ops":
        instruction = display_name or name.partition(" = ")[0].lstrip("%")
        return _xla_label(instruction, instruction, stats)
    if _COMMAND_BUFFER.fullmatch(buffer := str(stats.get("hlo_op", ""))):
        label = _xla_label(name, f"{buffer}/{name}", stats)
        return label._replace(buffer=buffer, node=unsigned_id(stats.get("cuda_graph_node_id")))
    if stats.get("hlo_op"):
        return _xla_label(name, str(stats["hlo_op"]), stats)
    for stat in ("tf_op", "level 0"):
        if op := _OP.fullmatch(str(stats.get(stat, "")).partition("#")[0]):
            return Label(name, Kind.OP, op[1], op[2])
    return Label(name, Kind.DEVICE_WORK, name, "Memcpy" if is_copy(name) else "Kernel")


def _xla_label(text: str, instruction: str, stats: Stats) -> Label:
    origin = str(stats.get("tf_op", "")).rsplit(":", 1)[0]
    return Label(
        text,
        Kind.XLA_OP,
        instruction,
        program=unsigned_id(stats.get("program_id")),
        module=str(stats.get("hlo_module", "")),
        origin="" if origin == "XlaModule" else origin,
    )


def _host_label(name: str, stats: Stats, link: str | None) -> Label:
    if link == "step_num":
        return Label(name, Kind.STEP)
    if link == "correlation_id":
        return Label(name, Kind.LAUNCH)
    if stats.get("hlo_op"):
        return _xla_label(name, str(stats["hlo_op"]), stats)
    if (op := _OP.fullmatch(name)) and not _NOT_AN_OP.match(name):
        return Label(name, Kind.OP, op[1], op[2])
    if name.startswith("Iterator::"):
        return Label(name, Kind.ITERATOR, name, "Dataset")
    if name == "ExecutorState::Process":
        return Label(name, Kind.EXECUTOR)
    if name == "ExecutorState::ProcessAsync::Start" and not str(stats.get("kernel_type")).endswith("Recv"):
        return Label(name, Kind.ASYNC_OP, str(stats.get("name", "")))
    if name in ("FunctionRun", "SessionRun"):
        return Label(name, Kind.FUNCTION_RUN, str(stats.get("name", "")))
    if name.startswith("InstantiatedCapturedFunction::"):
        return Label(name, Kind.DATA_CALL)
    if name.partition(":")[0] == "EagerExecute" and (target := str(stats.get("eager_op", name[14:]))):
        if str(stats.get("is_func")) in ("1", "true") or _FUNCTION.match(target):
            return Label(f"EagerExecute: {target}", Kind.CALL, target)
        return Label(f"EagerExecute: {target}", Kind.EAGER_OP, target, target)
    if "tf_function_call" in stats:
        return Label(name, Kind.CALL, name, traced=str(stats["tf_function_call"]).startswith("traced"))
    if call := _JAX_CALL.fullmatch(name):
        return Label(name, Kind.CALL, call[1])
    if _INPUT_WAIT.match(name):
        return Label(name, Kind.INPUT_WAIT)
    return Label(name, Kind.COMPILE if _COMPILE.match(name) else Kind.OTHER)
