"""Properties that hold on every log: parts add up to their whole, however they are grouped."""

import itertools

import pytest
from support import DEMO_LOGS, PROFILED_CASES, near, ranked_totals, steady

import tb_plugin_graphtrace as graphtrace

TIMED_CASES = [*PROFILED_CASES, "tf1.15-run-metadata"]


def close(value):
    """Each row is rounded to a nanosecond."""
    return pytest.approx(value, rel=1e-6, abs=1)


def total(layer):
    return layer.forward_us + layer.backward_us + layer.optimizer_us


@pytest.mark.parametrize("case", TIMED_CASES)
@pytest.mark.parametrize("depth", [None, 1, 2, 9])
def test_layers_and_the_rest_add_up(case, depth):
    report = steady(case)
    found = report.layers(depth=depth)
    assert sum(map(total, found.layers)) + found.in_no_layer_us == close(sum(each.mean_us for each in report.ops()))


@pytest.mark.parametrize("case", TIMED_CASES)
def test_a_layer_is_the_same_in_its_row_in_its_ops_and_when_explained(case):
    report = steady(case)
    for layer in report.layers().layers:
        own = [each for each in report.ops() if each.layer == layer.name]
        for phase in ("forward", "backward", "optimizer"):
            assert getattr(layer, f"{phase}_us") == close(sum(each.mean_us for each in own if each.phase == phase))
    for layer in report.layers(depth=1).layers:
        explained = report.explain(layer.name)
        # A layer that is one op is explained as that op.
        assert not hasattr(explained, "phases") or sum(explained.phases.values()) == close(total(layer))


@pytest.mark.parametrize("case", TIMED_CASES)
def test_a_scope_is_its_ops_with_the_op_of_its_own_name(case):
    report = steady(case)
    for scope in {each.name.partition("/")[0] for each in report.ops("/")}:
        own = [each for each in report.ops() if scope in (each.name, each.name.partition("/")[0])]
        explained = report.explain(f"{scope}/")
        assert sorted(explained.ops) == sorted(each.id for each in own)
        assert explained.mean_us == close(sum(each.mean_us for each in own))


@pytest.mark.parametrize("case", ["keras3.16-first-batch", "keras3.16-mid-run", "tf1.15-run-metadata"])
def test_a_filter_leaves_the_same_ops_in_every_grouping(case):
    report, pattern = steady(case), "MatMul|BiasAdd"
    expected = sum(each.mean_us for each in report.ops(pattern))
    assert 0 < expected < sum(each.mean_us for each in report.ops())
    found = report.layers(filter=pattern)
    assert sum(map(total, found.layers)) + found.in_no_layer_us == close(expected)
    for by in ("op", "layer", "type", "scope"):
        rows = getattr(graphtrace.diff(report, report, by=by, filter=pattern), f"{by}s")
        assert sum(each.after_us for each in rows) == close(expected)


@pytest.mark.parametrize(("before", "after"), list(itertools.pairwise(TIMED_CASES)))
def test_all_groupings_of_a_comparison_agree(before, after):
    before, after = steady(before), steady(after)
    for by in ("op", "layer", "type", "scope"):
        found = graphtrace.diff(before, after, by=by)
        rows = getattr(found, f"{by}s")
        for report, side in ((before, "before_us"), (after, "after_us")):
            count = report.steps.used * (report.steps.batches if found.per == "batch" else 1)
            assert sum(getattr(each, side) for each in rows) == near(ranked_totals(report).total_us / count)
        changes = [(each.verdict == "same", -round(abs(each.after_us - each.before_us), 1)) for each in rows]
        assert changes == sorted(changes)
        assert all(each.after_us > each.before_us for each in rows if each.verdict in ("slower", "added"))
        assert all(each.after_us < each.before_us for each in rows if each.verdict in ("faster", "removed"))


@pytest.mark.parametrize(("before", "after", "verdict"), [("cnn", "cnn_slow", "slower"), ("cnn_slow", "cnn", "faster")])
def test_the_planted_change_leads_in_either_direction(before, after, verdict):
    """The recipe grows conv_b's kernel from 3×3 to 7×7."""
    reports = graphtrace.load(DEMO_LOGS / before), graphtrace.load(DEMO_LOGS / after)
    first = graphtrace.diff(*reports, by="layer").layers[0]
    assert (first.name, first.verdict) == ("net/conv_b", verdict)
    assert graphtrace.diff(*reports, by="type").types[0].name.startswith("Conv2D")
