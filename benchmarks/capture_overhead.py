"""Measures what capture costs outside the chosen steps, and prints one JSON object. Needs TensorFlow.

A machine's speed drifts by more than 1% within a second, so whole runs cannot show a cost that small. Each round times
a few steps with capture and a few without, in a shuffled order. A figure is the median over rounds of their ratio.
`control` compares two plain runs: its distance from 1 is the noise.
"""

import argparse
import json
import tempfile
import time
import warnings

import keras
import numpy as np
import tensorflow as tf

from tb_plugin_graphtrace import capture

BATCH = 128
STEPS_PER_ROUND = 4
WARM_UP_STEPS = 20
NEVER = (10**9, 10**9)


def time_steps(step):
    start = time.perf_counter()
    for _ in range(STEPS_PER_ROUND):
        step()
    return (time.perf_counter() - start) / STEPS_PER_ROUND


class Workload:
    """A small model: the shorter the step, the more a fixed cost per step shows."""

    def __init__(self):
        batch = tf.random.normal((BATCH, 128)), tf.random.normal((BATCH, 10))
        self.batches = iter(tf.data.Dataset.from_tensors(batch).repeat())
        self.model = keras.Sequential([keras.Input((128,)), keras.layers.Dense(256, "relu"), keras.layers.Dense(10)])
        self.model.compile("adam", "mse")
        self.model.make_train_function()
        self.loop_step = tf.function(lambda: self.model.train_step(batch))

    def fit_step(self, *callbacks):
        """The body of the loop in Keras's `fit`, with Keras's own dispatch of callbacks."""
        hooks = keras.callbacks.CallbackList(list(callbacks), add_history=True, model=self.model)
        hooks.on_train_begin()

        def step():
            hooks.on_train_batch_begin(0)
            hooks.on_train_batch_end(0, self.model.train_function(self.batches))

        return step

    def untraced_step(self):
        def step():
            self.loop_step()

        return step

    def traced_step(self, trace):
        def step():
            with trace.step():
                self.loop_step()

        return step


def compare(make_plain_step, step_with_capture, rounds):
    rng = np.random.default_rng(0)
    runs = [make_plain_step(), make_plain_step(), step_with_capture]
    for step in runs * WARM_UP_STEPS:
        step()
    seconds = np.zeros((len(runs), rounds))
    for round_ in range(rounds):
        for run in rng.permutation(len(runs)):
            seconds[run, round_] = time_steps(runs[run])
    result = {"plain_step_us": round(float(np.median(seconds[0])) * 1e6)}
    for name, ratios in zip(("control", "capture"), seconds[1:] / seconds[0], strict=True):
        interval = np.percentile(np.median(rng.choice(ratios, (1000, rounds)), axis=1), [2.5, 97.5])
        result[name] = {"ratio": round(float(np.median(ratios)), 4), "interval_95": interval.round(4).tolist()}
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5000)
    rounds = parser.parse_args().rounds
    warnings.filterwarnings("ignore", ".*nothing was recorded", capture.CaptureWarning)
    result = {"tensorflow": tf.__version__, "keras": keras.version(), "rounds": rounds}
    with tempfile.TemporaryDirectory() as logdir:
        work = Workload()
        for name, chosen in ("callback_before_chosen_steps", NEVER), ("callback_after_chosen_steps", (1, 1)):
            result[name] = compare(work.fit_step, work.fit_step(capture.GraphTraceCallback(logdir, chosen)), rounds)
        with capture.trace(logdir, NEVER) as trace:
            result["loop_before_chosen_steps"] = compare(work.untraced_step, work.traced_step(trace), rounds)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
