"""What is there is found, wherever a copy by hand or a script's own habits left it."""

import gzip
import json
import os
import shutil
import subprocess

import pytest
import raw
from builders import event, graph_def, write_run, xspace
from support import LOGS, copy_of, near, only, op, whole

import tb_plugin_graphtrace as graphtrace

CASE, TRACE = "keras2.15-mid-run", "2026_12_25_05_09_13"
GRADIENT = "conv_b/Conv2D/Conv2DBackpropFilter"


@pytest.fixture
def case(tmp_path):
    return copy_of(CASE, tmp_path)


def move_profile(case, place):
    file = only(case, "**/*.xplane.pb")
    data = file.read_bytes()
    shutil.rmtree(case / "plugins")
    (case / place).mkdir(parents=True, exist_ok=True)
    (case / place / file.name).write_bytes(data)
    return case / place / file.name


def check_that_it_is_joined(path, **choices):
    report = graphtrace.load(path, steps="all", **choices)
    found = op(report, f"{GRADIENT}$")
    assert len(found.inputs) == 3  # The layer's input, the filter's size and the gradient of the output.
    assert found.host_us == near(raw.total_us(CASE, f"{GRADIENT}:"))
    return report


def diagnoses(cli, path):
    return json.loads(cli("doctor", path, "--format", "json").out)["diagnoses"]


@pytest.mark.parametrize(
    "place",
    [
        *("plugins/profile", "plugins/profile/t/worker0", "plugins/profile/plugins/profile/t"),
        *("profile/t", "train/profile/t", "prof", "traces/t"),
    ],
)
def test_a_misplaced_profile_is_joined_and_doctors_command_puts_it_right(case, cli, place):
    file = move_profile(case, place)
    for path in (case, case / "train", file):
        check_that_it_is_joined(path)
    check_that_it_is_joined(case, run="train")
    (found,) = [each for each in diagnoses(cli, case) if each["path"] == str(file)]
    assert "the Profile plugin looks only in" in found["message"]
    subprocess.run(found["paste"], shell=True, check=True)
    assert only(case, "**/*.xplane.pb").parents[1].match("plugins/profile")
    assert cli("doctor", case, "--fix").status == 0
    check_that_it_is_joined(case)


def test_a_siblings_profile_is_paired_with_a_note_even_after_doctors_fix(case, cli):
    move_profile(case, "prof/plugins/profile/t")
    cli("doctor", case, "--fix")
    for path in (case, case / "train", case / "prof"):
        assert f"paired with the one in {case / 'train'}" in check_that_it_is_joined(path).notes[0]


def test_a_siblings_profile_is_paired_with_the_layers_when_keras_logged_no_graph(tmp_path):
    case = copy_of("keras3.16-mid-run", tmp_path)
    (case / "prof").mkdir()
    (case / "train/plugins").rename(case / "prof/plugins")
    for run in ("train", "prof"):
        assert any("Shown are the Keras layers" in note for note in graphtrace.load(case, run=run).notes)


def test_a_sibling_of_another_model_is_not_paired(tmp_path, cli):
    write_run(tmp_path / "one", graph_def("x Const", "y Neg x"))
    shutil.copytree(LOGS / "tf2.22-control-flow/plugins", tmp_path / "other/plugins")
    graph_alone, trace_alone = (graphtrace.load(tmp_path, run=run) for run in ("one", "other"))
    assert graph_alone.trace is None
    assert "No trace was recorded" in graph_alone.notes[0]
    assert "No op graph was logged" in trace_alone.notes[0]


def test_workers_with_one_host_name_are_hosts_of_one_profile(case):
    file = move_profile(case, "plugins/profile/t/worker0")
    shutil.copytree(file.parent, file.parent.with_name("worker1"))
    assert check_that_it_is_joined(case, trace="t", host="worker1/vm").host_name == "worker1/vm"


@pytest.mark.parametrize("model", ["{case}", "{case}/train", "{events}", f"{CASE}/train/"])
def test_any_trace_pairs_with_any_runs_graph(case, tmp_path, model):
    (tmp_path / "far/away").mkdir(parents=True)
    (case / "plugins").rename(tmp_path / "far/away/plugins")
    assert op(graphtrace.load(tmp_path, run="far/away"), f"{GRADIENT}$").inputs is None
    check_that_it_is_joined(tmp_path, run="far/away", model=model.format(case=case, events=only(case, "train/*")))


def test_a_gzipped_profile_and_model(case, cli):
    file = only(case, "**/*.xplane.pb")
    packed = file.with_name(f"{file.name}.gz")
    packed.write_bytes(gzip.compress(file.read_bytes()))
    file.unlink()
    assert check_that_it_is_joined(case).host_name == "vm"
    check_that_it_is_joined(packed)
    (found,) = [each for each in diagnoses(cli, case) if each["path"] == str(packed)]
    assert "gunzip" in found["paste"]

    packed.write_bytes(packed.read_bytes()[:-100])
    assert "vm.xplane.pb.gz: is cut short" in cli("ops", case).err
    (case / "models").mkdir()
    (case / "models/frozen.pb.gz").write_bytes(gzip.compress((LOGS / "tf2.22-saved-model/frozen.pb").read_bytes()))
    assert op(graphtrace.load(case / "models"), "dense/Softmax$").inputs == ["dense/BiasAdd"]


@pytest.mark.parametrize(
    "place", ["latest", "train/best.pb", "plugins/profile/new", f"plugins/profile/{TRACE}/b.xplane.pb"]
)
@pytest.mark.parametrize("loops", [True, False])
def test_a_link_that_leads_nowhere_is_named_and_hides_nothing(case, cli, place, loops):
    link = case / place
    link.symlink_to(link.name if loops else "gone")
    check_that_it_is_joined(case)
    (found,) = [each for each in diagnoses(cli, case) if each["path"] == str(link)]
    assert found["message"].startswith(f"Is a link to {os.readlink(link)}, which cannot be opened")


def test_a_link_back_to_the_profiles_adds_none(case, cli):
    (case / "plugins/profile" / TRACE / "again").symlink_to(case / "plugins/profile")
    assert "other" not in cli("ops", case, "--format", "csv").err


@pytest.mark.parametrize("kept", [0, 50_001])
@pytest.mark.parametrize("run", [".", "next"])
def test_a_half_written_profile_does_not_hide_the_one_before(case, kept, run):
    data, newest = only(case, "**/*.xplane.pb").read_bytes(), case / run / "plugins/profile/2099_01_01_00_00_00"
    newest.mkdir(parents=True)
    (newest / "vm.xplane.pb").write_bytes(data[:kept])
    report = check_that_it_is_joined(case)
    assert report.trace == TRACE
    assert [problem.partition(": ")[0] for problem in report.problems] == [str(newest / "vm.xplane.pb")]
    assert graphtrace.load(case, trace=newest.name, model=case / "train").trace is None


def test_a_damaged_first_host_does_not_hide_the_second(case):
    (case / "plugins/profile" / TRACE / "a.xplane.pb").write_bytes(b"")
    assert check_that_it_is_joined(case).notes[0] == "The first host, a, cannot be read, so this is vm."


@pytest.mark.parametrize("content", [b"", xspace({"/host:CPU": {}}).SerializeToString()])
def test_an_empty_xplane_gives_way_to_the_json_beside_it(tmp_path, content):
    only(copy_of("jax0.10-mlp", tmp_path), "**/*.xplane.pb").write_bytes(content)
    report = graphtrace.load(tmp_path, steps="all")
    assert report.host.total_us == near(whole("jax0.10-mlp").host.total_us)
    assert "vm.xplane.pb gives no event, so the times are those of vm.trace.json.gz beside it." in report.notes


SLICES = [
    {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": ts, "dur": 7} for name, ts in (("a:Mul", 0), ("b:Mul", 9))
]


@pytest.mark.parametrize("ending", ["", ",", ",\r\n", ",\n]", "]\n"])
def test_a_chrome_trace_need_not_be_closed(tmp_path, ending):
    (tmp_path / "t.json").write_text(json.dumps(SLICES)[:-1] + ending)
    assert graphtrace.load(tmp_path).host.total_us == 14


def test_a_chrome_trace_that_ends_inside_an_event_is_refused(tmp_path, cli):
    (tmp_path / "t.json").write_text(json.dumps(SLICES)[:-9])
    assert "t.json: is cut short" in cli("ops", tmp_path).err


@pytest.mark.parametrize("place", [".", "train", "elsewhere"])
def test_a_stray_json_file_never_outranks_a_profile(case, place):
    (case / place).mkdir(exist_ok=True)
    stray = case / place / "browser.json"
    stray.write_text(json.dumps(SLICES))
    os.utime(stray, (4e9, 4e9))
    check_that_it_is_joined(case)
    check_that_it_is_joined(case, run="train")
    assert graphtrace.load(case, trace="browser.json").host.total_us == 14


def test_names_that_are_not_utf_8_stay_apart(tmp_path):
    for byte, time in ((b"\xfe", 3), (b"\xff", 5)):
        space = xspace({"/host:CPU": {"thread": [event("a:Mul", 0, time)]}})
        write_run(tmp_path / os.fsdecode(b"run" + byte), space=space)
    assert graphtrace.load(tmp_path, run="run\\xfe").host.total_us == 3
    assert graphtrace.load(tmp_path, run=os.fsdecode(b"run\xff")).host.total_us == 5
