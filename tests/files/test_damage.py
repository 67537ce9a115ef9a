"""A bad file gets a message that names it, and everything else still opens."""

import os
import random

import pytest
from support import LOGS, copy_of, only, op

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.formats.records import OVERHEAD


def test_a_half_written_event_file_keeps_its_whole_records(tmp_path):
    case = copy_of("keras2.15-mid-run", tmp_path)
    events = only(case, "train/*tfevents*")
    events.write_bytes(events.read_bytes()[:-7])
    report = graphtrace.load(case)
    # The op takes the layer's input, the filter's size and the gradient of the output.
    assert len(op(report, "conv_b/Conv2D/Conv2DBackpropFilter$").inputs) == 3
    assert report.problems == [f"{events}: ends inside a record, and is probably still being written"]


@pytest.mark.parametrize(
    ("is_recent", "words", "status"), [(True, "still being written", 0), (False, "cut off inside a record", 1)]
)
def test_an_event_file_that_ends_inside_its_graph(tmp_path, cli, is_recent, words, status):
    events = only(copy_of("tf2.22-nested-calls", tmp_path), "*tfevents*")
    os.truncate(events, 1000)
    if not is_recent:
        os.utime(events, (1e9, 1e9))
    doctor, ops = cli("doctor", tmp_path), cli("ops", tmp_path)
    assert doctor.status == status
    assert "No problem was found" not in doctor.out
    for said in (doctor.out, ops.err):
        assert events.name in said
        assert words in said
        assert "No op graph could be read" in said
        assert "capture" not in said


def test_a_flipped_bit_in_a_graph_is_reported(tmp_path, cli):
    events = only(copy_of("tf2.22-captures", tmp_path), "*tfevents*")
    events.write_bytes(events.read_bytes().replace(b"RealDiv", b"RealDiw"))
    done = cli("ops", tmp_path)
    assert done.status == 2
    assert done.out == ""
    assert f"{events.name}: the record at byte" in done.err


def test_the_records_after_a_damaged_header_are_found(tmp_path):
    events = only(copy_of("tf2.22-captures", tmp_path), "*tfevents*")
    data = events.read_bytes()
    events.write_bytes(b"\xff" * 8 + data[8:])
    report = graphtrace.load(tmp_path)
    assert op(report, "^a-div-b$").type == "RealDiv"
    assert report.problems == [f"{events}: bytes 0 to {data[0] + OVERHEAD} are damaged and were skipped"]


def test_a_damaged_profile_is_named_and_the_graph_still_opens(tmp_path, cli):
    profile = only(copy_of("keras2.15-mid-run", tmp_path), "plugins/profile/*/*.xplane.pb")
    profile.write_bytes(profile.read_bytes()[:50001])
    done = cli("ops", tmp_path, "--format", "csv")
    assert done.status == 0
    assert "net/conv_a/Conv2D" in done.out
    assert "vm.xplane.pb: is cut short" in done.err


@pytest.mark.parametrize("name", ["saved_model.pb", "host.xplane.pb"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"<html>Sign in</html>", "is a web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"some notes\n", "damaged"),
    ],
)
def test_what_is_not_a_log_is_refused_by_name(tmp_path, cli, name, content, cause):
    (tmp_path / name).write_bytes(content)
    for path in (tmp_path, tmp_path / name):
        done = cli("ops", path)
        assert done.status == 2
        assert f"{name}: " in done.err
        assert cause in done.err


def test_a_mistake_in_a_pbtxt_is_reported_with_its_line(tmp_path, cli):
    (tmp_path / "graph.pbtxt").write_text('node {\n  name: "a"\n  op: Const\n}\n')
    assert "graph.pbtxt: is not valid GraphDef text, at 3:" in cli("ops", tmp_path).err


def test_a_link_that_loops_and_a_pipe_do_not_hang_the_search(tmp_path):
    case = copy_of("tf2.22-captures", tmp_path)
    (case / "again").symlink_to(tmp_path)
    os.mkfifo(case / "pipe.pb")
    assert graphtrace.load(tmp_path).run == "tf2.22-captures"


@pytest.mark.parametrize(
    "pattern",
    [
        *("tf2.22-control-flow/**/*.xplane.pb", "tf2.22-jit-compile/**/*.xplane.pb", "jax0.10-async/**/*.xplane.pb"),
        *("tf2.22-saved-model/export/saved_model.pb", "tf1.15-run-metadata/model.meta"),
    ],
)
def test_random_damage_never_gives_a_traceback(tmp_path, cli, pattern):
    source, chance = only(LOGS, pattern), random.Random(0)
    for _ in range(25):
        data = bytearray(source.read_bytes())
        for _ in range(3):
            data[chance.randrange(len(data))] = chance.randrange(256)
        (tmp_path / source.name).write_bytes(data)
        done = cli("ops", tmp_path)
        if done.status != 0:
            assert done.status == 2
            assert source.name in done.err
