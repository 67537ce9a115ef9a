"""Saved Keras models, and intact files that are not for us."""

import gzip
import sys
import zipfile

import h5py
import pytest
from support import LOGS, copy_of, only
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.formats.event_files import event_file_bytes

CASE = "keras3.16-mid-run"


@pytest.fixture(scope="module")
def config():
    """As Keras logged it; it saves the same."""
    events = LegacyEventFileLoader(str(only(LOGS / CASE, "train/*tfevents*"))).Load()
    return next(value.tensor.string_val[0] for each in events for value in each.summary.value if value.tag == "keras")


def save(path, config):
    if path.suffix == ".keras":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("metadata.json", "{}")
            archive.writestr("config.json", config)
    else:
        with h5py.File(path, "w") as file:
            file.attrs["model_config"] = config.decode()
    return path


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_a_saved_model_opens_as_its_layers_and_pairs_with_a_trace(tmp_path, cli, config, name):
    model = save(tmp_path / name, config)
    for path in (model, tmp_path, model.with_name("renamed")):
        if not path.exists():
            model = model.rename(path)
        (line,) = [line for line in cli("ops", path).out.splitlines() if line.startswith("Conv2D") and "conv_b" in line]
        assert line.split()[-2:] == ["net/conv_b", "net/pool"]
    assert "Keras model" in cli("inspect", model).out
    profile = tmp_path / "vm.xplane.pb"
    profile.write_bytes(only(LOGS / CASE, "**/*.xplane.pb").read_bytes())
    assert any("Shown are the Keras layers" in note for note in graphtrace.load(profile, model=model).notes)


def test_checkpoints_and_data_beside_a_logged_graph_are_left_alone(tmp_path, cli, config, monkeypatch):
    case = copy_of("tf2.22-nested-calls", tmp_path)
    save(case / "epoch1.h5", config)
    (case / "epoch2.keras").write_bytes(b"PK\x03\x04 still being written")
    with h5py.File(case / "data.h5", "w") as file:
        file["x"] = [1, 2]
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert graphtrace.load(case).problems == []
    assert "pip install h5py" in cli("ops", case / "epoch1.h5").err


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_a_saved_model_that_is_cut_short(tmp_path, cli, config, name):
    model = save(tmp_path / name, config)
    model.write_bytes(model.read_bytes()[:-200])
    assert f"{name}: is cut short" in cli("ops", model).err


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("model.tflite", b"\x1c\x00\x00\x00TFL3" + bytes(20), "Netron"),
        ("model.onnx", b"\x08\x08\x12\x06paddle:\x00", "Netron"),
        ("label_map.pbtxt", b'item { id: 1 name: "cat" }', "is not a SavedModel"),
        ("events.out.tfevents.1.host.gz", gzip.compress(event_file_bytes()), "Unpack it"),
        ("saved_model.pb", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    # An event file holds the time, and each worker must give a case the same name.
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_an_intact_file_is_never_to_be_copied_again(tmp_path, cli, name, content, words):
    (tmp_path / name).write_bytes(content)
    for path in (tmp_path, tmp_path / name):
        done = cli("doctor", path)
        assert done.status != 0
        assert words in done.out + done.err
        assert "again" not in done.out + done.err
