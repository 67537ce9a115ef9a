"""Real logs, and ways to pick from their reports."""

import contextlib
import functools
import re
import shutil
from pathlib import Path

import pytest

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.model import second_core
from tb_plugin_graphtrace.questions.subject import Choice, Subject

ROOT = Path(__file__).parents[1]
LOGS = ROOT / "tests" / "logs"
DEMO_LOGS = ROOT / "demo_logs"
PROFILED_CASES = sorted(case.name for case in LOGS.iterdir() if any(case.rglob("*.xplane.pb")))


@functools.cache
def steady(case):
    return graphtrace.load(LOGS / case)


@functools.cache
def whole(case):
    return steady(case).with_steps("all")


def report_of(study, steps):
    """Of a study that a test made, and that lies in no logdir."""
    subject = Subject(Choice("", steps=steps))
    subject.study = study
    return graphtrace.Report(subject)


def ranked_totals(report):
    return report.device if report.device.total_us else report.host


def op(report, pattern):
    found = report.ops(pattern)
    assert len(found) == 1, f"{pattern} matches {[each.id for each in found]}"
    return found[0]


def named(items, pattern):
    (found,) = [item for item in items if re.search(pattern, item.name)]
    return found


def near(value, tolerance=0.001):
    return pytest.approx(value, rel=tolerance)


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def copy_of(case, folder):
    return shutil.copytree(LOGS / case, folder / case)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextlib.contextmanager
def second_core_allowed():
    """As the command has it, on any number of cores."""
    token = second_core._is_allowed.set(True)
    try:
        yield
    finally:
        second_core._is_allowed.reset(token)
