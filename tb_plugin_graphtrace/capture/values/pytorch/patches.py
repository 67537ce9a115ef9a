"""Stands in for a few of PyTorch's functions for a while, and steps aside for compiled code."""

import functools
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch
from torch.utils._device import DeviceContext

from ...patches import Patches
from ...variables import variables_of


class StandIns:
    """Each stand-in is called with the function that it stands for, the args and the kwargs."""

    def __init__(self) -> None:
        self._patches: list[tuple[Any, str, Any, Any]] = []  # the owner, the name, the original and ours
        self._hooks: list[Callable[[], Any]] = []  # each registers one, and gives its handle
        self._handles: list[Any] = []

    def add_hook(self, register: Callable[[Any], Any], hook: Callable[..., None]) -> None:
        self._hooks.append(functools.partial(register, hook))

    def add(self, owner: Any, name: str, stand_in: Callable[..., Any]) -> None:
        original = vars(owner)[name]
        function = getattr(original, "__func__", original)

        @functools.wraps(function)
        def patched(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_compiling():
                return function(*args, **kwargs)
            return stand_in(function, args, kwargs)

        patched.is_stand_in = True  # type: ignore[attr-defined]
        self._patches.append(
            (owner, name, original, classmethod(patched) if isinstance(original, classmethod) else patched)
        )

    def apply(self) -> None:
        for owner, name, original, ours in self._patches:
            if vars(owner)[name] is original:
                setattr(owner, name, ours)
        self._handles = self._handles or [register() for register in self._hooks]

    def remove(self) -> None:
        """Whoever has patched one since still calls ours, which must then only hand the call on."""
        for owner, name, original, ours in self._patches:
            if vars(owner)[name] is ours:
                setattr(owner, name, original)
        while self._handles:
            self._handles.pop().remove()


def set_mode(mode: Any, is_on: bool) -> bool:
    """Whether it was on. It lies under the script's own modes, which come and go."""
    modes = [torch._C._pop_torch_function_stack() for _ in range(torch._C._len_torch_function_stack())][::-1]
    others = [each for each in modes if each is not mode]
    was_on = len(others) < len(modes)
    if is_on:
        # The default device's insists on the lowest place. That of `with torch.device` is never entered.
        is_default = bool(others) and isinstance(others[0], DeviceContext) and hasattr(others[0], "old_device")
        others.insert(is_default, mode)
    for each in others:
        torch._C._push_on_torch_function_stack(each)
    return was_on


# Told of a compiled function, its args and its kwargs, it may give what to call with the result.
OnCompiled = Callable[[Any, Any, Any], Callable[[Any], None] | None]


def hear_compiled_calls(on_call: OnCompiled) -> Callable[[], None]:
    """Gives the way to stop. PyTorch has no hook for it, but its wrapper switches Dynamo on and off around a call."""
    module: Any = sys.modules.get("torch._dynamo.eval_frame")
    if (switch := getattr(module, "_maybe_set_eval_frame", None)) is None:
        return lambda: None
    running: dict[FrameType, Callable[[Any], None] | None] = {}

    def heard_switch(callback: Any) -> Any:
        frame = sys._getframe(1)
        if frame in running:
            if (on_result := running.pop(frame)) is not None:
                on_result(dict(variables_of(frame)).get("result"))
        elif "callback" in frame.f_code.co_freevars and "cleanups" in (variables := dict(variables_of(frame))):
            running[frame] = on_call(variables.get("fn"), variables.get("args", ()), variables.get("kwargs", {}))
        return switch(callback)

    module.skip_code(heard_switch.__code__)
    patches = Patches()
    patches.put(module, "_maybe_set_eval_frame", heard_switch)
    return patches.restore
