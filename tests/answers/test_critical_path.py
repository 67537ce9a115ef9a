import pytest
from builders import event, graph_def, write_run, xspace
from support import DEMO_LOGS, PROFILED_CASES, named, near, ranked_totals, steady

import tb_plugin_graphtrace as graphtrace


def path_of(tmp_path, nodes, threads):
    space = xspace({"/host:CPU": {f"thread {n}": events for n, events in enumerate(threads)}})
    return graphtrace.load(write_run(tmp_path, graph_def(*nodes), space)).critical_path()


def test_it_takes_the_heavy_branch():
    path = steady("tf2.22-nested-calls").critical_path()
    names = [link.name for link in path.ops]
    assert names.index("heavy/StatefulPartitionedCall/square") < names.index("sum_heavy")
    assert not any(name.startswith("light/") for name in names)
    # In the raw events, heavy's product alone takes over 80% of each step after the first.
    assert 0.7 * path.step_us < path.length_us <= path.step_us


def test_slack_and_control_edges(tmp_path):
    threads = [[event("a:Neg", 0, 10), event("long:Neg", 10, 50), event("z:Neg", 65, 5)], [event("short:Neg", 10, 20)]]
    path = path_of(tmp_path, ["a Neg", "long Neg a", "short Neg a", "z Neg short ^long"], threads)
    assert [(link.name, link.time_us) for link in path.ops] == [("a", 10), ("long", 50), ("z", 5)]
    assert path.slack_us == {"graph:a": 0, "graph:long": 0, "graph:short": 30, "graph:z": 0}
    assert path.step_us == 70
    assert path.length_us == 65
    assert path.rest_us == 5


def test_an_update_waits_for_its_own_gradient_only(tmp_path):
    nodes = ["fast Neg", "slow Neg", "all IdentityN fast slow", "update_fast Neg all", "update_slow Neg all:1"]
    ran = [
        event("fast:Neg", 0, 1),
        event("slow:Neg", 1, 50),
        event("update_fast:Neg", 60, 9),
        event("update_slow:Neg", 70, 2),
    ]
    assert [link.name for link in path_of(tmp_path, nodes, [ran]).ops] == ["slow", "update_slow"]


def test_an_edge_that_the_trace_contradicts_is_no_link(tmp_path):
    threads = [[event("a:Neg", 0, 50)], [event("early:Neg", 0, 5), event("b:Neg", 10, 20)]]
    path = path_of(tmp_path, ["a Neg", "early Neg", "size ShapeN a early", "b Neg size"], threads)
    assert [link.name for link in path.ops] == ["a"]
    assert path.slack_us["graph:b"] == 25


def test_the_demos_chain_is_in_order_of_time():
    report = graphtrace.load(DEMO_LOGS / "cnn")
    path = report.critical_path()
    starts = [report.with_steps(path.step).explain(link.id).start_us for link in path.ops]
    assert len(starts) > 10  # The recipe's chain runs through eight layers, forward and then backward.
    assert starts == sorted(starts)


def test_a_loop_is_one_link():
    report = steady("tf2.22-control-flow")
    path = report.critical_path()
    (loop,) = [link for link in path.ops if link.name.startswith("while")]
    assert loop.name == "while"
    assert loop.time_us >= report.explain("every_third").step_us[path.step]
    assert named(loop.members, "every_third$").time_us == near(report.explain("every_third").step_us[path.step])


def test_a_tensorflow_1_loop_is_one_link(tmp_path):
    nodes = [
        "in Enter",
        "m Merge in next",
        "go LoopCond m",
        "s Switch m go",
        "body Neg s:1",
        "next NextIteration body",
        "out Exit s",
        "z Neg out",
    ]
    path = path_of(tmp_path, nodes, [[event("body:Neg", 0, 10), event("body:Neg", 10, 10), event("z:Neg", 20, 1)]])
    assert [(link.name, link.time_us) for link in path.ops] == [("go", 20), ("z", 1)]


def test_waiting_for_input_is_set_apart():
    path = steady("tf2.22-slow-input").critical_path()
    # The recipe sleeps for 30 ms a batch. In the raw events, Iterator::Root takes about 28 ms of a 31 ms step.
    assert path.input_wait_us > 0.8 * path.step_us
    assert path.length_us < 0.8 * path.step_us


@pytest.mark.parametrize("case", PROFILED_CASES)
def test_the_parts_add_up_to_the_step(case):
    path = steady(case).critical_path()
    assert path.length_us + path.input_wait_us + path.rest_us == near(path.step_us)
    assert sum(link.time_us for link in path.ops) == near(path.length_us)
    assert (path.step is None) == (ranked_totals(steady(case)).matched_us == 0)
