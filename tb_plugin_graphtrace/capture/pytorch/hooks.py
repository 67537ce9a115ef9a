"""Tells `graphtrace run` what a PyTorch script does: its optimizers' steps, and its calls of modules.

Each hook does nothing while torch.compile traces it, and is never compiled itself.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.optim.optimizer import Optimizer

from ..patches import Patches
from ..run.candidates import Candidate, Rank, Shape
from ..run.finder import StepFinder
from ..sources import OWN_FOLDER
from .modules import members_of
from .workers import time_workers

set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame
_is_compiling = getattr(torch.compiler, "is_dynamo_compiling", None) or torch._utils.is_compiling


def watch(module: Any, finder: StepFinder, patches: Patches, leave: Callable[[str], None]) -> None:
    hooks = _Hooks(finder)
    hooks.install(patches)
    time_workers()

    def start_profiler(start: Callable[..., Any], profile: Any) -> Any:
        if not sys._getframe(2).f_code.co_filename.replace("\\", "/").startswith(OWN_FOLDER):
            leave("has a profiler of its own")
        return start(profile)

    patches.wrap(torch.profiler.profile, "start", start_profiler)


def _is_model(module: Any) -> bool:
    """Unlike a loss, or a transform of the data."""
    return isinstance(module, torch.jit.ScriptModule) or any(
        each._parameters or each._buffers or "quantized" in type(each).__module__ for each in members_of(module)
    )


def _has_compiled() -> bool:
    return any(getattr(sys.modules.get("torch._dynamo.utils"), "counters", {}).values())


class _Hooks:
    def __init__(self, finder: StepFinder) -> None:
        self._finder = finder
        self._has_optimizer = False
        self._watches_modules = True
        self._open: set[str] = set()  # the hooks that are under way, since they may nest
        self._of_modules = Patches()

    def install(self, patches: Patches) -> None:
        module, loader = torch.nn.Module, torch.utils.data.DataLoader
        add_profiling = Optimizer.profile_hook_step

        def hook_step(step: Callable[..., Any]) -> Callable[..., Any]:
            """PyTorch calls this for each class of optimizer, as it makes the first."""
            self._has_optimizer = True
            return self._after(add_profiling(step), "step", self._on_step)

        patches.put(Optimizer, "profile_hook_step", staticmethod(hook_step))
        patches.put(torch.autograd, "backward", self._after(torch.autograd.backward, "backward", self._on_backward))
        patches.put(module, "train", self._after(module.train, "train", self._on_mode))
        patches.put(loader, "__iter__", self._after(loader.__iter__, "iter", self._on_epoch))
        self._of_modules.put(module, "__call__", self._around(module.__call__))
        self._finder.when_done.append(self._stop_watching_modules)
        codes = module.train.__code__, module.__call__.__code__

        def keep_from_compiler(eval_frame: Any) -> None:
            for code in codes:
                eval_frame.skip_code(code)

        patches.when_imported("torch._dynamo.eval_frame", keep_from_compiler)

    def _stop_watching_modules(self) -> None:
        self._watches_modules = False
        if not _has_compiled():  # or it would compile again
            self._of_modules.restore()

    def _after(self, function: Callable[..., Any], name: str, report: Callable[[Any], None]) -> Callable[..., Any]:
        """Reports the first argument of each outermost call that returns."""
        finder, under_way = self._finder, self._open

        @functools.wraps(function)
        def hooked(*arguments: Any, **keywords: Any) -> Any:
            if _is_compiling() or name in under_way or not finder.is_on:
                return function(*arguments, **keywords)
            under_way.add(name)
            try:
                result = function(*arguments, **keywords)
            finally:
                under_way.discard(name)
            compiler = set_eval_frame(None)
            try:
                report(arguments[0] if arguments else None)
            finally:
                set_eval_frame(compiler)
            return result

        return hooked

    def _around(self, call: Callable[..., Any]) -> Callable[..., Any]:
        finder, thread = self._finder, self._finder.thread

        @functools.wraps(call)
        def hooked(module: Any, /, *arguments: Any, **keywords: Any) -> Any:
            if _is_compiling() or not self._watches_modules or thread.inside is not None:
                return call(module, *arguments, **keywords)
            set_eval_frame(compiler := set_eval_frame(None))
            if compiler or (candidate := self._candidate_for(module)) is None:
                return call(module, *arguments, **keywords)
            return finder.call(candidate, call, module, *arguments, **keywords)

        return hooked

    def _candidate_for(self, module: Any) -> Candidate | None:
        """Gives a module's candidate if the call is a sign of inference. A training step is known by its optimizer."""
        state = vars(module)
        if state.get("_is_replica") or (self._has_optimizer and state.get("training") and torch.is_grad_enabled()):
            return None
        if torch._C._get_tracing_state():
            return None
        if known := self._finder.candidates.get(key := (id(module), id(type(module)))):
            return known
        if "_modules" not in state or not _is_model(module):
            return None
        name = type(dict(state["_modules"].items()).get("_orig_mod", module)).__name__
        return self._finder.add(key, Candidate("torch", f"call of {name}", Shape.CALL))

    def _on_step(self, optimizer: Any) -> None:
        finder, key = self._finder, (id(optimizer), id(type(optimizer)))
        title = f"step of {type(optimizer).__name__}"
        known = finder.candidates.get(key) or finder.add(key, Candidate("torch", title, Shape.UPDATE, Rank.TRAINING))
        finder.update(known)

    def _on_backward(self, tensors: Any) -> None:
        if not self._has_optimizer:
            self._finder.update_by_gradients("torch")

    def _on_mode(self, module: Any) -> None:
        if getattr(module, "training", True):
            self._finder.resume()
        else:
            self._finder.pause("evaluation")

    def _on_epoch(self, loader: Any) -> None:
        self._finder.pause("epoch")
