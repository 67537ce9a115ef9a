import errno
import json
import shutil

import pytest
import raw
from support import LOGS, copy_of, near, only, op, snapshot, whole

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.export import exporting


def perfetto(cli, tmp_path, *options):
    assert (
        cli("export", LOGS / "keras2.15-mid-run", "--to", "perfetto", "-o", tmp_path / "t.json", *options).status == 0
    )
    return json.loads((tmp_path / "t.json").read_text())["traceEvents"]


def test_perfetto_slices_are_named_by_op(cli, tmp_path):
    slices = [each for each in perfetto(cli, tmp_path, "--steps", "all") if each["ph"] == "X"]
    gradient_us = sum(each["dur"] for each in slices if each["name"].endswith("conv_b/Conv2D/Conv2DBackpropFilter"))
    assert gradient_us == near(raw.total_us("keras2.15-mid-run", "conv_b/Conv2D/Conv2DBackpropFilter:"))
    fused_us = sum(each["dur"] for each in slices if each["name"] == "net/conv_a/Conv2D")
    assert fused_us == near(raw.total_us("keras2.15-mid-run", "^net/conv_a/Relu:_FusedConv2D$"))


def test_perfetto_arrows_run_from_producer_to_consumer(cli, tmp_path):
    events = perfetto(cli, tmp_path, "--steps", "2")
    kernels = [each for each in events if each["ph"] == "X" and each["args"]]

    def op_at(end):
        return next(e["name"] for e in kernels if e["tid"] == end["tid"] and e["ts"] <= end["ts"] <= e["ts"] + e["dur"])

    starts = {each["id"]: op_at(each) for each in events if each["ph"] == "s"}
    sources = {starts[each["id"]] for each in events if each["ph"] == "f" and op_at(each) == "net/conv_b/Conv2D"}
    assert "net/pool/MaxPool" in sources
    assert sources <= {"net/pool/MaxPool", "net/conv_b/Conv2D/ReadVariableOp", "net/conv_b/BiasAdd/ReadVariableOp"}


def test_a_model_converts_for_the_graphs_tab(cli, tmp_path):
    model = LOGS / "tf2.22-saved-model/export"
    assert cli("export", model, "--to", "tfevents", "-o", tmp_path / "log").status == 0
    converted = graphtrace.load(only(tmp_path / "log", "*tfevents*"))
    assert op(converted, "dense/Softmax$").inputs == op(graphtrace.load(model), "dense/Softmax$").inputs
    assert not any("function" in note for note in converted.notes)


@pytest.mark.parametrize("case", ["tf2.22-control-flow", "jax0.11-gpu-control-flow", "tf1.15-run-metadata"])
def test_perfetto_can_keep_every_slice_and_arrow(cli, case):
    events = json.loads(cli("export", LOGS / case, "--steps", "all", "--to", "perfetto", "-o", "-").out)["traceEvents"]
    slices = [(round(e["ts"] * 1000), round(e["dur"] * 1000), e["tid"]) for e in events if e["ph"] == "X"]
    assert len(slices) == len(list(whole(case).events()))
    open_ends = {}
    for start, duration, thread in sorted(slices, key=lambda each: (each[0], -each[1])):
        stack = open_ends[thread] = [end for end in open_ends.get(thread, []) if end > start]
        assert not stack or start + duration <= stack[-1]
        stack.append(start + duration)
    starts = {each["id"]: each["ts"] for each in events if each["ph"] == "s"}
    assert starts
    assert all(starts[each["id"]] < each["ts"] for each in events if each["ph"] == "f")


@pytest.mark.parametrize(
    ("to", "name"),
    [("perfetto", "out.json"), ("perfetto", "plugins/profile/2099_01_01_00_00_00/a.trace.json"), ("tfevents", ".")],
)
def test_an_export_is_no_input(cli, tmp_path, to, name):
    case = copy_of("tf2.22-control-flow", tmp_path)
    before = cli("inspect", case)
    assert cli("export", case, "--to", to, "-o", case / name).status == 0
    assert cli("inspect", case) == before


def test_an_export_opens_when_it_is_named(cli, tmp_path):
    cli("export", LOGS / "tf2.22-eager", "--to", "perfetto", "-o", tmp_path / "out.json")
    for path in (tmp_path, tmp_path / "out.json"):
        assert any("is an export for Perfetto" in note for note in graphtrace.load(path).notes)


@pytest.mark.parametrize("target", ["**/*.xplane.pb", "**/train/*tfevents*", "model.pb", "link"])
def test_an_export_never_replaces_an_input(cli, tmp_path, target):
    case = copy_of("keras2.15-mid-run", tmp_path)
    model = shutil.copyfile(LOGS / "tf2.22-saved-model/frozen.pb", tmp_path / "model.pb")
    (tmp_path / "link").symlink_to(model)
    before = snapshot(tmp_path)
    done = cli("export", case / "train", "--model", model, "--to", "perfetto", "-o", only(tmp_path, target))
    assert done.status == 2
    assert "is one of the files being read" in done.err
    assert snapshot(tmp_path) == before


def test_an_export_that_fails_leaves_the_last_one_whole(cli, tmp_path, monkeypatch):
    def fill_the_disk(*_):
        yield b"half"
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(exporting, "export_perfetto", fill_the_disk)
    (tmp_path / "t.json").write_bytes(b"the last one")
    done = cli("export", LOGS / "tf2.22-eager", "--to", "perfetto", "-o", tmp_path / "t.json")
    assert done.status == 2
    assert "t.json: cannot be written (No space left on device)" in done.err
    assert snapshot(tmp_path) == {tmp_path / "t.json": b"the last one"}


@pytest.mark.parametrize(
    ("target", "words"),
    [
        *(("", "needs a path"), ("memory://a/b.html", "needs a path"), (".", "is a folder"), ("new/", "is a folder")),
        *(("file/page.html", "file is a file"), ("x" * 5000, "File name too long")),
    ],
)
def test_a_bad_output(cli, tmp_path, monkeypatch, target, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    done = cli("export", LOGS / "tf2.22-eager", "--to", "perfetto", "-o", target)
    assert done.status == 2
    assert words in done.err
    assert list(tmp_path.iterdir()) == [tmp_path / "file"]


def test_a_page_that_no_browser_could_open_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tb_plugin_graphtrace.export.html.MOST_OPS", 10)
    done = cli("export", LOGS / "keras2.15-mid-run", "--to", "html", "-o", tmp_path / "page.html")
    assert done.status == 2 and "a page can hold 10." in done.err and not list(tmp_path.iterdir())
