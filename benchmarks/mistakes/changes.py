"""Records a script, changes it, and records it again: python changes.py OUT NAME ...

OUT/NAME gets the logs `before`, for a fix also `after`, and truth.json with the iterations of both scripts by
their own clock, with no profiler. They take turns for that, since a machine's speed drifts. A near miss gets only the
logs `before`.
"""

import gc
import json
import linecache
import runpy
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import clocked
import numpy as np
from pasting import pasted

import tb_plugin_graphtrace as graphtrace

HERE = Path(__file__).parent
_LEAST_ROUNDS, _SECONDS_OF_ROUNDS = 3, 4
# These mostly get one number. It is that of the middle one of three recordings, since a machine's speed drifts.
_NUMBERED_KINDS = ("", "between_steps", "slow_steps", "sync")
RECORDINGS = ("before", "before_2", "before_3")
_HEAP_BYTES = 3 << 30


class Change(NamedTuple):
    """A finding of this `kind` predicts it, or else `what_if`. With no `edits`, the finding's code is pasted."""

    script: str
    kind: str = ""
    edits: Mapping[str, str] = {}
    what_if: Mapping[str, Any] = {}
    first: Mapping[str, str] = {}  # edits that come before all else


def scaling(script: str, edits: Mapping[str, str], scale: Mapping[str, float] | None = None, by: float = 1) -> Change:
    """The factors are what a user knows beforehand: the ratio of the arithmetic, or of the time to read a batch."""
    return Change(script, edits=edits, what_if={"scale": scale, "scale_input": by})


_EAGERLY = "config.run_functions_eagerly(True)"
_FUSED = "nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)"
_DISTANCES = "tf.reduce_sum(x * x, -1, True) - 2 * x @ tf.transpose(self.centres) + tf.reduce_sum(self.centres**2, -1)"
CHANGES = {
    "torch: workers": Change("torch_no_workers", "input_wait"),
    "torch: more workers": Change("torch_few_workers", "input_wait"),
    "torch: fused optimizer": Change("torch_optimizer_loop", "optimizer_loop"),
    "torch: no anomaly detection": Change("torch_anomaly", "debugging"),
    "torch: float32": Change("torch_float64", "float64", {".double()": ".float()", "512))\nfor": "512)).float()\nfor"}),
    "torch: fused attention": Change(
        "torch_attention",
        "attention",
        {"(q @ k.transpose(-2, -1) / 32**0.5).masked_fill(FUTURE, -1e9).softmax(-1) @ v": _FUSED},
    ),
    "torch: no_grad": Change("torch_evaluation", "unused_gradients"),
    "torch: detached sum": Change("torch_running_loss", "graph_kept"),
    "torch: narrower block": scaling("torch_wide", {"= 2048": "= 1024"}, {"wide/": 0.5}),
    "torch: wider block": scaling("torch_wide", {"= 2048": "= 3072"}, {"wide/": 1.5}),
    "torch: large block removed": scaling("torch_deep", {'["small", "large"]': '["small"]'}, {"large/": 0}),
    "keras: parallel map": Change("keras_sequential_map", "input_wait"),
    "keras: prefetch": Change("keras_no_prefetch", "input_wait", {"(options)": "(options).prefetch(tf.data.AUTOTUNE)"}),
    "keras: cache": Change("keras_no_cache", "input_wait"),
    "keras: not eagerly": Change("keras_run_eagerly", "not_compiled"),
    "keras: steps_per_execution": Change("keras_short_steps", "short_steps"),
    "keras: predict_on_batch": Change("keras_predict", "predict_in_loop"),
    "keras: smaller kernel": scaling("keras_cnn", {"= 5, ": "= 3, "}, {"second/convolution": 9 / 25}),
    "keras: larger kernel": scaling("keras_cnn", {"= 5, ": "= 7, "}, {"second/convolution": 49 / 25}),
    "keras: layer removed": scaling("keras_cnn", {"5, True": "5, False"}, {"third/": 0}),
    "keras: faster input": scaling("keras_slow_cnn", {"0.08": "0.048"}, by=0.6),
    "keras: input no longer the bound": scaling("keras_slow_cnn", {"0.08": "0.004"}, by=0.05),
    "keras: smaller kernel, slow input": scaling("keras_slow_cnn", {"= 5, ": "= 3, "}, {"second/convolution": 9 / 25}),
    "keras: distances from one product": scaling(
        "keras_distances",
        {"tf.reduce_sum(tf.square(x[:, None, :] - self.centres), axis=-1)": _DISTANCES},
        {"distances": 0.05},
    ),
    "tf: tf.function": Change("tf_eager", "not_compiled"),
    "tf: number as tensor": Change("tf_python_number", "retracing"),
    "tf: reduce_retracing": Change("tf_shapes", "retracing"),
    "tf: function made once": Change("tf_made_anew", "retracing"),
    "tf: no checks": Change("tf_check_numerics", "debugging"),
    "tf: float32": Change("tf_float64", "float64", {"tf.float64": "tf.float32"}),
    "tf: narrower tower": scaling("tf_towers", {"= 2000": "= 500"}, {"wide/": 0.25}),
    "jax: jit": Change("jax_eager", "not_compiled"),
    "jax: jit for the update": Change("jax_eager_update", "not_compiled"),
    "jax: jit enabled": Change("jax_disable_jit", "not_compiled"),
    "jax: padding": Change("jax_shapes", "retracing"),
    "jax: number not static": Change("jax_static_number", "retracing"),
    "jax: float32": Change("jax_float64", "float64"),
    "jax: loss read later": Change(
        "jax_waits_for_loss",
        "sync",
        {"losses.append(float(value))": "losses.append(value)\n    float(losses[max(len(losses) - 3, 0)])"},
    ),
    "jax: block removed": scaling("jax_blocks", {"2048, 1024": "2048"}, {"block2": 0}),
    "jax: narrower block": scaling("jax_blocks", {"2048,": "1024,"}, {"block1": 0.5}),
    "torch: fused AdamW": Change("torch_encoder", "optimizer_loop"),
    "torch: no logging": Change("torch_encoder", "between_steps", {"6, 0.04": "6, 0"}, first={"6, 0": "6, 0.04"}),
    "torch: smaller kernel": scaling("torch_cnn", {"= 5": "= 3"}, {"3/conv2d": 9 / 25}),
    "keras: branch removed": scaling("keras_branches", {'"abc"': '"ab"'}, {"_c/": 0}),
    "jax: smaller kernel": scaling("jax_cnn", {"= 5, ": "= 3, "}, {r"second\W.*conv": 9 / 25}),
    "jax: no reading": Change("jax_cnn", "between_steps", {"5, 0.02": "5, 0"}, first={"5, 0": "5, 0.02"}),
    "keras: parallel interleave": Change("keras_interleave", "input_wait"),
    "tf: functions compiled again": Change(
        "tf_check_numerics", "not_compiled", first={"debugging.enable_check_numerics()": _EAGERLY}
    ),
    "tf: fused by XLA": Change("tf_tiny_ops", "tiny_ops", {"@tf.function": "@tf.function(jit_compile=True)"}),
    "torch: uploads in the background": Change(
        "torch_uploads", "slow_steps", {"  upload(loss.item())": "  background.submit(upload, loss.item())"}
    ),
    "torch: frozen heap": Change(
        "torch_garbage", "slow_steps", {"for number, x": "gc.collect()\ngc.freeze()\nfor number, x"}
    ),
    "torch: a block a quarter narrower": scaling("torch_wide", {"= 2048": "= 1536"}, {"wide/": 0.75}),
    "torch: a smaller batch": scaling("torch_cnn", {"(24, ": "(16, "}, {".": 2 / 3}),
    "tf: wider tower": scaling("tf_towers", {"= 2000": "= 3000"}, {"wide/": 1.5}),
    "tf: a tower a quarter narrower": scaling("tf_towers", {"= 2000": "= 1500"}, {"wide/": 0.75}),
    "jax: wider block": scaling("jax_blocks", {"2048,": "3072,"}, {"block1": 1.5}),
    "jax: larger kernel": scaling("jax_cnn", {"= 5, ": "= 7, "}, {r"second\W.*conv": 49 / 25}),
    "torch: a larger batch": scaling("torch_cnn", {"(24, ": "(36, "}, {".": 1.5}),
    "torch: fewer layers": scaling("torch_encoder", {"6, 0": "5, 0"}, {r"layers\W5": 0, "AdamW": 5 / 6}),
    "keras: branch added": scaling("keras_branches", {'"abc"': '"abcd"'}, {"_c/": 2}),
    "keras: slower input": scaling("keras_slow_cnn", {"0.08": "0.1"}, by=1.25),
    "jax: layer removed": scaling("jax_cnn", {', "third": (3, 3, 32, 32)': ""}, {"third": 0}),
    "jax: a larger batch": scaling("jax_blocks", {"(256, ": "(384, "}, {"jvp": 1.5}),
    "torch: a history of numbers": Change("torch_history", "leak", {"result.detach().clone()": "float(result.mean())"}),
}
# Each looks like a mistake of these kinds, and is none.
NEAR_MISSES = {
    "torch: a loss of many terms": Change(
        "torch_running_loss",
        "graph_kept unused_gradients optimizer_loop debugging float64",
        {
            "model(x).square().mean()": "sum(each.mean() for each in model(x).square().split(8))",
            "+= loss": "+= loss.item()",
        },
    ),
    "torch: a gradient that comes later": Change(
        "torch_evaluation",
        "unused_gradients",
        {".eval()": "\noptimizer = torch.optim.SGD(model.parameters())"},
    ),
    "torch: a quick dataset": Change(
        "torch_no_workers",
        "input_wait",
        {"time.sleep(0.008)": "pass", "optimizer.step()": "optimizer.step()\n    time.sleep(0.05)"},
    ),
    "torch: an optimizer that cannot be fused, a switch that is off and a loss in float64": Change(
        "torch_optimizer_loop",
        "optimizer_loop debugging float64",
        {".Adam(": ".RMSprop(", ".mean()": ".mean().double()", "model =": "torch.set_anomaly_enabled(False)\nmodel ="},
    ),
    "torch: a history that keeps only the last": Change(
        "torch_history", "leak", {"append(": "clear()\n    history.append("}
    ),
    "torch: a softmax over classes": Change(
        "torch_attention", "attention", {".softmax(-1) @ v": ".tanh() @ v", "model(x)": "model(x).softmax(-1)"}
    ),
    "torch: an upload that takes no time": Change("torch_uploads", "slow_steps between_steps", {"4, 0.04": "4, 0"}),
    "torch: a collection of the young": Change("torch_garbage", "slow_steps", {"gc.collect()": "gc.collect(0)"}),
    "keras: a map that is random, in long steps": Change(
        "keras_no_cache", "input_wait short_steps not_compiled", {"tf.tile(x,": "tf.tile(x + tf.random.normal([512]),"}
    ),
    "keras: an interleave that keeps up": Change("keras_interleave", "input_wait", {"0.06": "0.001"}),
    "keras: a map that keeps up": Change("keras_sequential_map", "input_wait", {"0.08": "0.001"}),
    "keras: a quick generator with no prefetch": Change(
        "keras_no_prefetch", "input_wait", {"time.sleep(0.012)": "pass"}
    ),
    "tf: a loss that is checked, cast to float64 and read": Change(
        "tf_check_numerics",
        "debugging float64 sync not_compiled",
        {
            "debugging.enable_check_numerics()": "config.run_functions_eagerly(False)",
            "return loss": 'return tf.cast(tf.debugging.check_numerics(loss, "loss"), tf.float64)',
            "= train(x)": "= train(x).numpy()",
        },
    ),
    "tf: a short simulation": Change("tf_tiny_ops", "tiny_ops", {"300": "10"}),
    "keras: predict before the loop": Change(
        "keras_predict",
        "predict_in_loop retracing not_compiled",
        {
            "model.predict(x, verbose=0)": "model.predict_on_batch(x)",
            "for x": "model.predict(np.ones((1, 512)))\nfor x",
        },
    ),
    "tf: two traces that take turns": Change(
        "tf_python_number", "retracing not_compiled", {"0.01 / (1 + number)": "0.01 / (1 + number % 2)"}
    ),
    "jax: a number that is not static": Change(
        "jax_static_number", "retracing not_compiled float64", {"partial(jax.jit, static_argnums=2)": "jax.jit"}
    ),
    "jax: a wait that hides nothing": Change("jax_waits_for_loss", "sync", {"time.sleep(0.01)": "pass"}),
}


def run(script: Path, **settings: Any) -> float:
    """Gives the iteration, in microseconds."""
    clocked.current.set(clocked.Run(**settings))
    try:
        runpy.run_path(str(script))
    finally:
        _reset_switches()
        linecache.clearcache()
        if "gc.freeze()" in script.read_text():
            gc.unfreeze()
        gc.collect()
    return clocked.current.get().iteration_us


def in_short_turns(before: Path, after: Path) -> list[dict[str, float]]:
    """Keeps both scripts alive, which suits those that set no switch and leave no work running in the background."""
    first, second = threading.Semaphore(1), threading.Semaphore(0)

    def take_turns(script: Path, turns: clocked.Turns) -> list[float]:
        clocked.current.set(turns)
        turns.own.acquire()
        try:
            runpy.run_path(str(script))
        finally:
            turns.other.release(turns.COUNT)
        return turns.iterations_us[1:]

    with ThreadPoolExecutor(2) as pool:
        times = pool.map(take_turns, (before, after), (clocked.Turns(first, second), clocked.Turns(second, first)))
        truth = [{"before_us": one, "after_us": other} for one, other in zip(*times, strict=True)]
    gc.collect()  # TensorFlow hangs if it frees an iterator that calls Python only as Python exits.
    return truth


def in_whole_turns(before: Path, after: Path, most_rounds: int) -> list[dict[str, float]]:
    truth, until = [], time.monotonic() + _SECONDS_OF_ROUNDS
    while len(truth) < most_rounds and (len(truth) < _LEAST_ROUNDS or time.monotonic() < until):
        truth.append({"before_us": run(before), "after_us": run(after)})
    return truth


def _reset_switches() -> None:
    if torch := sys.modules.get("torch"):
        torch.autograd.set_detect_anomaly(False)
    if tensorflow := sys.modules.get("tensorflow"):
        tensorflow.debugging.disable_check_numerics()
        tensorflow.config.run_functions_eagerly(False)
    if jax := sys.modules.get("jax"):
        jax.config.update("jax_enable_x64", False)
        jax.config.update("jax_disable_jit", False)


def changed(source: str, change: Change, logdir: Path) -> str:
    if not change.edits:
        fix = next(each.fix for each in graphtrace.load(logdir).findings() if each.kind == change.kind)
        return pasted(source, fix.code, fix.source.line)
    return edited(source, change.edits)


def edited(source: str, edits: Mapping[str, str]) -> str:
    for old, new in edits.items():
        assert old in source, old
        source = source.replace(old, new)
    return source


def record(name: str, out: Path, most_rounds: int = 9, **settings: Any) -> None:
    change, folder = CHANGES[name], out / name
    before, after = folder / "before.py", folder / "after.py"
    folder.mkdir(parents=True)
    before.write_text(edited((HERE / f"{change.script}.py").read_text(), change.first))
    run(before, logdir=str(folder / "before"), **settings)
    after.write_text(changed(before.read_text(), change, folder / "before"))
    if change.kind:
        run(after, **{"logdir": str(folder / "after"), "steps": 26, **settings})
    is_numbered = most_rounds > 0 and change.kind in _NUMBERED_KINDS
    if is_numbered:
        for again in RECORDINGS[1:]:
            run(before, logdir=str(folder / again), **settings)
    is_plain = is_numbered and "gc.freeze()" not in after.read_text()
    truth = in_short_turns(before, after) if is_plain else in_whole_turns(before, after, most_rounds)
    (folder / "truth.json").write_text(json.dumps(truth))


def record_near_miss(name: str, out: Path, **settings: Any) -> None:
    change, folder = NEAR_MISSES[name], out / name
    folder.mkdir(parents=True)
    (folder / "before.py").write_text(edited((HERE / f"{change.script}.py").read_text(), change.edits))
    run(folder / "before.py", **{"logdir": str(folder / "before"), "steps": 19, **settings})


if __name__ == "__main__":
    # A profiler's small blocks split the free large ones, and the heap would fault new pages in each profiled step.
    np.ones(_HEAP_BYTES, np.uint8)
    for each in sys.argv[2:]:
        (record if each in CHANGES else record_near_miss)(each, Path(sys.argv[1]))
