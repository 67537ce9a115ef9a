"""Each finding on a real run that triggers it, and on one that does not. Copies need a GPU: see test_accelerators."""

import pytest
from support import steady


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
