import sys

import pytest
from support import near, steady

import tb_plugin_graphtrace as graphtrace


def test_events_carry_their_op_and_step():
    report = steady("keras2.15-mid-run").with_steps("1:3")
    events = list(report.events())
    convolution = [each for each in events if each.op == "train_function:net/conv_a/Conv2D"]
    assert [(each.name, each.step) for each in convolution] == [
        ("net/conv_a/Relu:_FusedConv2D", step) for step in (1, 2)
    ]
    assert sum(each.duration_us for each in convolution) == near(report.explain("net/conv_a/Conv2D").host_us)
    assert events == sorted(events, key=lambda each: each.start_us)


def test_a_dataframe():
    report = steady("keras2.15-mid-run")
    frame = report.to_dataframe()
    assert len(frame) == len(report.ops())
    assert frame["host_us"].sum() == near(report.host.total_us)


def test_without_pandas(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(graphtrace.GraphTraceError, match="pip install pandas"):
        steady("tf2.22-captures").to_dataframe()
