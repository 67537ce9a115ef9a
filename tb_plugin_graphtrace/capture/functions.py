"""Recording one function or model."""

import os
import tempfile
from collections.abc import Callable, Mapping
from typing import Any

from . import backend
from .choice import name_for
from .files import Files
from .logdirs import resolved
from .objects import is_keras_model
from .problems import Problems
from .recording import Recording, Window
from .sources import running_stack


def profile(
    function: Callable[..., Any],
    /,
    *args: Any,
    logdir: str | os.PathLike[str],
    steps: int = 10,
    store_source: bool = True,
    function_kwargs: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> Any:
    """Calls `function(*args, **kwargs)` exactly `steps` times, records that, and returns the last result.

    Under TensorFlow, a Keras model or a plain function runs as a tf.function, since eager ops form no graph.
    `function_kwargs` holds keywords of the function that have the names of ours, such as its own `steps`.
    """
    kwargs.update(function_kwargs or {})
    window = Window.parse((1, steps))
    framework = name_for(function, (*args, *kwargs.values()))
    recording = Recording(os.fspath(logdir), window, framework, function, store_source=store_source)
    result = None
    try:
        step = function
        with recording.problems.attempt("trace the function, so it ran eagerly and has no graph"):
            if framework == "tensorflow":
                from .tensorflow.tracing import as_graph_function

                step = as_graph_function(function, args, kwargs)
            elif framework == "jax" and is_keras_model(function) and len(args) == 1 and not kwargs:
                step = getattr(function, "predict_on_batch")  # noqa: B009 - It is compiled; a direct call is not.
        for _ in range(steps):
            recording.begin_step()
            result = step(*args, **kwargs)
            recording.wait_for_devices()
            recording.end_step()
    finally:
        recording.close()
    return result


def write_graph(
    function: Any,
    /,
    *args: Any,
    logdir: str | os.PathLike[str],
    store_source: bool = True,
    function_kwargs: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> None:
    """Records the graph of a tf.function, a concrete or plain function, or a Keras model, without running it.

    The arguments may be tensors or `tf.TensorSpec`s. A function that has already run or that has an input
    signature needs none, and neither does a Keras model that knows its inputs. `function_kwargs` is as for `profile`.
    """
    from . import code, logs

    kwargs.update(function_kwargs or {})
    logdir = resolved(logdir)
    problems = Problems(logdir)
    events = logs.keras_events(function, problems)
    files = Files()
    with problems.attempt("record the graph"):
        framework = name_for(function, args)
        if framework == "torch" or (is_keras_model(function) and framework != "tensorflow"):
            raise ValueError("only TensorFlow gives a graph without running; use capture.profile")
        from .tensorflow import graphs, tracing

        files = backend.load("tensorflow").files_for(logdir)
        described = graphs.described_for_log(tracing.traces_of(function, args, kwargs), (), problems)
        events += logs.graph_events(described, step=0)
        with problems.attempt("record the source lines"):
            record = code.code_record(function, code.places_in_graphs(described), store_source, running_stack())
            events.append(logs.code_event(record, step=0))
    if events:
        with problems.attempt("write the logs"), tempfile.TemporaryDirectory() as staging:
            logs.write_events(files, logdir, logs.stage_events(events, staging))
    problems.warn()
