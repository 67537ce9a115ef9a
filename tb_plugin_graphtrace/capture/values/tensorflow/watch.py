"""Watches a step of TensorFlow. While all is well it only keeps what running it again would take.

When a tf.function goes bad, its last two calls run again op by op, on copies of the variables. The earlier shows which
infinities are meant.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from ...tensorflow.tf_internals import standing_in
from ...tensorflow.tracing import CONCRETE_FUNCTION, TF_FUNCTION
from ..history import RARELY, computed
from ..options import Options
from ..readings import Readings
from ..structures import losses_in, name_of, named_arguments
from ..value_log import ValueLog
from ..watch import Watch
from .bodies import Program, program_of, unwrapped
from .eager import EagerOps, EagerReplay
from .evaluation import CALLS_PYTHON, DRAWS_RANDOMLY, WRITES_VARIABLE, Evaluation
from .graph_log import add_evaluation, keep_inputs
from .past_calls import PastCalls, nodes_of
from .sites import Site
from .snapshots import Snapshot, Variables, handles_of, restored
from .tapes import TapeSteps
from .tensors import is_bad

# Of tf.functions within one step, and of the sets of variables that they are called with.
_MAX_CALLS = 20
_TAKES_BATCH = (
    "The step takes its batch from an iterator, so it cannot be run again to find the op that makes a NaN. "
    "Give it the batch as an argument: step(next(iterator))."
)


class TensorFlowWatch(Watch):
    framework = "tensorflow"
    if_not_found = "A compiled or fused op may round otherwise; try jit_compile=False."

    def __init__(self, options: Options, model: Any = None) -> None:
        super().__init__(options, model)
        self._variables: dict[tuple[object, ...], Variables] = {}
        self._previous: list[Snapshot] = []
        self._past = PastCalls()
        self._sites: dict[int, Site] = {}

    def call(self, step: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not tf.executing_eagerly():  # It is being traced as a part of another function.
            return step(*args, **kwargs)
        snapshots: list[Snapshot] = []
        used: list[Variables] = []
        eager = EagerOps(self._sites)
        self._sites = eager.sites

        def on_call(function: Any, flat_args: Sequence[Any], run_as_usual: Callable[[], Any]) -> Any:
            snapshot = None
            if len(snapshots) < _MAX_CALLS:
                with eager.paused(), self.problems.attempt("watch the step"):
                    used.append(self._variables_of(function, flat_args))
                    snapshots.append(snapshot := self._past.before(function, flat_args, used[-1]))
            outputs = run_as_usual()
            if snapshot is not None:
                with eager.paused(), self.problems.attempt("watch the step"):
                    self._past.after(snapshot, used[-1], outputs)
            return outputs

        is_graph = isinstance(step, TF_FUNCTION | CONCRETE_FUNCTION) and not tf.config.functions_run_eagerly()
        with (
            standing_in(on_call),
            contextlib.nullcontext() if is_graph else eager.noting(sys._getframe(), with_optimizers=False),
        ):
            result = step(*args, **kwargs)
        self.count += 1
        self.has_seen_ops |= bool(snapshots or eager.ran)
        self.is_over = True
        with self.problems.attempt("look for a NaN"):
            losses = result if self.model is None else losses_in(result)
            if eager.written:
                used.append(self._variables_of(None, list(eager.written.values()), eager.first_read))
            if (snapshots or eager.ran) and (is_bad(losses) or any(each.went_bad() for each in used)):
                name = name_of(step) if self.model is None else "train_step"
                arguments = named_arguments(step, args, kwargs)
                in_eager = functools.partial(self._record_eager, eager, name, arguments, losses)
                in_graphs = functools.partial(self._record_graphs, snapshots, used)
                self.report(self.count, *[in_graphs] * bool(snapshots), *[in_eager] * bool(eager.ran))
            else:
                self._previous, self.is_over = snapshots, False
        self._end_call()
        return result

    def watch_script(self) -> Callable[[], None]:
        """A step is a call of a tf.function that trains, or in eager code what follows a gradient tape."""
        trains: dict[bytes, bool] = {}

        def on_call(function: Any, flat_args: Sequence[Any], run_as_usual: Callable[[], Any]) -> Any:
            snapshot = None
            with self.problems.attempt("watch the step"):
                if function.name not in trains:
                    trains[function.name] = _trains(function)
                if trains[function.name] and not self.is_over:
                    variables = self._variables_of(function, flat_args)
                    snapshot = self._past.before(function, flat_args, variables)
            result = run_as_usual()
            if snapshot is not None:
                self.count += 1
                self.is_over = True
                with self.problems.attempt("look for a NaN"):
                    if is_bad(result) or variables.went_bad():
                        self.report(self.count, functools.partial(self._record_graphs, [snapshot], [variables]))
                    else:
                        self._past.after(snapshot, variables, result)
                        self._previous, self.is_over = [snapshot], False
                self._end_call()
            return result

        patched = contextlib.ExitStack()
        patched.callback(TapeSteps(self._check_eager_step, lambda: not self.is_over).close)
        patched.enter_context(standing_in(on_call))
        return patched.close

    def _check_eager_step(self, eager: EagerOps, losses: list[Any]) -> None:
        if self.is_over:
            return
        self.count += 1
        self.is_over = True
        with self.problems.attempt("look for a NaN"):
            variables = self._variables_of(None, list(eager.written.values()), eager.first_read)
            # A scaled loss may be infinite where the loss itself is not.
            nans = [each for each in tf.nest.flatten(losses) if np.isnan(each).any()]
            if nans or variables.went_bad():
                self.report(self.count, functools.partial(self._record_eager, eager, "step", {}, nans))
            else:
                self.is_over = False
        self._end_call()

    def _end_call(self) -> None:
        if self.is_over:
            self._previous, self._variables, self._past = [], {}, PastCalls()
        self.problems.warn()

    def _weights(self) -> dict[int, str] | None:
        """Not Keras's metrics or its optimizer's variables, which can overflow or be NaN while training goes well."""
        if self.model is None:
            return None
        return {
            id(handle): getattr(weight, "path", None) or weight.name.removesuffix(":0")
            for weight in self.model.weights
            for handle in handles_of(weight)
        }

    def _variables_of(self, function: Any, args: Sequence[Any], before: dict[int, Any] | None = None) -> Variables:
        """`function` is None for eager ops."""
        handles = [each for each in args if each.dtype == tf.resource]
        key = function and function.name, *map(id, handles)
        if key not in self._variables:
            if len(self._variables) == _MAX_CALLS:
                del self._variables[next(iter(self._variables))]
            self._variables[key] = Variables(handles, self._weights(), before or {}, _untrained(function))
        return self._variables[key]

    def _record_eager(self, eager: EagerOps, name: str, arguments: Any, result: Any, log: ValueLog) -> None:
        if eager.error:
            raise eager.error
        weights = self._weights()
        replay = EagerReplay(eager, name, self.options, arguments, weights or {})
        log.add_ops(replay.run(result, None if weights is None else set(weights)), self.count)
        log.notes += replay.notes

    def _record_graphs(self, snapshots: list[Snapshot], used: list[Variables], log: ValueLog) -> None:
        programs: dict[bytes, Program] = {}
        held = [each.variables for each in (*self._previous, *snapshots)]
        for variables, values in zip(held, computed([list(each.values()) for each in held], log.notes), strict=True):
            variables.update(zip(list(variables), values, strict=True))
        # A variable that is not checked in every call may have gone bad in the one before.
        was_well = not any(own.were_bad(each) for each, own in zip(snapshots[:1], used, strict=False))
        for snapshot in self._previous:
            self._run_again(snapshot, self.count - 1, was_well, programs, log)
        for snapshot in snapshots if was_well or not self._previous else ():
            self._run_again(snapshot, self.count, False, programs, log)
        log.notes = [*_differences(list(programs.values())), *log.notes]
        if any(each.has_older_moments for each in snapshots):
            log.notes.append(f"The optimizer's large variables are as they were up to {RARELY} calls earlier.")

    def _run_again(
        self, snapshot: Snapshot, number: int, well: bool, programs: dict[bytes, Program], log: ValueLog
    ) -> None:
        with restored(snapshot) as (args, copies):
            function, inner_args = unwrapped(snapshot.function, args)
            if function.name not in programs:
                programs[function.name] = program_of(function, self.problems)
            evaluation = Evaluation(programs[function.name], Readings(self.options), copies)
            originals = unwrapped(snapshot.function, snapshot.args)[1]
            keep_inputs(evaluation.readings, evaluation.program, originals, snapshot.variables)
            evaluation.run(inner_args)
        add_evaluation(log, evaluation, number, well)


def _untrained(function: Any) -> set[int]:
    """The ids of the handles of its variables that take no gradient, such as an optimizer's."""
    variables = () if function is None else function.graph.variables
    return {id(handle) for each in variables if not each.trainable for handle in handles_of(each)}


def _trains(function: Any) -> bool:
    """Whether a function both takes gradients and writes variables, itself or in those that it calls."""
    nodes = nodes_of(function)
    return any("gradient" in node.name for node in nodes) and any(WRITES_VARIABLE.fullmatch(node.op) for node in nodes)


def _differences(programs: list[Program]) -> list[str]:
    types = {step.node.op for program in programs for step in program.steps if step.is_stateful}
    notes = []
    if any(each.startswith("IteratorGetNext") for each in types):
        notes.append(_TAKES_BATCH)
    if any(map(DRAWS_RANDOMLY.fullmatch, types)):
        notes.append("These values are from running the call again, and its random ops then drew other numbers.")
    if any(map(CALLS_PYTHON.fullmatch, types)):
        notes.append("These values are from running the call again, which called its Python functions again too.")
    return notes
