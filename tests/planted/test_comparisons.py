"""`diff --fail-over`, on pairs of runs whose difference is known."""

import pytest
from planted.cases import Case
from support import near

import tb_plugin_graphtrace as graphtrace

LIMIT_PERCENT = 25


@pytest.mark.parametrize("twist", ["validation", "four_batches"])
@pytest.mark.parametrize("program", ["keras2", "keras3"])
def test_the_same_training_passes_either_way_round(record, cli, program, twist):
    plain, other = record.case(Case(program, "capture")), record.case(Case(program, "capture", twist=twist))
    for before, after in (plain, other), (other, plain):
        finished = cli("diff", before.logs, after.logs, "--fail-over", LIMIT_PERCENT)
        assert finished.status == 0, finished.err

        found = graphtrace.diff(before.report, after.report)
        assert found.per == ("batch" if twist == "four_batches" else "step")
        assert found.before_iteration_us == near(before.truth.iteration_us / before.truth.batches, 0.1)
        assert found.after_iteration_us == near(after.truth.iteration_us / after.truth.batches, 0.1)
        assert [change.verdict for change in found.ops if change.name.endswith("/planted")] == ["same"]


def with_longer_gaps(record, trains):
    return [record.scene("with_gaps", trains=trains, gap_ms=gap_ms) for gap_ms in (5, 60)]


def test_training_fails_when_only_its_iteration_grew(record, cli):
    before, after = with_longer_gaps(record, trains=True)
    finished = cli("diff", before.logs, after.logs, "--fail-over", LIMIT_PERCENT)
    assert finished.status == 1
    assert "the iteration grew" in finished.err
    assert cli("diff", after.logs, before.logs, "--fail-over", LIMIT_PERCENT).status == 0


def test_a_server_passes_when_its_requests_come_less_often(record, cli):
    before, after = with_longer_gaps(record, trains=False)
    assert graphtrace.diff(before.report, after.report).after_iteration_us == near(after.truth.iteration_us, 0.1)
    finished = cli("diff", before.logs, after.logs, "--fail-over", LIMIT_PERCENT)
    assert finished.status == 0, finished.err
