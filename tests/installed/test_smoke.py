"""The installed package in a real TensorBoard, of whichever version the environment has."""

import gzip
import json
import subprocess
import sys
import time
import urllib.request
from importlib.metadata import version
from pathlib import Path

import pytest
from browser.server import tensorboard
from support import DEMO_LOGS, LOGS, copy_of


def get(url):
    while True:
        with urllib.request.urlopen(url) as response:
            if response.status != 202:
                body = response.read()
                # The Profile plugin compresses whether asked to or not.
                return gzip.decompress(body) if response.headers["Content-Encoding"] == "gzip" else body


def test_the_tab_is_listed_beside_profile_and_answers(tmp_path):
    with tensorboard("--logdir", copy_of("keras3.16-first-batch", tmp_path)) as url:
        listing = json.loads(get(f"{url}data/plugins_listing"))
        assert listing["graphtrace"]["enabled"] is True
        assert listing["graphtrace"]["tab_name"] == "GraphTrace"
        assert "profile" in listing
        assert b"render" in get(url + listing["graphtrace"]["loading_mechanism"]["module_path"].lstrip("/"))
        ours = f"{url}data/plugin/graphtrace/internal"
        assert json.loads(get(f"{ours}/index"))["has_profile_plugin"]
        names = json.loads(get(f"{ours}/structure?run=train"))["texts"]["name"]
        slowest = json.loads(get(f"{ours}/stats?run=train"))["ran"][0]
    assert names[slowest] == "gradient_tape/net/conv_b/convolution/Conv2DBackpropFilter"


def test_one_model_file_as_the_logdir():
    with tensorboard("--logdir", LOGS / "tf2.22-saved-model/export/saved_model.pb") as url:
        assert json.loads(get(f"{url}data/plugins_listing"))["graphtrace"]["enabled"]
        structure = json.loads(get(f"{url}data/plugin/graphtrace/internal/structure?run=."))
    assert "StatefulPartitionedCall/dense/Softmax" in structure["texts"]["name"]


def test_the_command_runs_and_imports_no_tensorflow(tmp_path):
    command = [Path(sys.executable).with_name("graphtrace"), "ops", DEMO_LOGS, "--top", "1"]
    done = subprocess.run([sys.executable, "-X", "importtime", *command], cwd=tmp_path, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "net/conv_b" in done.stdout
    assert "numpy" in imported
    assert "tensorflow" not in imported


def test_the_graphs_tab_serves_an_exported_model(tmp_path, cli):
    cli("export", LOGS / "tf2.22-saved-model/export", "--to", "tfevents", "-o", tmp_path)
    with tensorboard("--logdir", tmp_path, "--load_fast=false") as url:
        deadline = time.monotonic() + 60
        while not json.loads(get(f"{url}data/plugin/graphs/info")):
            assert time.monotonic() < deadline, "TensorBoard never found the graph"
        assert b'dense/Softmax"' in get(f"{url}data/plugin/graphs/graph?run=.")


@pytest.mark.skipif(not version("tensorboard-plugin-profile").startswith("2.15."), reason="newer ones look everywhere")
def test_doctors_cure_lets_an_old_profile_plugin_find_the_profile(tmp_path, cli):
    copy_of("keras2.15-mid-run", tmp_path)

    def profiles(once_it_has):
        with tensorboard("--logdir", tmp_path, "--load_fast=false") as url:
            deadline = time.monotonic() + 60
            while len(json.loads(get(f"{url}data/runs"))) < once_it_has:
                assert time.monotonic() < deadline, "TensorBoard never found the runs"
            return json.loads(get(f"{url}data/plugin/profile/runs"))

    assert profiles(once_it_has=2) == []
    cli("doctor", tmp_path, "--fix")
    assert profiles(once_it_has=3) == ["keras2.15-mid-run/2026_12_25_05_09_13"]
