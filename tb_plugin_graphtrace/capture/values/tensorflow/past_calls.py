"""Spares a tf.function the copying of its variables in most calls, where it can be called again instead.

TensorFlow copies a variable that is written while another holds its value. So a value is held only between calls,
when it shows whether anything else has written the variable: that one then has other memory.
"""

import functools
import sys
import weakref
from collections.abc import Container, Sequence
from typing import Any

import tensorflow as tf

from ...objects import KERAS_PACKAGES, instances_of
from ...tensorflow import tf_internals
from ..history import RARELY, SMALL_STATE, SMALL_VARIABLE, Deferred, PastCall
from .bodies import CALLS
from .evaluation import HOLDS_BODIES, READS, WRITES_VARIABLE
from .snapshots import Reader, Snapshot, Variables, handles_of, restored, size_of


class _Function:
    """The part that stays the same from call to call of one function on one set of variables."""

    def __init__(self, function: Any, args: Sequence[Any], values: dict[int, Any]) -> None:
        self.sizes = {key: size_of(value) for key, value in values.items()}
        self.positions = {key: at for at, key in enumerate(values)}
        handles = {id(each): each for each in args if each.dtype == tf.resource}
        is_on_cpu = all(tf.DeviceSpec.from_string(each.device).device_type == "CPU" for each in handles.values())
        large = [each for key, each in handles.items() if self.sizes.get(key, 0) > SMALL_VARIABLE]
        is_worth_it = is_on_cpu and sum(self.sizes.values()) >= SMALL_STATE and handles.keys() == values.keys()
        is_one_device = len({each.device for each in large}) == 1
        can_run_again = is_worth_it and is_one_device and _only_writes_variables(function)
        self.large = Reader(large if can_run_again else [])
        # Only the update reads an optimizer's moments, so older ones leave both passes as they were.
        self._moments = set(map(id, large)) & _of_optimizers() if is_worth_it and not can_run_again else set()
        self._older: dict[int, Any] = {}
        self._calls = 0
        self.scalars = [
            at for at, each in enumerate(function.graph.outputs) if each.dtype.is_floating and each.shape == []
        ]
        self.written = Reader([])  # the large variables that are not copied
        self.written_size = self.size_of_call = 0
        self._args: Sequence[Any] = ()
        self._unwritten: dict[int, Any] = {}

    def older_moments(self, values: dict[int, Any]) -> dict[int, Any]:
        """The values to hold in this call in place of its own, so that most calls copy only the weights."""
        self._calls += 1
        if self._calls % RARELY != 1:
            return self._older
        self._older = {key: values[key] for key in self._moments}
        return {}

    def follow(self, snapshot: Snapshot) -> None:
        """Sees which variables a call that held all of them wrote, and what each further call would keep alive."""
        now, before = self.large.read(), snapshot.variables
        unwritten = {key: each for key, each in now.items() if _is_same(before[key], each)}
        frozen = {key for key, each in unwritten.items() if _is_same(self._unwritten.get(key), each)}
        usual = {*map(id, self._args), *before}
        self.written = Reader([each for each in self.large.handles if id(each) not in unwritten])
        self.written_size = sum(self.sizes[id(each)] for each in self.written.handles)
        self.size_of_call = sum(size for key, size in self.sizes.items() if key not in frozen) - self.written_size
        self.size_of_call += sum(size_of(each) for each in snapshot.args if id(each) not in usual)
        self._args, self._unwritten = snapshot.args, unwritten

    def stop_following(self, keys: Container[int]) -> None:
        """Stops following variables that something else writes too."""
        self.written = Reader([each for each in self.written.handles if id(each) not in keys])
        size = sum(self.sizes[id(each)] for each in self.written.handles)
        self.written_size, self.size_of_call = size, self.size_of_call + self.written_size - size


class PastCalls:
    def __init__(self) -> None:
        # By the id of a variable's handle: that, the value that the last call left, and what stands for that.
        self._left: dict[int, tuple[Any, Any, Deferred]] = {}
        self._functions: weakref.WeakKeyDictionary[Variables, _Function] = weakref.WeakKeyDictionary()

    def before(self, function: Any, args: Sequence[Any], variables: Variables) -> Snapshot:
        values = variables.read()
        if variables not in self._functions:
            self._functions[variables] = _Function(function, args, values)
        own, changed = self._functions[variables], set()
        for key in self._left.keys() & values.keys():
            _, value, deferred = self._left.pop(key)
            if tf_internals.share_memory(value, values[key]):
                values[key] = deferred
            else:
                changed.add(key)
        if changed:
            own.stop_following(changed)
        older = own.older_moments(values)
        return Snapshot(function, args, values | older, bool(older))

    def after(self, snapshot: Snapshot, variables: Variables, outputs: Sequence[Any]) -> None:
        own, before = self._functions[variables], snapshot.variables
        if not own.large.handles:
            return
        if not any(type(before[id(each)]) is Deferred for each in own.written.handles):
            own.follow(snapshot)
        run = functools.partial(_run_again, snapshot.function, snapshot.args, list(before))
        past = PastCall(run, list(before.values()), own.size_of_call)
        if past.is_better_than_copy(own.written_size):
            past.scalars = {len(before) + at: outputs[at] for at in own.scalars}
            for handle, (key, value) in zip(own.written.handles, own.written.read().items(), strict=True):
                self._left[key] = handle, value, Deferred(past, own.positions[key])


def _of_optimizers() -> set[int]:
    """The ids of the handles of all variables of Keras's optimizers."""
    packages = (sys.modules[name] for name in KERAS_PACKAGES if name in sys.modules)
    optimizers = instances_of(*(package.optimizers.Optimizer for package in packages))
    return {id(handle) for each in optimizers for variable in each.variables for handle in handles_of(variable)}


def _is_same(earlier: Any, value: Any) -> bool:
    return earlier is not None and type(earlier) is not Deferred and tf_internals.share_memory(earlier, value)


def _run_again(function: Any, args: Sequence[Any], keys: list[int], values: list[Any]) -> list[Any]:
    """Gives the variables as it leaves them, and then its results."""
    with restored(Snapshot(function, args, dict(zip(keys, values, strict=True)))) as (given, _):
        outputs = function.call_flat(*given) or ()
        copies = dict(zip(map(id, args), given, strict=True))
        read = (
            tf.raw_ops.ReadVariableOp(resource=copies[key], dtype=each.dtype)
            for key, each in zip(keys, values, strict=True)
        )
        return [*read, *outputs]


def nodes_of(function: Any) -> list[Any]:
    """Lists a function's nodes, with those of the functions that it calls."""
    graph_def = function.graph.as_graph_def()
    return [*graph_def.node, *(node for each in graph_def.library.function for node in each.node_def)]


def _only_writes_variables(function: Any) -> bool:
    """Whether it neither draws from a generator of TensorFlow's own, nor prints, reads a file or calls Python."""
    for op_type in {node.op for node in nodes_of(function)}:
        definition = tf_internals.op_definition(op_type)
        is_known = any(each.fullmatch(op_type) for each in (READS, WRITES_VARIABLE, HOLDS_BODIES))
        if "PyFunc" in op_type or (
            definition and definition.is_stateful and not (is_known or op_type in (*CALLS, "Assert"))
        ):
            return False
    return True
