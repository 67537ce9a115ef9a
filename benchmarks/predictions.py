"""Predicts changes from the logs of the run before them, and then really makes them.

`python predictions.py FOLDER` judges what `mistakes/changes.py` has recorded there.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness import Result, Setup

import tb_plugin_graphtrace as graphtrace

MISTAKES = Path(__file__).with_name("mistakes")
sys.path.append(str(MISTAKES))
from changes import CHANGES, NEAR_MISSES, RECORDINGS  # noqa: E402

# The C library would hand memory back after each step, and the page faults would drown what is measured.
STEADY_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(1 << 32), "MALLOC_MMAP_MAX_": "0", "MALLOC_ARENA_MAX": "1"}
_OF_A_MEDIAN = 1.25  # Its standard error, over that of a mean.


class Outcome(NamedTuple):
    """Times are those of an iteration with no profiler, in milliseconds."""

    before: float
    really: float
    noise: float  # the standard error of `really`, as a share of it
    predicted: float | None = None
    between: tuple[float, ...] | None = None  # for a bound, up to `before`
    fault: str = ""  # in what the findings say


def outcome(name: str, folder: Path) -> Outcome:
    """That of the recording whose prediction is the middle one, as a share of its iteration."""
    outcomes = [_outcome(name, folder, each) for each in RECORDINGS if (folder / name / each).exists()]
    middle = sorted(outcomes, key=lambda each: (each.predicted or 0) / each.before)[len(outcomes) // 2]
    return middle._replace(fault=max(each.fault for each in outcomes))


def _outcome(name: str, folder: Path, recording: str) -> Outcome:
    change, report = CHANGES[name], graphtrace.load(folder / name / recording)
    before = (report.steps.unprofiled_iteration_us or report.steps.iteration_us) / 1000
    ratios = [each["after_us"] / each["before_us"] for each in json.loads((folder / name / "truth.json").read_text())]
    noise = _OF_A_MEDIAN * statistics.stdev(map(math.log, ratios)) / math.sqrt(len(ratios))
    truth = Outcome(before, before * statistics.median(ratios), noise)
    if not change.kind:
        answer = report.what_if(**change.what_if)
        if not answer.predicted_us:
            return truth._replace(fault="no prediction")
        return truth._replace(predicted=answer.predicted_us / 1000, between=_in_ms(answer.range_us))
    findings = report.findings()
    finding = next((each for each in findings if each.kind == change.kind), None)
    if finding is None:
        return truth._replace(fault="not found")
    left = [each.fix for each in graphtrace.load(folder / name / "after").findings() if each.kind == change.kind]
    fault = "not first" if finding is not findings[0] else "not gone" if any(left) else ""
    predicted = finding.predicted_us and finding.predicted_us / 1000
    between = _in_ms(finding.range_us)
    if predicted and finding.is_bound:
        between = predicted, before
    return truth._replace(predicted=predicted, between=between, fault=fault)


def _in_ms(range_us: tuple[float, float] | None) -> tuple[float, ...] | None:
    return range_us and tuple(each / 1000 for each in range_us)


def judged(folder: Path) -> Iterator[Result]:
    outcomes = {name: outcome(name, folder) for name in CHANGES if (folder / name / "truth.json").exists()}
    for name, (before, really, noise, predicted, between, fault) in outcomes.items():
        work = f"Predicted: {name}, from {before:.3g} ms{f' ({fault})' if fault else ''}"
        work += f", as {between[0]:.3g} to {between[1]:.3g} ms" if between else ""
        if predicted is not None or fault:
            yield Result(work, predicted or before, "ms", f"really, ±{noise:.0%}", really)
    yield from _summary(list(outcomes.values()))
    yield Result(
        f"Of {len(outcomes)} changes, those with a fault",
        sum(bool(each.fault) for each in outcomes.values()),
        "",
        target=0,
    )
    misses = [name for name in NEAR_MISSES if (folder / name).exists()]
    advised = [name for name in misses if _is_advised(name, folder)]
    yield Result(f"Of {len(misses)} near misses, those with advice {advised or ''}".strip(), len(advised), "", target=0)


def _summary(outcomes: list[Outcome]) -> Iterator[Result]:
    numbers = [each for each in outcomes if each.predicted and not each.between]
    ranges = [each for each in outcomes if each.predicted and each.between]
    if numbers:
        errors, noises = [abs(each.predicted / each.really - 1) for each in numbers], [each.noise for each in numbers]
        yield Result(f"The median error of {len(errors)} numbers", 100 * statistics.median(errors), "%", target=5)
        yield Result("Their worst error", 100 * max(errors), "%", target=20)
        yield Result("The median standard error of their truths", 100 * statistics.median(noises), "%")
        yield Result("The worst", 100 * max(noises), "%")
    if ranges:
        missed = sum(not each.between[0] <= each.really <= each.between[1] for each in ranges)
        widths = [(each.between[1] - each.between[0]) / each.before for each in ranges]
        errors = [abs((each.before - each.predicted) / (each.before - each.really) - 1) for each in ranges]
        yield Result(f"Of {len(ranges)} ranges and bounds, those that miss", missed, "")
        yield Result("Their median width, of the iteration before", 100 * statistics.median(widths), "%")
        yield Result("The median error of the gains that rank those", 100 * statistics.median(errors), "%")


def _is_advised(name: str, folder: Path) -> bool:
    kinds = NEAR_MISSES[name].kind.split()
    return any(each.fix and each.kind in kinds for each in graphtrace.load(folder / name / "before").findings())


def predictions(setup: Setup) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        for framework in dict.fromkeys(name.partition(":")[0] for name in CHANGES):
            names = [name for name in (*CHANGES, *NEAR_MISSES) if name.startswith(f"{framework}:")]
            command = [setup.tensorflow, MISTAKES / "changes.py", folder, *names]
            subprocess.run(command, capture_output=True, check=True, env=os.environ | STEADY_MEMORY)
        yield from judged(Path(folder))


if __name__ == "__main__":
    for result in judged(Path(sys.argv[1])):
        really = (
            f" ({result.against}: {result.theirs:.3g}, {result.ours / result.theirs - 1:+.0%})" if result.theirs else ""
        )
        print(f"{result.work}: {result.ours:.3g} {result.unit}{really}")
