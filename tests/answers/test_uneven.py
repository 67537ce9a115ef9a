"""Runs whose steps differ, on constructed logs whose every time is known, and on the demo's stall."""

import dataclasses
import random

import numpy as np
import pytest
from builders import event, write_run, xspace
from pytorch.kineto import Run
from support import DEMO_LOGS, near, report_of

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.answers.study import Study
from tb_plugin_graphtrace.model.clock import RunClock
from tb_plugin_graphtrace.questions.subject import Choice, Subject
from tb_plugin_graphtrace.views.steps import step_against_neighbours, step_bars

STEP_US, STALL_US, STEPS, FIRST = 30_000, 600_000, 17, 5
UPDATE = "update:ResourceApplyAdam"


def loop(folder, inside=lambda number: (), after=lambda number: (), work_us=lambda number: STEP_US):
    """Steps 5 to 21. `inside` and `after` give the names and times of what else a step runs, and of what follows it."""
    events, now = [], 0

    def run(extras):
        nonlocal now
        for name, time, *stats in extras:
            events.extend([event(name, now, time, **dict(stats))] if name else [])
            now += time

    for number in range(FIRST, FIRST + STEPS):
        start = now
        run([("work:MatMul", work_us(number) - 10), ("keep:AssignSubVariableOp", 10), *inside(number)])
        events.append(event("train", start, now - start, step_num=number))
        run(after(number))
    return write_run(folder, space=xspace({"/host:CPU": {"python": events}}))


def every(period, *extra, pause=0):
    return lambda number: [(None, pause), extra] if number % period == 0 else []


def kinds(report):
    return [each.kind for each in report.findings()]


def with_clock(folder, time_us, steps):
    """As if `capture` had timed a run of so many steps."""
    numbers = np.array([each for each in range(1, steps) if not FIRST <= each < FIRST + STEPS])
    times = np.array([float(time_us(each)) for each in numbers])
    profiled = np.array([float(time_us(each)) for each in range(FIRST, FIRST + STEPS - 1)])
    clock = RunClock(
        first_step=numbers,
        iterations=np.ones(len(numbers), np.int64),
        total_us=times,
        longest_us=times,
        longest_step=numbers,
        steps=steps,
        has_ended=True,
        profiled_steps=(FIRST, FIRST + STEPS - 1),
        profiled_us=profiled,
        pauses=0,
        paused_us=0.0,
    )
    return report_of(Study(dataclasses.replace(Subject(Choice(str(folder))).study.report, clock=clock)), "steady")


def test_a_stall_is_in_the_mean_and_is_the_one_finding(tmp_path):
    report = graphtrace.load(loop(tmp_path, after=every(4, None, STALL_US)))
    steps, budget = report.steps, report.budget()
    assert steps.iteration_us == budget.iteration_us == report.what_if({"work": 1}).predicted_us == 180_000
    assert (steps.median_iteration_us, steps.p95_iteration_us, steps.cycle) == (30_000, 630_000, 4)
    assert [(each.number, each.iteration_us, each.usual_us, each.part) for each in steps.slow] == [
        (number, 630_000, 30_000, "between_steps") for number in (8, 12, 16, 20)
    ]
    first = report.findings()[0]
    assert (first.kind, first.gain_us, first.predicted_us) == ("slow_steps", 150_000, 30_000)
    assert first.text.startswith("Every 4th step loses 600 ms")
    assert not {"between_steps", "slowing"} & set(kinds(report))


@pytest.mark.parametrize(("slow", "dominates"), [(lambda number: number == 9, False), (lambda _: True, True)])
def test_an_op_that_is_slow_in_one_step_does_not_dominate(tmp_path, slow, dominates):
    def inside(number):
        others = [(f"{name}:Neg", 1000) for name in "abcd"]
        return [*others, ("detach:Identity", 100_000 if slow(number) else 10)]

    findings = graphtrace.load(loop(tmp_path, inside, work_us=lambda _: 1000)).findings()
    assert [each.text for each in findings if each.kind == "dominant_op"] == ["One op dominates: detach."] * dominates


def test_the_mean_is_over_whole_cycles(tmp_path):
    """The 16 iterations hold three stalls, and so do 15."""
    assert graphtrace.load(loop(tmp_path, after=every(6, None, STALL_US))).steps.iteration_us == 130_000


@pytest.mark.parametrize(
    ("place", "extra", "part", "cause"),
    [
        ("after", ("EagerExecute", STALL_US, ("eager_op", "SaveV2")), "between_steps", "a checkpoint"),
        ("after", ("draw samples", STALL_US), "between_steps", "the event draw samples"),
        ("inside", ("f", STALL_US, ("tf_function_call", "traced-nonXla")), "host", "tracing or compiling"),
        ("inside", ("next:IteratorGetNext", STALL_US), "input", "waiting for input"),
        ("inside", ("log:PyFunc", STALL_US), "compute", "the op log"),
        ("inside", (None, STALL_US), "host", "does not show"),
    ],
)
def test_a_slow_step_has_its_part_and_cause(tmp_path, place, extra, part, cause):
    (slow,) = graphtrace.load(loop(tmp_path, **{place: every(13, *extra, pause=1)})).steps.slow
    assert (slow.number, slow.position, slow.part) == (13, 8, part)
    assert cause in slow.cause


def test_accumulation_is_a_cycle_and_hides_no_stall(tmp_path):
    update = every(4, UPDATE, 400_000)
    report = graphtrace.load(loop(tmp_path / "plain", inside=update))
    assert (report.steps.iteration_us, report.steps.cycle, report.steps.slow) == (130_000, 4, ())
    assert "slow_steps" not in kinds(report)
    stalled = graphtrace.load(loop(tmp_path / "stalled", inside=update, after=every(8, None, STALL_US)))
    assert [(each.number, each.usual_us) for each in stalled.steps.slow] == [(8, 430_000), (16, 430_000)]


def test_an_op_that_runs_once_in_a_cycle_has_a_verdict(tmp_path):
    before, after = (loop(tmp_path / str(time), inside=every(4, UPDATE, time)) for time in (100_000, 400_000))
    changes = graphtrace.diff(graphtrace.load(before), graphtrace.load(after)).ops
    assert {each.name: each.verdict for each in changes} == {"update": "slower", "work": "same", "keep": "same"}


def test_a_steady_rise_is_a_finding_and_a_jump_is_none(tmp_path):
    rising = graphtrace.load(loop(tmp_path / "rise", work_us=lambda number: 10_000 * number))
    (finding,) = [each for each in rising.findings() if each.kind == "slowing"]
    assert "the op work" in finding.text and "by 10.0 ms a step" in finding.evidence
    assert finding.predicted_us == near(50_000)
    jump = graphtrace.load(loop(tmp_path / "jump", work_us=lambda number: STEP_US * (1 + (number > 12))))
    assert "slowing" not in kinds(jump)


def test_steps_that_vary_much_hide_neither_a_rise_nor_a_stall_between_them(tmp_path, cli):
    def uneven(name, seed, after):
        chance = random.Random(seed)
        return loop(tmp_path / name, after=after, work_us=lambda number: chance.randrange(200_000, 400_000))

    assert "slowing" in kinds(graphtrace.load(uneven("rise", 0, lambda number: [(None, 8_000 * number)])))
    before, after = uneven("plain", 1, lambda number: []), uneven("stall", 1, every(4, None, STALL_US))
    assert cli("diff", before, after, "--fail-over", 45).status == 1


def test_the_gate_sees_a_stall_and_passes_noise(tmp_path, cli):
    def noisy(name, seed, **extras):
        chance = random.Random(seed)
        return loop(tmp_path / name, after=lambda number: [(None, chance.randrange(15_000))], **extras)

    before = noisy("before", 0)
    assert cli("diff", before, noisy("stall", 1, inside=every(4, None, 40_000)), "--fail-over", 10).status == 1
    hiccup = cli("diff", before, noisy("hiccup", 1, inside=every(13, None, STALL_US)), "--fail-over", 10)
    assert hiccup.status == 0 and "one slow step" in hiccup.err
    saves = loop(tmp_path / "saves", after=every(13, "EagerExecute", STALL_US, ("eager_op", "SaveV2")))
    assert cli("diff", before, saves, "--fail-over", 10).status == 1
    for seed in range(2, 12):
        again = noisy(str(seed), seed)
        assert cli("diff", before, again, "--fail-over", 5).status == 0
        assert not {"slow_steps", "slowing"} & set(kinds(graphtrace.load(again)))


def test_the_whole_run_shows_stalls_that_the_profile_missed(tmp_path):
    folder = loop(tmp_path)
    even = with_clock(folder, lambda number: STEP_US, 1_020)
    stalling = with_clock(folder, lambda number: STEP_US + (number % 100 == 0) * 2_000_000, 1_020)
    assert even.steps.untypical is None and "slow steps that the profile lacks" in stalling.steps.untypical
    first = stalling.findings()[0]
    assert first.text.startswith("Every 100th step loses 2.00 s") and "steps=(97, 104)" in first.text
    assert first.gain_us == near(20_000, 0.01)
    assert graphtrace.diff(even, stalling).sure_iteration_growth == near(100 * 20 / 30, 0.01)


def test_stalls_inside_and_outside_the_profile_add_up(tmp_path):
    folder = loop(tmp_path, after=every(4, None, 40_000))
    report = with_clock(folder, lambda n: STEP_US + (n % 4 == 0) * 40_000 + (n % 100 == 50) * 2_000_000, 1_020)
    first = report.findings()[0]
    assert "Every 4th step" in first.text and "Every 100th step" in first.text
    assert first.predicted_us == near(STEP_US, 0.02)


def test_the_whole_run_shows_a_trend_that_the_profile_missed(tmp_path):
    report = with_clock(loop(tmp_path), lambda number: STEP_US + 30 * number, 1_000)
    (finding,) = [each for each in report.findings() if each.kind == "slowing"]
    assert finding.gain_us == near(15_000, 0.05)
    assert "grow slower" in report.steps.untypical


def test_a_rare_stall_that_the_profile_caught_counts_as_in_the_run(tmp_path):
    folder = loop(tmp_path, after=every(13, None, STALL_US))
    report = with_clock(folder, lambda number: STEP_US + (number % 100 == 13) * STALL_US, 1_020)
    assert "not typical" in report.steps.untypical
    assert report.findings()[0].gain_us == near(6_000, 0.15)


def test_the_demo_s_stall_is_on_its_line():
    """The recipe sleeps 0.3 s in `upload_samples`, after every fourth step."""
    report = graphtrace.load(DEMO_LOGS / "stall")
    first = report.findings()[0]
    assert (first.kind, first.gain_us) == ("slow_steps", near(75_000, 0.02))
    assert "upload_samples (torch_cases.py:" in first.text
    assert report.steps.untypical is None
    study = Subject(Choice(str(DEMO_LOGS / "stall"))).study
    bars = step_bars(study)
    slow = [number for number, state in zip(study.timing.steps.numbers, bars.states, strict=True) if state == "slow"]
    assert slow == ["12", "16", "20", "24"]
    assert (bars.slow[0].parts[0].part, bars.slow[0].lines[0].us) == ("between_steps", near(300_000, 0.03))
    assert step_against_neighbours(study, 1).cause is None


MIB = 1 << 20


def allocating(folder, kept_bytes, frees_last=False):
    """Each step makes a temporary, and a block of `kept_bytes` that lasts, or that replaces the last one."""
    run, held = Run(), {}

    def change(address, size):
        size = held.pop(address) * -1 if size is None else held.setdefault(address, size)
        args = {"Addr": address, "Bytes": size, "Total Allocated": sum(held.values()), "Device Type": 1, "Device Id": 0}
        run.events.append({"ph": "i", "name": "[memory]", "pid": 100, "tid": 100, "ts": run.now, "args": args})
        run.now += 1

    for number in range(12):
        with run.step(number):
            run.train(number)
            with run.call("aten::relu"):
                change(1, 8 * MIB)
            with run.call("aten::clone"):
                if size := kept_bytes(number):
                    change(100 + number, size)
                if frees_last and number:
                    change(99 + number, None)
            change(1, None)
            run.copy("aten::item", "DtoH (Device -> Pageable)")
    return run.write(folder, deviceProperties=[{"id": 0, "name": "GPU", "totalGlobalMem": 1056 * MIB}])


def test_a_leak_has_its_op_and_the_steps_that_are_left(tmp_path, cli):
    leaking = allocating(tmp_path / "leak", lambda number: 4 * MIB)
    report = graphtrace.load(leaking)
    memory = report.memory()
    assert (memory.growth_bytes, memory.steps_until_full) == (4 * MIB, (1056 - 8 - 12 * 4) // 4)
    assert [(each.op.rpartition("/")[2], each.bytes) for each in memory.left_behind] == [("clone", 4 * MIB)]
    assert memory.kinds["left_behind"] == 12 * 4 * MIB
    assert kinds(report)[0] == "leak"
    healthy = allocating(tmp_path / "healthy", lambda number: 4 * MIB, frees_last=True)
    compared = cli("diff", healthy, leaking, "--fail-over-memory", 50)
    assert compared.status == 1 and "Left behind by each step: 0 B → 4.19 MB" in compared.out
    assert cli("diff", leaking, healthy, "--fail-over-memory", 50).status == 0


@pytest.mark.parametrize(("maker", "is_leak"), [("Iterator::Root::Prefetch::Generator", False), ("elsewhere", True)])
def test_a_generator_s_batches_in_a_buffer_are_no_leak(tmp_path, maker, is_leak):
    python, other = [], []
    for number in range(12):
        start = 1000 * number
        python += [event("train", start, 990, step_num=number), event("work:Mul", start + 5, 900)]
        block = {"addr": number + 1, "allocation_bytes": MIB, "bytes_allocated": (number + 1) * MIB}
        other += [
            event(maker, start + 10, 100),
            event("MemoryAllocation", start + 50, 0, allocator_name="cpu", **block),
        ]
    report = graphtrace.load(write_run(tmp_path, space=xspace({"/host:CPU": {"python": python, "other": other}})))
    assert ("leak" in kinds(report)) == is_leak


@pytest.mark.parametrize(
    ("kept_bytes", "frees_last", "growth", "is_leak"),
    [
        (lambda number: 4 * MIB, True, 0, False),
        (lambda number: 64 * MIB * (number == 5), False, 0, False),
        (lambda number: (number + 1) * MIB, True, MIB, False),
        (lambda number: 3 * MIB * (number % 3 == 0), False, MIB, True),
    ],
    ids=["replaced", "taken once", "a cache that grows", "every third step"],
)
def test_what_is_a_leak(tmp_path, kept_bytes, frees_last, growth, is_leak):
    report = graphtrace.load(allocating(tmp_path, kept_bytes, frees_last))
    assert (report.memory().growth_bytes, "leak" in kinds(report)) == (growth, is_leak)


def test_growth_is_unknown_without_an_allocator_s_events():
    assert graphtrace.load(DEMO_LOGS / "attention_xla").memory().growth_bytes is None
