"""What an event of PyTorch's profiler stands for, by its category and its name."""

import enum
import re

from ...model.code import with_slashes
from ...model.ops import Frame

KEY = "pytorch"


class What(enum.IntEnum):
    IGNORED = enum.auto()
    STEP = enum.auto()
    FETCH = enum.auto()  # of a batch from a DataLoader
    COMPILE = enum.auto()
    OPTIMIZER = enum.auto()
    MODULE = enum.auto()
    ANNOTATION = enum.auto()  # the user's `record_function`
    REGION = enum.auto()  # of torch.compile; several lie one inside the other
    NODE = enum.auto()  # of the autograd graph
    COLLECTIVE = enum.auto()
    CUSTOM = enum.auto()  # an op of another library, which may call aten ops
    UNKNOWN = enum.auto()  # such as an autograd.Function, or an old trace's `record_function`
    OP = enum.auto()  # all that it calls is part of it
    MACHINERY = enum.auto()
    RUNTIME = enum.auto()  # a call of CUDA or HIP
    KERNEL = enum.auto()
    FRAME = enum.auto()  # a Python function


# Kineto's categories in lower case. Early releases wrote Operator, Runtime, Kernel, Memcpy and Memset.
_ON_DEVICE = {"kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset"}
_RUNTIME = re.compile(r"(\w+_)?(runtime|driver)")
_OPS = {"cpu_op", "operator"}
ANNOTATIONS = "user_annotation"

# The reader spans each step's ops with a call, of one of these two copies of the model.
TRAINING_CALL, FORWARD_CALL = "model#training", "model#forward"
STEP = re.compile(r"ProfilerStep#(\d+)")
NODE_PREFIX = "autograd::engine::evaluate_function: "
MODULE_PREFIX = "nn.Module: "
_LIGHTNING_MODULE = re.compile(r"\[pl\]\[module\](?:[\w.]*\.)?(\w+): (?:.*\.(?=\D))?(.+)")
_OUTER_REGION = re.compile(r"Torch-Compiled Region(?:: (.*))?")
# The first that fits.
_BY_NAME = [
    (What.STEP, STEP.pattern),
    (What.FETCH, r"enumerate\(DataLoader\)#.*"),
    (What.OPTIMIZER, r"Optimizer\.(step|zero_grad)#.*"),
    (What.COMPILE, r".* \(dynamo_timed\)"),
    (What.REGION, rf"{_OUTER_REGION.pattern}|CompiledFunction(Backward)?|## Call CompiledFxGraph.*"),
    (What.NODE, rf"{NODE_PREFIX}.*|\w+Backward\d+|torch::autograd::.*|torch::jit::.*Backward"),
    (What.COLLECTIVE, r"(_?c10d\w*|symm_mem)::(?!_wrap|check_for_nan).*|([nrx]ccl|gloo|mpi|ucc):\w.*"),
    (What.COLLECTIVE, r"record_param_comms"),
    (What.OP, r"aten::.*|triton_\w*|(graph_\d+_)?cpp_fused\w*"),
    (What.MODULE, _LIGHTNING_MODULE.pattern),
    (
        What.MACHINERY,
        r"(FullySharded|Distributed)?DataParallel\..*|FSDP::.*|\[pl\]\[profile\].*|profiler::.*|\[pytorch\|.*"
        r"|TorchDynamo Cache Lookup|Pregraph bytecode|AOTDispatcher .*|Python(Subclass|DispatchMode)|<\w+ op>"
        r"|enumerate\(DataPipe\)#.*|graph_\d+_inductor_wrapper_call|graphtrace \w+ \d+",
    ),
]
_PATTERNS = [(what, re.compile(pattern, re.DOTALL)) for what, pattern in _BY_NAME]
_NAMESPACED = re.compile(r"[\w.]+(::\w+)+")
_WRAPPERS = re.compile(r"((FullySharded|Distributed)?DataParallel|OptimizedModule|CheckpointWrapper)_\d+")
_FRAME = re.compile(r"(.*)\((\d+)\): (.*)")
_SYNCHRONIZES = re.compile(r"(cuda|cu|hip)(Device|Stream|Event|Ctx)Synchronize.*|(cuda|cu|hip)(Memcpy|Free).*")


def what_is(category: str, name: str) -> What:
    """Of an event that has a duration."""
    category = category.lower()
    if category in _ON_DEVICE:
        return What.KERNEL
    if _RUNTIME.fullmatch(category):
        return What.RUNTIME
    if category == "python_function":
        if name.startswith(MODULE_PREFIX):
            return What.IGNORED if _WRAPPERS.fullmatch(name.removeprefix(MODULE_PREFIX)) else What.MODULE
        return What.IGNORED if name.startswith("<built-in") else What.FRAME
    if category not in _OPS and category != ANNOTATIONS:
        return What.IGNORED
    if found := next((what for what, pattern in _PATTERNS if pattern.fullmatch(name)), None):
        return found
    if category == ANNOTATIONS:
        return What.ANNOTATION
    return What.CUSTOM if _NAMESPACED.fullmatch(name) else What.UNKNOWN


def module_of(event_name: str) -> tuple[str, str]:
    """A module's name and its class. PyTorch numbers the objects of each class as they are first called."""
    if lightning := _LIGHTNING_MODULE.fullmatch(event_name):
        return lightning[2], lightning[1]
    name = event_name.removeprefix(MODULE_PREFIX)
    return name, name.rpartition("_")[0] or name


def region_scope(event_name: str) -> str | None:
    """ "Torch-Compiled Region: 2/1" is the second compilation of frame 2, and so "compiled_2"."""
    found = _OUTER_REGION.fullmatch(event_name)
    return found and "_".join(["compiled", *re.findall(r"\d+", found[1] or "")[:1]])


def op_type(event_name: str) -> str:
    """Less the hash or the number of one compilation."""
    if event_name.startswith("## Call CompiledFxGraph"):
        return "CompiledFxGraph"
    return "Torch-Compiled Region" if _OUTER_REGION.fullmatch(event_name) else event_name


def may_wait_for_device(runtime_call: str) -> bool:
    return _SYNCHRONIZES.fullmatch(runtime_call) is not None


def frame_of(text: str) -> Frame | None:
    """ "train.py(12): forward"."""
    found = _FRAME.fullmatch(text.strip())
    return found and Frame(with_slashes(found[1]), found[3], int(found[2]))
