"""What it takes to run a call again: its arguments, and its variables as they were before it."""

import math
import uuid
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from ...tensorflow import tf_internals
from ..history import RARELY, SMALL_VARIABLE


class Snapshot(NamedTuple):
    function: Any
    args: Sequence[Any]
    variables: dict[int, Any]  # each one's value or its `Deferred`, by the id of its handle
    has_older_moments: bool = False  # whether the values of its optimizer's variables are from an earlier call


class Reader:
    """Reads variables of one device in one op."""

    def __init__(self, handles: Sequence[Any]) -> None:
        self.handles = handles
        self._attrs = (
            "N",
            len(handles),
            "dtypes",
            [tf_internals.variable_dtype(each).as_datatype_enum for each in handles],
        )

    def read(self) -> dict[int, Any]:
        """Reads the variables, by the id of each one's handle."""
        count = len(self.handles)
        values = tf_internals.run_op("_ReadVariablesOp", count, self.handles, self._attrs) if count else ()
        return dict(zip(map(id, self.handles), values, strict=True))


class Variables:
    """The variables among one function's arguments. `watched` are the ids of the handles to check; None means all.

    `before` holds, by such an id, the earlier value of a variable that the step has already written. A large one
    among the `untrained` is checked only now and then.
    """

    def __init__(
        self, handles: Sequence[Any], watched: Container[int] | None, before: dict[int, Any], untrained: set[int]
    ) -> None:
        self._handles = handles  # They keep their ids for as long as they are held.
        by_device: dict[str, list[Any]] = defaultdict(list)
        for handle in handles:
            if tf_internals.variable_dtype(handle) is not None and tf.raw_ops.VarIsInitializedOp(resource=handle):
                by_device[handle.device].append(handle)
        self._readers = [Reader(group) for group in by_device.values()]
        floats = [
            each for group in by_device.values() for each in group if tf_internals.variable_dtype(each).is_floating
        ]
        checked = [each for each in floats if watched is None or id(each) in watched]
        values = {id(each): before[id(each)] if id(each) in before else _value(each) for each in checked}
        checked = [each for each in checked if _is_finite(values[id(each)])]
        self._rare = {key for key in untrained & set(map(id, checked)) if size_of(values[key]) > SMALL_VARIABLE}
        self._usual_check = _Check([each for each in checked if id(each) not in self._rare])
        self._rare_check = _Check([each for each in checked if id(each) in self._rare])
        self._checks = 0

    def read(self) -> dict[int, Any]:
        """Nothing is copied yet: TensorFlow copies a variable when it is written while another holds its value."""
        return {key: value for reader in self._readers for key, value in reader.read().items()}

    def went_bad(self) -> bool:
        """One that starts as an infinity, such as the best loss so far, has not."""
        self._checks += 1
        return self._usual_check.fails() or (self._checks % RARELY == 1 and self._rare_check.fails())

    def were_bad(self, snapshot: Snapshot) -> bool:
        """Whether one of those that are seldom checked was bad before that call."""
        return not all(_is_finite(snapshot.variables[key]) for key in self._rare)


class _Check:
    def __init__(self, handles: Sequence[Any]) -> None:
        self._handles = handles
        if handles:
            self._sums = _sums_of(handles)
            self._sums()  # It is then known as an op, which takes less time to run than a call does.
            self._name, self._inputs = tf.compat.as_str(self._sums.name), self._sums.captured_inputs

    def fails(self) -> bool:
        if not self._handles:
            return False
        # A sum is much the cheapest test, but it may overflow where no value did.
        (sums,) = tf_internals.run_op(self._name, 1, self._inputs, ())
        totals = zip(self._handles, sums.numpy().tolist(), strict=True)
        return not all(math.isfinite(total) or _is_finite(_value(handle)) for handle, total in totals)


def handles_of(weight: Any) -> list[Any]:
    """The handles of a variable of TensorFlow's or Keras's. A mirrored one has one for each replica."""
    variable = weight if isinstance(weight, tf.Variable) else weight.value
    return [part.handle for part in getattr(variable, "values", None) or [variable]]


def size_of(tensor: Any) -> int:
    """Gives a tensor's size in bytes."""
    return int(tensor.shape.num_elements() * tensor.dtype.size) if tensor.dtype.is_numpy_compatible else 0


def _value(handle: Any) -> Any:
    return tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf_internals.variable_dtype(handle))


def value_of(tensor: Any) -> Any:
    """Gives the value behind a variable's handle, or None for any other tensor."""
    return _value(tensor) if tensor.dtype == tf.resource and tf_internals.variable_dtype(tensor) is not None else None


def _is_finite(value: Any) -> bool:
    return bool(np.isfinite(value.numpy()).all())


def _sums_of(handles: Sequence[Any]) -> Any:
    def graphtrace_check() -> Any:
        return tf.stack([tf.cast(tf.reduce_sum(_value(each)), tf.float32) for each in handles])

    return tf.function(graphtrace_check, autograph=False).get_concrete_function()


@contextmanager
def restored(snapshot: Snapshot) -> Iterator[tuple[list[Any], set[int]]]:
    """The call's arguments with a copy in place of each variable, and the ids of the copies' handles."""
    copies, handles = {}, {id(each): each for each in snapshot.args}
    try:
        for key, value in snapshot.variables.items():
            with tf.device(value.device):
                shape = tf_internals.variable_shape(handles[key])
                copies[key] = tf.raw_ops.VarHandleOp(dtype=value.dtype, shape=shape, shared_name=uuid.uuid4().hex)
                tf.raw_ops.AssignVariableOp(resource=copies[key], value=value)
        yield [copies.get(id(arg), arg) for arg in snapshot.args], set(map(id, copies.values()))
    finally:
        for handle in copies.values():
            tf.raw_ops.DestroyResourceOp(resource=handle)
