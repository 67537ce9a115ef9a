"""What a recording needs from a framework, and the choice between TensorFlow and JAX."""

import sys
from collections.abc import Callable
from typing import Any, Protocol

from tensorboard.compat.proto.config_pb2 import RunMetadata

from .logs import Files
from .problems import Problems


class Backend(Protocol):
    logs_graphs: bool  # or else they are inside its profile

    def files_for(self, logdir: str) -> Files:
        """The framework's own way to write there, with its credentials, if it has one."""

    def watch_compilation(self) -> None:
        """Called before the first step, since a function is optimized when it first runs."""

    def pause(self) -> None:
        """Called when the chosen steps are still far off, so that those in between cost nothing."""

    def watch_calls(self) -> None:
        """Called before the first chosen step."""

    def stop_watching(self) -> None: ...

    def graphs(self, problems: Problems) -> dict[str, RunMetadata]:
        """The functions that ran, by name."""

    def input_pipelines(self) -> list[list[dict[str, object]]]:
        """The user's functions in each pipeline that is being read, as formats/annotations.py describes them."""

    def start_profiler(self, folder: str) -> None: ...

    def stop_profiler(self) -> None: ...

    def wait_for_devices(self) -> None: ...

    def begin_step(self, name: str, number: int) -> Callable[[bool], None]:
        """Opens a step marker. The result closes it, and is told whether the step took place."""


def load(name: str) -> Backend:
    if name == "tensorflow":
        from .tensorflow_backend import TensorFlowBackend

        return TensorFlowBackend()
    if name == "jax":
        from .jax_backend import JaxBackend

        return JaxBackend()
    raise ValueError(f"only TensorFlow and JAX can be recorded, not {name}")


def name_for(subject: object = None) -> str:
    """The framework that runs a model or function; without one, the framework that the script uses."""
    packages = {cls.__module__.partition(".")[0] for cls in type(subject).__mro__}
    if "keras" in packages:
        return str(sys.modules["keras"].backend.backend())
    if packages & {"tensorflow", "tf_keras"}:
        return "tensorflow"
    if packages & {"jax", "jaxlib"}:
        return "jax"
    if "tensorflow" not in sys.modules:
        return "jax" if "jax" in sys.modules else "tensorflow"
    # JAX scripts often import TensorFlow for tf.data, and TensorFlow imports JAX without starting it.
    jax_started = getattr(sys.modules.get("jax._src.xla_bridge"), "backends_are_initialized", bool)
    keras_backend = getattr(sys.modules.get("keras.src.backend"), "backend", str)
    return "jax" if jax_started() or keras_backend() == "jax" else "tensorflow"


def is_keras_model(subject: Any) -> bool:
    return any(
        cls.__name__ == "Model" and cls.__module__.startswith(("keras.", "tf_keras.")) for cls in type(subject).__mro__
    )
