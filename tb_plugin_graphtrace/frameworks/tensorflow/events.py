"""What the events of TensorFlow's runtime mean."""

import re
from collections.abc import Mapping

from ...model.coded import Coded, coded, repeated
from ...model.texts import Texts
from ...model.trace import Kind, Label
from .ops import KEY
from .pipeline import given_name

_OP = re.compile(r"([\w.][^:\s]*):([A-Z_][\w>]*)")
# Gives an op's name and type. One of the runtime's own events is spelled like an op.
_HOST_OP = re.compile(rf"(?!ThenExecuteCallback:){_OP.pattern}")
# Gives the type in a line that is such an op in printable ASCII, as nearly all are; and nothing for any other line.
_TYPE_IN_LINE = re.compile(rb"(?!ThenExecuteCallback:)[\w.][!-9;-~]*:([A-Z_][\w>]*)\n|.*\n")
_RUNS_PROGRAM = re.compile(r"_XlaRun|XlaLaunch(V2)?|__inference_.*")
_COLLECTIVE = re.compile(r"(Collective|_?Nccl|Horovod)\w+|CrossReplicaSum|AllToAll|RecvTensor")
_INPUT_WAIT = re.compile(r"Iterator(GetNext\w*)Op::DoCompute|MultiDeviceIteratorGetNextFromShard")
_OWN_ACCELERATOR = re.compile(r"(?:/job:localhost/replica:0/task:0)?(/device:GPU:\d+)")
_FUNCTION = re.compile(r"__(inference|forward|backward)_")


def op_label(text: str, name: str, op_type: str) -> Label:
    runs_program, collective = _RUNS_PROGRAM.fullmatch(op_type), _COLLECTIVE.fullmatch(op_type)
    return Label(text, Kind.OP, KEY, name, op_type, runs_program=bool(runs_program), collective=bool(collective))


def kernel_label(name: str, stats: Mapping[str, str | int]) -> Label | None:
    """Labels an event on a GPU's stream."""
    for stat in ("tf_op", "level 0"):
        if op := _OP.fullmatch(str(stats.get(stat, "")).partition("#")[0]):
            return op_label(name, op[1], op[2])
    return None


def host_op_types(names: Texts) -> Coded[str]:
    """Gives the type with which each event's name ends, or "" if it is not plainly an op's. It searches all at once."""
    lines = b"\n".join([*names.encoded(), b""])
    if lines.count(b"\n") > len(names):
        return repeated("", len(names))
    types = coded(_TYPE_IN_LINE.findall(lines))
    return Coded(types.codes, [each.decode() for each in types.values])


def host_label(name: str, stats: Mapping[str, str | int]) -> Label | None:
    if op := _HOST_OP.fullmatch(name):
        label = op_label(name, op[1], op[2])
        return label._replace(sends_to=_accelerator(str(stats["to"]))) if "to" in stats else label
    if name.startswith("_Send input "):  # An eager op's argument, "… from DEVICE to DEVICE".
        return Label(name, Kind.OTHER, KEY, sends_to=_accelerator(name.rpartition(" to ")[2]))
    if name.startswith("Iterator::"):
        return Label(name, Kind.ITERATOR, KEY, name, "Dataset", origin=given_name(str(stats.get("name", ""))))
    if name == "ExecutorState::Process":
        return Label(name, Kind.EXECUTOR, KEY)
    if name == "ExecutorState::ProcessAsync::Start" and not str(stats.get("kernel_type")).endswith("Recv"):
        return Label(name, Kind.ASYNC_OP, KEY, str(stats.get("name", "")), str(stats.get("kernel_type", "")))
    if name in ("FunctionRun", "SessionRun"):
        return Label(name, Kind.FUNCTION_RUN, KEY, str(stats.get("name", "")))
    if name.startswith("InstantiatedCapturedFunction::"):
        return Label(name, Kind.DATA_CALL, KEY)
    if eager := _eager_label(name, stats):
        return eager
    if "tf_function_call" in stats:
        return Label(name, Kind.CALL, KEY, name, traced=str(stats["tf_function_call"]).startswith("traced"))
    if _INPUT_WAIT.match(name):
        return Label(name, Kind.INPUT_WAIT, KEY)
    if name.startswith("tf.function-graph_building"):
        return Label(name, Kind.COMPILE, KEY)
    return None


def _accelerator(device: str) -> str:
    """Only one of this host's: another host has a profile of its own."""
    match = _OWN_ACCELERATOR.fullmatch(device)
    return match[1] if match else ""


def _eager_label(name: str, stats: Mapping[str, str | int]) -> Label | None:
    """TensorFlow 2.3 and 2.4 put what ran into the name, and later versions into a stat."""
    event, _, in_name = name.partition(":")
    target = str(stats.get("eager_op", in_name[1:]))
    if event != "EagerExecute" or not target:
        return None
    if str(stats.get("is_func")) in ("1", "true") or _FUNCTION.match(target):
        return Label(f"EagerExecute: {target}", Kind.CALL, KEY, target)
    return Label(f"EagerExecute: {target}", Kind.EAGER_OP, KEY, target, target)
