"""Watches a step of JAX. While all is well it keeps the arguments of the last two calls, and checks their results."""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from ..history import RARELY, computed
from ..options import Options
from ..structures import losses_in, name_of, named_arguments
from ..value_log import ValueLog
from ..watch import Watch
from .arrays import is_deleted, is_live, large_moments, not_finite
from .calls import Call, hearing
from .spares import Spares
from .steps import Step, names_in

# A step of more calls runs eagerly, and all of its tensors would be kept for one more step.
_MOST_KEPT_CALLS = 20
_KERAS_STATE = ("trainable_variables", "non_trainable_variables", "optimizer", "metrics_variables")


class JaxWatch(Watch):
    framework = "jax"

    def __init__(self, options: Options, model: Any = None) -> None:
        super().__init__(options, model)
        self._spares = Spares()
        self._donated: Sequence[int] | None = None  # positions among the leaves of the step's arguments
        # The last step, with its names and its state.
        self._previous: tuple[Step, Callable[[], dict[int, str]], set[int]] | None = None
        self._state: list[Any] = []  # what the last call gave
        self._usually_infinite: set[int] | None = None  # positions among the results
        self._moments: set[int] = set()  # likewise
        self._result_count = 0

    def call(self, step: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        leaves, record = jax.tree.leaves((args, kwargs)), Step(name_of(step) if self.model is None else "train_step")
        if any(isinstance(each, jax.core.Tracer) for each in leaves):  # It is being traced as a part of another.
            return step(*args, **kwargs)
        with contextlib.ExitStack() as stack:
            self.is_over = True
            with self.problems.attempt("watch the step"):
                positions = range(len(leaves)) if self._donated is None else self._donated
                self._spares.copy(leaves[at] for at in positions if at < len(leaves))
                stack.enter_context(hearing(functools.partial(self._note, record), self._spares.copy))
                self.is_over = False
            result = step(*args, **kwargs)
        self.count += 1
        self.has_seen_ops |= bool(record.calls)
        if record.calls and not self.is_over:
            self.is_over = True
            with self.problems.attempt("look for a NaN"):
                self._donated = [at for at, leaf in enumerate(leaves) if is_deleted(leaf)]
                self._check(record, self._results(record, result), lambda: self._names(step, args, kwargs))
        self._end_call()
        return result

    def watch_script(self) -> Callable[[], None]:
        """Each call of a compiled function that takes gradients is a step."""
        trains: dict[str, bool] = {}

        def on_call(call: Call) -> None:
            if self.is_over:
                return
            if call.structure is None:
                trains[call.name] = trains.get(call.name) or _takes_gradients(call.function)
            if trains.get(call.name):
                self.count += 1
                self.is_over = True
                with self.problems.attempt("look for a NaN"):
                    record = Step(call.name)
                    self._note(record, call)
                    self._check(record, call.outputs, dict)
                self._end_call()

        patched = contextlib.ExitStack()
        patched.enter_context(hearing(on_call, lambda leaves: None if self.is_over else self._spares.copy(leaves)))
        return patched.close

    def _note(self, record: Step, call: Call) -> None:
        with self.problems.attempt("watch the step"):
            usable = self._spares.usable(call.leaves)
            record.add(call, usable)
            self._spares.note_outputs(call, usable)

    def _end_call(self) -> None:
        if self.is_over:
            self._previous, self._state, self._spares = None, [], Spares()
        self._spares.end_step()
        self.problems.warn()

    def _results(self, record: Step, result: Any) -> list[Any]:
        if self.model is not None:  # Not the metrics or the optimizer's state, as under TensorFlow.
            logs, (trainable, others, *_) = result
            return list(jax.tree.leaves((losses_in(logs), trainable, others)))
        results = jax.tree.leaves(result)
        if len(results) != self._result_count or self.count % RARELY == 1:
            self._moments, self._result_count = large_moments(result), len(results)
        known = set(map(id, results))
        # A plain function may keep the new weights elsewhere, and return only the loss, or a float of it.
        has_left_jax = any(isinstance(each, float | np.floating) and not math.isfinite(each) for each in results)
        unused = (each for _, each in record.unused_outputs() if each.shape or has_left_jax)
        return [*results, *(each for each in unused if id(each) not in known and is_live(each))]

    def _names(self, step: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[int, str]:
        if self.model is None:
            return names_in(named_arguments(step, args, kwargs))
        owners = (getattr(self.model, each) for each in _KERAS_STATE)
        variables = (getattr(each, "variables", each) for each in owners)
        groups = zip(variables, args[0], strict=True)
        return {id(array): each.path for own, arrays in groups for each, array in zip(own, arrays, strict=False)}

    def _check(self, record: Step, results: Sequence[Any], names: Callable[[], dict[int, str]]) -> None:
        """Clears `is_over` if all is well."""
        skipped = () if self.count % RARELY == 1 else self._moments
        has_nan_at = not_finite([None if at in skipped else each for at, each in enumerate(results)])
        record.results = results
        if self._usually_infinite is None:
            # One that starts as an infinity, such as a mask or the best loss so far, has not gone bad.
            given = not_finite([leaf for _, usable in record.calls for leaf in usable]) if has_nan_at else {}
            self._usually_infinite = {at for at in has_nan_at if np.size(results[at]) > 1 or not all(given.values())}
        bad = {id(results[at]) for at, has_nan in has_nan_at.items() if has_nan or at not in self._usually_infinite}
        taken = {id(leaf) for call, _ in record.calls for leaf in call.leaves}
        state = taken.intersection(map(id, self._state)) or record.likely_state()
        if bad:
            self.report(self.count, functools.partial(self._record, record, names(), state, bad))
            return
        self._previous = (record, names, state) if len(record.calls) <= _MOST_KEPT_CALLS else None
        self._state, self.is_over = [each for _, each in record.unused_outputs()], False

    def _record(self, record: Step, names: dict[int, str], state: set[int], bad: set[int], log: ValueLog) -> None:
        arguments = [usable for _, usable in (*(self._previous[0].calls if self._previous else ()), *record.calls)]
        for usable, arrays in zip(arguments, computed(arguments, log.notes), strict=True):
            usable[:] = arrays
        if self._previous is not None:
            earlier, earlier_names, earlier_state = self._previous
            updates = {at: names[id(each)] for at, each in enumerate(earlier.results) if id(each) in names}
            record.updates = earlier.updates = updates
            with contextlib.suppress(ValueError):  # It only shows which infinities are meant.
                ops = earlier.evaluated(self.options, earlier_names(), earlier_state, (), log)
                log.add_ops(ops, self.count - 1, well=True)
        log.add_ops(record.evaluated(self.options, names, state, bad, log), self.count)


def _takes_gradients(closed: Any) -> bool:
    pending = [closed.jaxpr]
    for jaxpr in pending:
        if any("transpose(" in str(each.source_info.name_stack) for each in jaxpr.eqns):
            return True
        values = jax.tree.leaves([list(each.params.values()) for each in jaxpr.eqns])
        pending += [getattr(each, "jaxpr", each) for each in values if hasattr(each, "eqns")]
    return False
