"""Work that the command shares with a fork of itself."""

import os
import signal
import sys
import time

import pytest
from support import DEMO_LOGS, second_core_allowed

from tb_plugin_graphtrace.model.second_core import on_two_cores

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only there is a second core used.")


def with_process(item):
    time.sleep(0.002)
    return item, os.getpid()


def test_a_program_that_calls_us_is_never_forked():
    assert list(on_two_cores(with_process, range(3))) == [(item, os.getpid()) for item in range(3)]


def test_results_come_in_order_and_no_process_is_left():
    with second_core_allowed():
        results = on_two_cores(with_process, range(1_000_000))
        items, processes = zip(*(next(results) for _ in range(20)), strict=True)
        results.close()
    assert items == tuple(range(20)) and set(processes) == {processes[0], os.getpid()} != {os.getpid()}
    with pytest.raises(ProcessLookupError):
        os.kill(processes[0], 0)


def test_the_share_of_a_fork_that_is_killed_is_done_here():
    parent = os.getpid()

    def work(item):
        if item == 1 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return item

    with second_core_allowed():
        assert list(on_two_cores(work, range(7))) == list(range(7))


def test_an_error_in_its_share_is_raised_here():
    with second_core_allowed(), pytest.raises(ZeroDivisionError):
        list(on_two_cores(lambda item: 1 / item, [1, 0, 1]))


def test_the_op_table_is_the_same_on_two_cores(cli, monkeypatch):
    monkeypatch.setattr("tb_plugin_graphtrace.questions.ops.rows._ROWS_AT_ONCE", 50)
    alone = cli("ops", DEMO_LOGS / "cnn", "--format", "json")
    with second_core_allowed():
        assert cli("ops", DEMO_LOGS / "cnn", "--format", "json").out == alone.out
    assert len(alone.json()["ops"]) > 150
