"""Notes cheaply how a loss is computed, so that it can be computed again without running the user's step again.

Running the step again would draw another batch, step the scheduler and log twice. So the tape notes each call of an
outermost module, and each function of torch's that is called between those. Within a module, and from the backward
pass on, PyTorch runs exactly as it would have. A tensor that an entry made is not kept alive.
"""

import contextlib
import functools
import re
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, Protocol

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook
from torch.overrides import TorchFunctionMode

from .compiled import CompiledCall
from .entries import Entry, Made, Outsider, RandomState, frames_between, mapped
from .patches import StandIns, hear_compiled_calls, set_mode
from .tensors import tensors_in
from .weights import Modules

_WRITES = re.compile(r"[a-z]\w*[^_]_|__(setitem|i(add|sub|mul|truediv|div|floordiv|pow|mod|and|or|xor))__")
_DRAWS = re.compile(
    r"rand|dropout|bernoulli|normal_?$|uniform|multinomial|poisson|gumbel|rrelu|attention|exponential|gamma|dirichlet|binomial|cauchy|geometric"
)
# Given only data, these give data. Noting them would keep a whole dataset for the sake of a batch.
_PICKS = re.compile(r"__getitem__|to|cuda|cpu|stack|cat|clone|contiguous|pin_memory|index_select|\w+_like|new_\w+|type")
# These write their arguments with the numbers of other processes.
_COLLECTIVES = frozenset(("all_reduce", "broadcast", "reduce", "all_gather", "all_gather_into_tensor", "recv"))
_LARGE = 1 << 20
# In a script, of the calls that need no gradient between two backward passes. More may be no part of a step at all.
_MOST_PLAIN_CALLS = 256
# A script with more of these in a step goes over all its weights, as for a moving average, which is too slow to hear.
_MOST_WITHOUT_GRADIENT = 32


class Listener(Protocol):
    def before_update(self, optimizer: Any, args: Any, kwargs: Any) -> None: ...

    def before_backward(self) -> None: ...

    def after_backward(self, roots: Any, losses: list[Any], gradients: list[Any] | None) -> None:
        """`roots` are the tape's stand-ins for the losses and their seeds. `gradients` are those that were returned."""


@functools.cache
def _kind(name: str) -> tuple[bool, bool, bool]:
    return bool(_WRITES.fullmatch(name)), bool(_DRAWS.search(name)), bool(_PICKS.fullmatch(name))


def _has_weights(module: Any) -> bool:
    return next(torch.nn.Module.parameters(module), None) is not None


class _Mode(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, tape: "Tape") -> None:
        self._tape = tape

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_compiling():
            return func(*args, **(kwargs or {}))
        return self._tape.on_function(func, args, kwargs or {})


class Tape:
    """With `whole_script`, a step runs from a DataLoader's batch, or else the last update, to the backward pass."""

    def __init__(self, listener: Listener, whole_script: bool = False) -> None:
        self.error: Exception | None = None  # It must not reach the user's code, so noting only stops.
        self.weights: dict[int, Any] = {}  # those that the entries used, by id
        self.taken_out: list[Any] = []  # stand-ins for the numbers that Python read, as by `item`
        self.count = 0
        self.outermost: FrameType | None = None  # where stacks end
        self.modules = Modules()
        self._listener, self._whole_script = listener, whole_script
        self._mode = _Mode(self)
        self._made: dict[int, tuple[weakref.ref[Any], Made]] = {}
        self._plain_calls = 0
        self._generations: list[weakref.WeakSet[Entry]] = [weakref.WeakSet()]
        self._thread: int | None = None
        self._is_inside = self._has_modules = False
        self._hears_after_update, self._calls_without_gradient = True, 0
        self._patches = StandIns()
        self._stop_hearing: Callable[[], None] = lambda: None
        self._updates_weights: dict[object, bool | None] = {}  # as `CompiledCall` keeps it

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self._patches = patches = StandIns()
        patches.add_hook(register_optimizer_step_pre_hook, self._listener.before_update)
        # Not `__call__`: to set that, Python visits every subclass, which takes half a millisecond.
        patches.add(torch.nn.Module, "_call_impl", self._outermost(self._on_module))
        patches.add(torch.nn.Module, "zero_grad", self._outermost(self._unnoted))
        patches.add(torch.optim.Optimizer, "zero_grad", self._outermost(self._unnoted))
        patches.add(torch.Tensor, "backward", self._outermost(self._on_backward))
        patches.add(torch.autograd, "backward", self._outermost(self._on_backward))
        patches.add(torch.autograd, "grad", self._outermost(self._on_grad))
        patches.add(torch.autograd.Function, "apply", self._outermost(self._on_custom))
        if self._whole_script:
            patches.add(torch.utils.data.dataloader._BaseDataLoaderIter, "__next__", self._outermost(self._on_batch))
            patches.add_hook(register_optimizer_step_pre_hook, lambda *_: self._around_update(is_over=False))
            patches.add_hook(register_optimizer_step_post_hook, lambda *_: self._around_update(is_over=True))
        layer = getattr(sys.modules.get("keras.src.layers.layer"), "Layer", object)
        if issubclass(layer, torch.nn.Module):  # It sets the mode of training before PyTorch sees the call.
            patches.add(layer, "__call__", self._outermost(self._on_module))
        self._stop_hearing = hear_compiled_calls(self._on_compiled)
        try:
            self._thread = threading.get_ident()
            patches.apply()
            self._set_mode(not self._whole_script)
            yield
        finally:
            self.stop()

    def forget(self) -> None:
        self._made, self.weights, self.taken_out, self.outermost = {}, {}, [], None

    def expire(self) -> None:
        """Lets go of the batches from before the last two backward passes, even if the script keeps its losses."""
        self._plain_calls = 0
        for key, (reference, _) in list(self._made.items()):  # A running mean would lead back over all steps.
            if (tensor := reference()) is not None and not tensor.requires_grad:
                self._made.pop(key, None)
        self._generations.append(weakref.WeakSet())
        if len(self._generations) > 3:
            for entry in self._generations.pop(0):
                entry.given, entry.buffers = None, ()

    def stand_in(self, tensor: Any) -> Made | Outsider:
        known = self._made.get(id(tensor))
        if known is not None and known[0]() is tensor and known[1].entry.given is not None:
            return known[1]
        if tensor.requires_grad and tensor.is_leaf:
            self.weights[id(tensor)] = tensor
        return Outsider(tensor, 0 if tensor.is_inference() else tensor._version)

    def stop(self) -> None:
        self._thread = None
        self._set_mode(False)
        self._patches.remove()
        self._stop_hearing()

    def _set_mode(self, is_on: bool) -> bool:
        return set_mode(self._mode, is_on and self._thread is not None)

    def _outermost(self, handler: Callable[..., Any]) -> Callable[..., Any]:
        """A stand-in that passes to `handler` only the calls that are within no other."""

        def stand_in(function: Any, args: Any, kwargs: Any) -> Any:
            if self._is_inside or threading.get_ident() != self._thread or self.error:
                return function(*args, **kwargs)
            self._is_inside, was_on = True, self._set_mode(False)
            try:
                return handler(function, args, kwargs, was_on)
            finally:
                self._leave()

        return stand_in

    def _leave(self) -> None:
        self._is_inside = False
        if self._thread is not None:
            self._patches.apply()

    def _on_compiled(self, function: Any, args: Any, kwargs: Any) -> Callable[[Any], None] | None:
        """The compiler must see PyTorch as it is, or it would compile other code."""
        if threading.get_ident() != self._thread:
            return None
        self._patches.remove()
        if self._is_inside:
            return None
        self._is_inside, was_on = True, self._set_mode(False)
        is_noted = not self.error and (was_on or torch.is_grad_enabled())
        call = self._attempt(self._before_compiled, function, args, kwargs) if is_noted else None

        def on_result(result: Any) -> None:
            has_trained = call is not None and self._attempt(self._after_compiled, call, result)
            self._set_mode(not has_trained and (was_on or is_noted))
            self._leave()

        return on_result

    def _before_compiled(self, function: Any, args: Any, kwargs: Any) -> CompiledCall:
        entry = self._entry(function, mapped((args, kwargs, None), self.stand_in))
        call = CompiledCall(entry, (args, kwargs), self.modules, self._updates_weights)
        self.weights.update((id(each), each) for each in call.weights)
        if call.has_trained_before:
            self._listener.before_backward()
        return call

    def _after_compiled(self, call: CompiledCall, result: Any) -> bool:
        """Whether it ran a backward pass."""
        if not call.finish():
            self._add(call.entry, (), result)
            return False
        if not call.has_trained_before:
            self._listener.before_backward()
        losses = [each for each in tensors_in(result) if each.numel() == 1][:1]
        # Its gradients may be gone by now, but then its weights show them.
        evidence = [*(each.grad for each in call.weights if each.grad is not None), *call.weights]
        self._listener.after_backward(([Made(call.entry, 0)], None), losses, evidence)
        return True

    def _entry(self, function: Any, given: Any) -> Entry:
        self.count += 1
        return Entry(self.count, function, given, frames_between(sys._getframe(2), self.outermost))

    def _add(self, entry: Entry, args: Any, result: Any) -> None:
        made = self._made
        for position, tensor in enumerate(entry.outputs(args, result)):
            is_weight = tensor.requires_grad and tensor.is_leaf and id(tensor) in self.weights
            if not is_weight:
                key = id(tensor)
                made[key] = weakref.ref(tensor, lambda _, key=key: made.pop(key, None)), Made(entry, position)  # type: ignore[misc]
        if self._whole_script:
            self._generations[-1].add(entry)

    def on_function(self, function: Any, args: Any, kwargs: Any) -> Any:
        if self._is_inside or self.error or self._thread is None or hasattr(function, "is_stand_in"):
            return function(*args, **kwargs)
        self._calls_without_gradient += not torch.is_grad_enabled()
        name, entry = getattr(function, "__name__", ""), None
        writes, draws, picks = _kind(name)
        writes = (writes or kwargs.get("inplace", False)) and bool(args) and isinstance(args[0], torch.Tensor)
        state = RandomState.now(with_python=False) if draws else None
        if writes:
            entry = self._attempt(self._before_write, function, args, kwargs)
        result = function(*args, **kwargs)
        if name in _COLLECTIVES:
            self._attempt(self._keep_as_they_are, args)
        elif (
            writes
            or isinstance(result, torch.Tensor)
            or (type(result) is not torch.Size and isinstance(result, tuple | list))
        ):
            self._attempt(self._after_function, entry, function, args, kwargs, result, (writes, picks), state)
        elif type(result) is float and name in ("item", "__float__") and not self._whole_script:
            self.taken_out.append((self.stand_in(args[0]), result))
        return result

    def _attempt(self, action: Callable[..., Any], *args: Any) -> Any:
        try:
            return action(*args)
        except Exception as error:
            self.error = error
            return None

    def _before_write(self, function: Any, args: Any, kwargs: Any) -> Entry | None:
        target = args[0]
        given = mapped((args, kwargs, target._base), self.stand_in)
        if isinstance(given[0][0], Outsider):
            needs_gradient = any(each.requires_grad for each in tensors_in((args[1:], kwargs), depth=2))
            if target.requires_grad or (not needs_gradient and (self._whole_script or target.numel() > _LARGE)):
                return None
            given = (Outsider(target.clone(), 0), *given[0][1:]), given[1], None
        entry = self._entry(function, given)
        entry.writes = True
        return entry

    def _after_function(
        self, entry: Entry | None, function: Any, args: Any, kwargs: Any, result: Any, kind: Any, state: Any
    ) -> None:
        writes, picks = kind
        is_beyond = False
        if self._whole_script and not writes and not any(each.requires_grad for each in tensors_in(result, depth=2)):
            self._plain_calls += 1
            is_beyond = self._plain_calls > _MOST_PLAIN_CALLS or not torch.is_grad_enabled()
        if is_beyond or kwargs.get("generator") is not None or "out" in kwargs:
            self._keep_as_they_are(result)
            return
        if not writes:
            parts: list[Any] = []
            given = mapped((args, kwargs, None), lambda each: parts.append(self.stand_in(each)) or parts[-1])  # type: ignore[func-returns-value]
            is_data = picks and all(isinstance(each, Outsider) and not each.tensor.requires_grad for each in parts)
            is_gradient = getattr(getattr(function, "__self__", None), "__name__", "") in ("grad", "_base")
            entry = self._entry(function, given) if parts and not (is_data or is_gradient) else None
        if entry is not None:
            entry.random = state
            self._add(entry, args, result)

    def _keep_as_they_are(self, tensors: Any) -> None:
        """Keeps the tensors that cannot be made again."""
        for tensor in tensors_in(tensors, depth=2):
            self._made.pop(id(tensor), None)

    def _on_batch(self, function: Any, args: Any, kwargs: Any, was_on: bool) -> Any:
        self._hears_after_update = False
        return self._unnoted(function, args, kwargs, was_on or torch.is_grad_enabled())

    def _around_update(self, is_over: bool) -> None:
        """With no DataLoader to say when the next batch is made, all that follows the update may be making it."""
        if torch.compiler.is_compiling() or not self._hears_after_update or self._is_inside or self.error:
            return
        self._hears_after_update = self._calls_without_gradient <= _MOST_WITHOUT_GRADIENT
        self._calls_without_gradient = 0
        self._set_mode(is_over and self._hears_after_update and threading.get_ident() == self._thread)

    def _unnoted(self, function: Any, args: Any, kwargs: Any, was_on: bool) -> Any:
        """Runs unnoted what makes several calls for each weight, and computes nothing."""
        try:
            return function(*args, **kwargs)
        finally:
            self._set_mode(was_on)

    def _on_module(self, function: Any, args: Any, kwargs: Any, was_on: bool) -> Any:
        # In a script, a module with no weights may be a transform of the data, and no start of a step.
        is_noted = not self._whole_script or (torch.is_grad_enabled() and (was_on or _has_weights(args[0])))
        try:
            entry = self._attempt(self._before_module, function, args, kwargs) if is_noted else None
            result = function(*args, **kwargs)
            if entry is not None:
                self._attempt(self._add, entry, args, result)
            return result
        finally:
            self._set_mode(was_on or is_noted)

    def _before_module(self, function: Any, args: Any, kwargs: Any) -> Entry:
        contents = self.modules.contents_of(args[0])
        entry = self._entry(function, mapped((args, kwargs, None), self.stand_in))
        entry.module, entry.modules = args[0], args[:1]
        entry.buffers, entry.random = contents.save_buffers(), RandomState.now()
        self.weights.update((id(each), each) for each in contents.weights())
        self._has_modules = True
        return entry

    def _on_custom(self, function: Any, args: Any, kwargs: Any, was_on: bool) -> Any:
        """Handles a custom gradient, or a gradient that is itself differentiated."""
        entry = (
            self._attempt(lambda: self._entry(function, mapped((args, kwargs, None), self.stand_in)))
            if was_on
            else None
        )
        if entry is not None:
            entry.random = RandomState.now()
        try:
            result = function(*args, **kwargs)
            if entry is not None:
                self._attempt(self._add, entry, args, result)
            return result
        finally:
            self._set_mode(was_on)

    def _on_grad(self, function: Any, args: Any, kwargs: Any, was_on: bool) -> Any:
        if kwargs.get("create_graph"):
            return self._on_custom(function, args, kwargs, was_on)
        seeds = args[2] if len(args) > 2 else kwargs.get("grad_outputs")
        return self._differentiate(function, args, kwargs, seeds)

    def _on_backward(self, function: Any, args: Any, kwargs: Any, was_on: bool) -> Any:
        seeds = args[1] if len(args) > 1 else kwargs.get("gradient", kwargs.get("grad_tensors"))
        return self._differentiate(function, args, kwargs, seeds)

    def _differentiate(self, function: Any, args: Any, kwargs: Any, seeds: Any) -> Any:
        """The mode stays off until the next module is called: an optimizer makes many small calls."""
        self._attempt(self._listener.before_backward)
        result = function(*args, **kwargs)
        losses = tensors_in(args[0] if args else kwargs.get("tensors", kwargs.get("outputs")), depth=2)
        gradients = None if result is None else tensors_in(result, depth=2)
        self._attempt(lambda: self._listener.after_backward(mapped((losses, seeds), self.stand_in), losses, gradients))
        self._set_mode(self._whole_script and not self._has_modules)
        return result
