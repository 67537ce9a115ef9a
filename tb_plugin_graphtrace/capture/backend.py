"""What a recording needs from a framework."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from .files import Files
from .problems import Problems

if TYPE_CHECKING:
    from tensorboard.compat.proto.config_pb2 import RunMetadata

    from .call_sites import Script
    from .recompiles import Recompiles
    from .settings import Setting
    from .sources import Place


class Backend(abc.ABC):
    """A framework overrides what it has."""

    # Whether it learns the graph by watching one step closely, which must then not be among those that are timed.
    describes_a_step = False
    # The recording sets this. Called just before the script's own profiler starts, it ends ours and writes the logs.
    give_way: Callable[[], None] = staticmethod(lambda: None)
    recompiles: Recompiles | None = None  # if it can tell why a function was compiled again

    def files_for(self, logdir: str) -> Files:
        """The framework's own way to write there, with its credentials, if it has one."""
        return Files()

    def watch_compilation(self) -> None:  # noqa: B027
        """Called once the framework has started, since a function is optimized when it first runs. Perhaps twice."""

    def pause(self) -> None:  # noqa: B027
        """Called when the chosen steps are still far off, so that those in between cost nothing."""

    def describe_step(self, number: int) -> Callable[[bool], None]:
        """Called for the step before the chosen ones. The result is called when that ends."""
        return lambda _took_place: None

    def mark_pause(self) -> None:  # noqa: B027
        """Marks validation or an epoch's end in the profile, which may not show it."""

    def expect_other_threads(self) -> None:  # noqa: B027
        """The steps will run on several threads."""

    def watch_calls(self) -> None:  # noqa: B027
        """Called before the first chosen step."""

    def stop_watching(self) -> None:  # noqa: B027
        """Called last, whatever happened."""

    def can_stop_here(self) -> bool:
        """Whether this thread may stop the profiler."""
        return True

    def can_stop_only_here(self) -> bool:
        return False

    def graphs(self, problems: Problems) -> dict[str, RunMetadata]:
        """The functions that ran, by name, unless they are inside its profile or beside it."""
        return {}

    def input_pipelines(self) -> list[list[dict[str, object]]]:
        """The user's functions in each pipeline that is being read, as formats/annotations.py describes them."""
        return []

    def settings(self, script: Script, pipelines: list[list[dict[str, object]]]) -> Iterable[Setting]:
        """Called before the first chosen step."""
        return ()

    def settings_after_steps(self) -> Iterable[Setting]:
        """Gives the settings that only the chosen steps have shown."""
        return ()

    @abc.abstractmethod
    def places(self, graphs: Mapping[str, RunMetadata], staging: str) -> Iterable[Place]:
        """The file and the line of each statement of the user's that made an op."""

    @abc.abstractmethod
    def start_profiler(self, folder: str) -> None:
        """Raises if the script's own profiler is running."""

    @abc.abstractmethod
    def stop_profiler(self) -> None: ...

    @abc.abstractmethod
    def wait_for_devices(self) -> None: ...

    @abc.abstractmethod
    def begin_step(self, name: str, number: int) -> Callable[[bool], None]:
        """Opens a step marker. The result closes it, and is told whether the step took place."""


def load(name: str) -> Backend:
    if name == "tensorflow":
        from .tensorflow.backend import TensorFlowBackend

        return TensorFlowBackend()
    if name == "jax":
        from .jax.backend import JaxBackend

        return JaxBackend()
    if name in ("torch", "pytorch"):
        from .pytorch.backend import TorchBackend

        return TorchBackend()
    raise ValueError(f"only TensorFlow, JAX and PyTorch can be recorded, not {name}")
