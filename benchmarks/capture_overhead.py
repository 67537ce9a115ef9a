"""Measures what capture costs outside the chosen steps, and prints one JSON object. Needs TensorFlow.

Each round times a short stretch of training in every variant, in a shuffled order, so that a slow spell of the machine
hits them alike. A figure is the median over rounds of the variant's time divided by the plain time. `control` is a
second plain run: its distance from 1 is the noise.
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
STEPS = 40
NEVER = (10**9, 10**9)


class EpochTimer(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        self.start = time.perf_counter()

    def on_epoch_end(self, epoch, logs=None):
        self.seconds = time.perf_counter() - self.start


class Workload:
    """A small model: the shorter the step, the more a fixed cost per step shows."""

    def __init__(self, logdir):
        self.logdir = logdir
        self.batch = tf.random.normal((BATCH, 128)), tf.random.normal((BATCH, 10))
        self.data = tf.data.Dataset.from_tensors(self.batch).repeat(STEPS)
        self.model = keras.Sequential([keras.Input((128,)), keras.layers.Dense(256, "relu"), keras.layers.Dense(10)])
        self.model.compile("adam", "mse")
        self.train_step = tf.function(self.model.train_step)

    def fit(self, chosen=None):
        """The second epoch's time, which holds none of the chosen steps."""
        timer = EpochTimer()
        callbacks = [capture.GraphTraceCallback(self.logdir, chosen)] if chosen else []
        self.model.fit(self.data, epochs=2, shuffle=False, verbose=0, callbacks=[*callbacks, timer])
        return timer.seconds

    def plain_loop(self):
        start = time.perf_counter()
        for _ in range(STEPS):
            self.train_step(self.batch)
        return time.perf_counter() - start

    def traced_loop(self):
        with capture.trace(self.logdir, NEVER) as trace:
            start = time.perf_counter()
            for _ in range(STEPS):
                with trace.step():
                    self.train_step(self.batch)
            return time.perf_counter() - start


def compare(plain, variants, rounds, rng):
    runs = {"plain": plain, "control": plain, **variants}
    seconds = {name: [] for name in runs}
    for _ in range(rounds + 1):
        for name in rng.permutation(list(runs)):
            seconds[name].append(runs[name]())
    baseline = np.array(seconds.pop("plain")[1:])  # The first round traces.
    result = {"plain_step_us": round(float(np.median(baseline)) / STEPS * 1e6)}
    for name, times in seconds.items():
        ratios = np.array(times[1:]) / baseline
        interval = np.percentile(np.median(rng.choice(ratios, (2000, rounds)), axis=1), [2.5, 97.5])
        result[name] = {"ratio": round(float(np.median(ratios)), 4), "interval_95": interval.round(4).tolist()}
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    rounds = parser.parse_args().rounds
    warnings.filterwarnings("ignore", ".*nothing was recorded", capture.CaptureWarning)
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as logdir:
        work = Workload(logdir)
        variants = {"before_chosen_steps": lambda: work.fit(NEVER), "after_chosen_steps": lambda: work.fit((1, 1))}
        callback = compare(work.fit, variants, rounds, rng)
        loop = compare(work.plain_loop, {"before_chosen_steps": work.traced_loop}, 3 * rounds, rng)
    versions = {"tensorflow": tf.__version__, "keras": keras.version()}
    print(json.dumps({**versions, "rounds": rounds, "callback": callback, "loop": loop}))


if __name__ == "__main__":
    main()
