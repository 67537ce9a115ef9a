"""Predicts changes from the logs of the run before them, and then really makes them."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator

import workloads
from harness import Result, Setup

import tb_plugin_graphtrace as graphtrace

Predictor = Callable[[graphtrace.Report], float | None]


def what_if(scale: dict[str, float] | None = None, scale_input: float = 1.0) -> Predictor:
    return lambda report: report.what_if(scale, scale_input=scale_input).predicted_us


def finding(kind: str) -> Predictor:
    return lambda report: next(each.predicted_us for each in report.findings() if each.kind == kind)


# The factors are what a user knows beforehand: the ratio of the arithmetic, or of the time to read a batch.
PREDICTORS: dict[str, Predictor] = {
    "smaller kernel": what_if({"second/convolution": 9 / 25}),
    "larger kernel": what_if({"second/convolution": 49 / 25}),
    "removed layer": what_if({"third/": 0}),
    "prefetch": finding("input_wait"),
    "faster input": what_if(scale_input=0.5),
    "input no longer the bound": what_if(scale_input=0.05),
    "smaller kernel behind a slow input": what_if({"second/convolution": 9 / 25}),
    "no logging": finding("between_steps"),
    "narrower tower": what_if({"wide/": 0.25}),
    "jax removed block": what_if({"block2": 0}),
    "jax narrower block": what_if({"block1": 0.25}),
    "jax smaller kernel": what_if({r"second\W.*conv": 9 / 25}),
}


def predictions(setup: Setup) -> Iterator[Result]:
    def measure(name: str) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as logdir:
            command = [setup.tensorflow, workloads.HERE / "changed_models.py", logdir, name]
            clock = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
            predicted = PREDICTORS[name](graphtrace.load(logdir))
        if predicted is None:
            raise RuntimeError(f"Nothing was predicted for {name}.")
        return clock | {"predicted_us": predicted}

    errors = []
    for name in PREDICTORS:
        # One whole run, since the machine's speed drifts between runs: the one with the median error.
        runs = sorted(
            (measure(name) for _ in range(setup.repeats)), key=lambda run: run["predicted_us"] / run["after_us"]
        )
        run = runs[len(runs) // 2]
        errors.append(abs(run["predicted_us"] / run["after_us"] - 1))
        work = f"Predicted: {name}, from {run['before_us'] / 1000:.3g} ms"
        yield Result(work, run["predicted_us"] / 1000, "ms", "really", run["after_us"] / 1000)
    yield Result("The median error of these predictions", 100 * statistics.median(errors), "%", target=10)
