"""Each finding on a real run that triggers it, and on one that does not. Copies need a GPU: see test_accelerators."""

import pytest
from support import near, steady


@pytest.mark.parametrize(
    ("kind", "case", "evidence", "op"),
    [
        ("input_wait", "tf2.22-slow-input", "waits", "Iterator::"),
        ("retracing", "tf2.22-retracing", "Step 5 traced", ""),  # The recipe changes the batch size there.
        ("dominant_op", "tf2.22-nested-calls", "of the op time", "heavy/StatefulPartitionedCall/square"),
        ("dominant_layer", "keras3.16-attention", "of the op time", "net/attention/"),
        ("tiny_ops", "tf2.22-tiny-ops", "kernels a step", "while/body/"),
    ],
)
def test_a_run_with_one_thing_wrong(kind, case, evidence, op):
    (finding,) = [each for each in steady(case).findings() if each.kind == kind]
    assert evidence in finding.evidence
    assert op in " ".join(finding.ops)
    assert bool(op) == bool(finding.ops)


@pytest.mark.parametrize("case", ["keras3.16-first-batch", "keras2.15-mid-run", "keras3.16-mid-run"])
def test_an_ordinary_run_has_none(case):
    assert steady(case).findings() == []


def test_a_retracing_is_reported_only_among_the_chosen_steps():
    kinds = [each.kind for each in steady("tf2.22-retracing").with_steps("6:").findings()]
    assert "retracing" not in kinds


def test_the_largest_gain_comes_first():
    report = steady("keras3.16-recurrent")
    gains = [each.gain_us for each in report.findings()]
    assert len(gains) > 1
    assert gains == sorted(gains, reverse=True)
    assert all(each.gain_us + each.predicted_us == near(report.steps.iteration_us) for each in report.findings())
