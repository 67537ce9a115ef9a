"""TensorFlow 1 and 2."""

from ...model.cost import CostModel, Feed
from ...model.graph import Graph
from ...model.messages import Note
from ...model.ops import Role
from .. import stacks
from ..base import Framework, Matcher, Wording
from . import control_flow, fusion, names, ops, pipeline, scopes
from .matching import TensorFlowMatcher


class TensorFlow(Framework):
    wording = Wording(
        pipeline="tf.data",
        for_eager_ops="Wrap the step in tf.function.",
        forward_only=Note(
            "The logged graph is the forward pass alone, as Keras of TensorFlow 2.2 and 2.3 writes it. "
            "Gradients and the optimizer have times, but no known inputs.",
            remedy="A later TensorFlow logs the whole step.",
        ),
        untimed_calls=Note(
            "Functions ran, but the profiler timed none of their ops. It skips cheap ones, and in TensorFlow 2.15 "
            "all that XLA runs on a CPU.",
            remedy="If they are compiled, profile without jit_compile, or with a later TensorFlow.",
            blocks=True,
        ),
        only_compiled="No TensorFlow graph matches this trace, so this is the HLO that XLA compiled.",
        in_pipeline="It is part of the tf.data input pipeline, and its inputs are unknown.",
        folded="It ran only while TensorFlow optimized the graph, which replaced it with a constant.",
        unused=(
            "Nothing that ran uses its output, so TensorFlow pruned it. To keep it, return or fetch its result, "
            "or make an op that runs depend on it with tf.control_dependencies. To see its value: "
            'capture.values(train_step, batch, logdir="logs/run1")'
        ),
        seems_unused=(
            "Nothing that left an event uses its output. TensorFlow pruned it, unless it serves only a fetch "
            "whose ops the profiler skipped. To see its value: "
            'capture.values(train_step, batch, logdir="logs/run1")'
        ),
        compiled_away=(
            "XLA compiled this function, and no kernel carries this op's name: it was fused, folded or removed."
        ),
        for_idle_device="Give each call more work, with a larger batch or steps_per_execution, or use jit_compile.",
        for_overhead="Give each call more work, with a larger batch or steps_per_execution.",
        for_tiny_ops="Batch them, or let XLA fuse them with jit_compile=True.",
        fusing_code="@tf.function(jit_compile=True)  # or model.compile(…, jit_compile=True)",
    )
    numbers_each_call = True
    libraries = ("keras",)

    gradient_frames = staticmethod(stacks.gradient_frames)
    differentiated_type = staticmethod(stacks.differentiated_type)
    traits = staticmethod(ops.traits_of)
    fused_worker = staticmethod(fusion.fused_worker_type)
    function_name = staticmethod(names.function_name)
    portable_name = staticmethod(names.without_call_wrappers)
    name_in_replica = staticmethod(names.without_replica)
    name_in_batch = staticmethod(names.without_batch_loop)
    name_within = staticmethod(names.name_within)
    read_scope = staticmethod(scopes.read_scope)
    scope_kind = staticmethod(scopes.scope_kind)
    read_stage = staticmethod(pipeline.read_stage)
    may_run_function_of = staticmethod(pipeline.may_run_function_of)
    always_run = staticmethod(control_flow.always_run)
    untaken = staticmethod(control_flow.untaken_switches)

    def role(self, op_type: str) -> Role:
        return ops.ROLES.get(op_type, "")

    def written_name(self, name: str) -> str:
        return pipeline.without_rounds(names.without_counters(name))

    def runs_among_callbacks(self, function_name: str) -> bool:
        return function_name in names.KERAS_STEPS

    def matcher(self, graph: Graph) -> Matcher:
        return TensorFlowMatcher(graph)

    def cost_model(self, graph: Graph, feed: Feed) -> CostModel:
        from .cost_model import TensorFlowCostModel  # Most commands on times need none of the rules for shapes.

        return TensorFlowCostModel(graph, feed)


FRAMEWORK = TensorFlow()
