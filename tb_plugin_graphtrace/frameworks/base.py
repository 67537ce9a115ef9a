"""The interface between the frameworks and the code that must not know them.

A reader marks each graph and label with a framework's key: the name of a module beside this one, which has a
`FRAMEWORK`. The classes here work as they are for a runtime that runs ops under their own names, so a framework
overrides only what it does otherwise. Its known mistakes are the `RULES` of the module `rules` in its folder, which
`answers.findings` loads.
"""

import functools
import importlib
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..model.columns import Mask
from ..model.cost import CostModel, Feed
from ..model.graph import Graph
from ..model.layers import LayerConfig
from ..model.messages import Note
from ..model.name_index import NameIndex
from ..model.ops import Frame, Phase, Role, Trait
from ..model.rows import Match


class RanOp(NamedTuple):
    """The op that a kernel belongs to, as a trace describes it."""

    name: str
    type: str
    path: tuple[str, ...] = ()  # the calls around it that were not inlined, outermost first
    op_id: int | None = None


class Matched(NamedTuple):
    op: int
    match: Match


class Fusion(NamedTuple):
    worker: int  # the op that is charged with the kernel
    members: Sequence[int]  # the others that ran in it
    certain: bool


class Matcher:
    """Leads kernels back to the ops of one graph."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.by_name = NameIndex(graph.ops.name)

    def find(self, ran: RanOp, base: str = "") -> Matched | None:
        """`base` is the prefix, within the graph, of the function that ran it. An id outranks any name."""
        if ran.op_id is not None and self.graph.op_ids:
            op = self.graph.op_ids.get(ran.op_id)
            return None if op is None else Matched(op, "exact")
        return self.find_by_name(ran, base)

    def find_by_name(self, ran: RanOp, base: str) -> Matched | None:
        op = self.by_name.get(base + "/".join((*ran.path, ran.name)))
        return None if op is None else Matched(op, "exact")

    def may_fuse(self, kernel_type: str) -> bool:
        """Whether `fusion` is worth asking about each kernel of this type."""
        return True

    def fusion(self, kernel_type: str, op: int, named: Container[int], optimized: Container[str]) -> Fusion | None:
        """What else ran in a kernel that was found as `op`; None if it is no fused kernel.

        The `named` ops have a kernel under their own name, and the `optimized` names outlived the optimizer.
        """
        return None


# What one scope's name sounds like. A function's scope holds the ops of one call of the framework, and is no layer.
ScopeKind = Literal["", "function", "function_or_layer", "loss", "optimizer", "metrics"]


class Scope(NamedTuple):
    """The meaning of the scopes in an op's name."""

    user_scopes: tuple[str, ...]  # the parts that the user's code made, outermost first
    phase: Phase | None = None  # only where the framework marks it
    in_loop: bool = False
    may_end_in_op: bool = False  # a gradient is named under the op that it is of
    from_stack: bool = False  # the name had none, so these are the modules that were being called


class Call(NamedTuple):
    """A call of a module, from one place in the code."""

    name: str
    line: int
    column: int


class Stage(NamedTuple):
    """A stage of an input pipeline."""

    path: tuple[str, ...]  # from the consumer to it; it tells the stages apart
    type: str
    place: tuple[str, ...] = ()  # if it runs a function of the user's, the key under which `capture` records that
    only_waits: bool = False  # for other threads, which do its work
    advice: str = "Make that stage faster."


# Gives the path of the configured layer that a scope stands for, within the layer of a path or, with "", within none.
LayerFinder = Callable[[str, str], str | None]


_IMPORT = "from tb_plugin_graphtrace import capture\n"
_FORWARD_ONLY = Note(
    "The logged graph is the forward pass alone. Gradients and the optimizer have times, but no known inputs."
)
_UNTIMED_CALLS = Note("Functions ran, but the profiler timed none of their ops.", blocks=True)


@dataclass(frozen=True)
class Wording:
    """The words that name a framework or give advice for it."""

    pipeline: str = "input"  # the function of the input pipeline's rows
    instruction_type: str = "compiled kernel"  # of a row for an instruction whose program was not logged
    layers: str = "Layers"  # the name of a drawing of configured layers
    layer_source: str = "the model's description"  # where such layers were read
    # What the logs lack, and how to record it.
    recording_code: str = f'{_IMPORT}capture.profile(train_step, batch, logdir="logs/run1")'
    values_code: str = f'{_IMPORT}capture.values(train_step, batch, logdir="logs/run1")'
    for_empty_trace: str = "Profile while the model runs, with host_tracer_level at 2 or more."
    for_eager_ops: str = "Compile the step."
    forward_only: Note = _FORWARD_ONLY
    untimed_calls: Note = _UNTIMED_CALLS
    only_compiled: str = "No logged graph matches this trace, so this is the program that was compiled from it."
    # Reasons for a status.
    in_pipeline: str = "It is part of the input pipeline, and its inputs are unknown."
    folded: str = "It ran only while the graph was optimized, which replaced it with a constant."
    unused: str = "Nothing that ran uses its output."
    seems_unused: str = "Nothing that left an event uses its output."
    compiled_away: str = "This function was compiled, and no kernel carries this op's name."
    charged_to_origin: str = "Its time is charged to {op}, the op that it was compiled from."
    replayed: str = "This kernel was replayed, and the profile does not show which instruction it belongs to."
    maybe_replayed: str = (
        "No kernel was matched to this instruction. If it has one, that was replayed without its name."
    )
    # Advice in findings.
    for_slow_input: str = "Make whatever fills its queue faster, or run more of it in parallel."
    for_idle_device: str = (
        "Give each step more work, as with a larger batch, and put batches on the device ahead of time."
    )
    for_overhead: str = "Give each step more work, as with a larger batch."
    for_tiny_ops: str = "Batch them into fewer, larger ops."
    fusing_code: str = ""


class Framework:
    wording = Wording()
    # Whether the second call of a layer gets a scope of its own, such as dense_1.
    numbers_each_call = False
    # Whether each scope is one that a module or the user opened, and never a function of the framework's.
    only_authors_open_scopes = False
    # The keys of the frameworks that may run on top of this one, and leave no events of their own.
    libraries: tuple[str, ...] = ()

    def role(self, op_type: str) -> Role:
        return ""

    def traits(self, op_type: str) -> Trait:
        return Trait.NONE

    def fused_worker(self, kernel_type: str) -> str | None:
        """Gives, for a fused kernel that is named after a cheap op, the type of the op that does its work."""
        return None

    def function_name(self, runtime_name: str) -> str:
        """Gives the user's name for a function or a compiled program."""
        return runtime_name

    def launcher_name(self, program_name: str) -> str:
        """The name of the call that launches a compiled program."""
        return program_name

    def runs_among_callbacks(self, function_name: str) -> bool:
        """Whether it is the step of a training loop whose markers may also enclose the user's callbacks."""
        return False

    def written_name(self, name: str) -> str:
        """A kernel's name less what the runtime adds while it runs, such as counters."""
        return name

    def portable_name(self, name: str) -> str:
        """An op's name less what differs between two logs of one model, such as the calls around it."""
        return name

    def name_in_replica(self, name: str) -> str:
        """An op's name less what tells the replicas of a model apart."""
        return name

    def name_in_batch(self, name: str) -> str:
        """A portable name less the loop that runs several batches in one step."""
        return name

    def name_within(self, name: str, owner: str) -> str:
        """The name of an op in a loop or branch, less the scopes that only say again where that is."""
        return name

    def read_scope(self, path: str) -> Scope:
        return Scope(tuple(filter(None, path.split("/"))))

    def scope_kind(self, name: str) -> ScopeKind:
        """Tells what one scope's name, less its number, sounds like."""
        return ""

    def modules_in(self, stack: Sequence[Frame]) -> tuple[Call, ...]:
        return ()

    def gradient_frames(self, stack: Sequence[Frame]) -> Sequence[Frame] | None:
        """Gives the frames inside the framework's differentiation, if an op was made for a gradient."""
        return None

    def differentiated_type(self, stack: Sequence[Frame]) -> str | None:
        """A part of the name of the type of op whose gradient was being made."""
        return None

    def read_stage(self, event_name: str) -> Stage:
        return Stage((event_name,), event_name)

    def may_run_function_of(self, stage_type: str, op_type: str) -> bool:
        """Whether a function that ran in such a stage, or in none, can be one that such an op holds."""
        return True

    def matcher(self, graph: Graph) -> Matcher:
        return Matcher(graph)

    def cost_model(self, graph: Graph, feed: Feed) -> CostModel:
        return CostModel(graph)

    def layer_finder(self, config: LayerConfig, outermost: Collection[str]) -> LayerFinder:
        """Makes the finder for a config. `outermost` are the first scopes of the ops."""
        return lambda path, scope: None

    def connected_layers(self, config: LayerConfig, graphs: Sequence[Graph]) -> LayerConfig:
        """Layers that a trace shows without edges, with those that one of the logged graphs gives."""
        return config

    def always_run(self, graph: Graph) -> Iterable[int]:
        """The ops that every call runs though `graph.outputs` does not ask for them."""
        return ()

    def untaken(self, graph: Graph, ran: Mask) -> dict[int, str]:
        """The ops of branches that did not run and that are no regions, each with the reason."""
        return {}


@functools.cache
def framework_named(key: str) -> Framework:
    """The empty key stands for no framework."""
    if not key:
        return Framework()
    framework: Framework = importlib.import_module(f"{__package__}.{key}").FRAMEWORK
    return framework
