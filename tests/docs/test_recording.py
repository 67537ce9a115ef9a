"""The tutorial, and the pages whose snippets record. They are skipped where TensorFlow is not installed."""

import importlib.util
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from docs.pages import PAGES, TUTORIAL
from support import DEMO_LOGS

import tb_plugin_graphtrace as graphtrace
from docs import pages, stand_ins

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("tensorflow"), reason="needs TensorFlow")
RECORDING = [page for page in PAGES if page != TUTORIAL and any(map(pages.records, pages.snippets(page)))]


def _edit(script, diff):
    before, after = ("".join(f"{line[1:]}\n" for line in diff.lines if not line.startswith(sign)) for sign in "+-")
    assert script.read_text().count(before) == 1
    script.write_text(script.read_text().replace(before, after))


def test_the_tutorial_word_for_word(tmp_path):
    env = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    said, last = {}, None
    for block in pages.runnable(TUTORIAL):
        if block.language == "python":
            script = tmp_path / block.file
            script.write_text(block.text)
        elif block.language == "diff":
            _edit(script, block)
        elif block.language == "text":
            # The reader's figures will differ, but a table's heading must not.
            for heading in (line for line in block.lines if re.fullmatch(r"[a-z ()]+", line)):
                assert set(heading.split()) <= set(last.split())
        else:
            for command in block.lines:
                done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
                assert done.returncode == 0 and "CaptureWarning" not in done.stderr, done.stderr
                said[command.split()[1]] = last = done.stdout

    assert "of an iteration is spent computing" in said["budget"]
    (slow_line,) = re.findall(r"^-\s+(.*)", TUTORIAL.read_text().partition("```diff")[2].partition("```")[0], re.M)
    number, text = re.search(r"(train\.py:\d+) +(.*)", said["lines"]).groups()
    assert text == slow_line and f"{number} " in TUTORIAL.read_text()
    # The slow line makes tensors of 34 MB, and the quick one none over 0.3 MB, so these margins are wide.
    assert float(re.search(r"Predicted: .*\((.*)%\)", said["what-if"])[1]) < -25
    assert float(re.search(r"Iteration: .*\((.*)%\)", said["diff"])[1]) < -25
    assert re.search(r"faster .* net/distances\n", said["diff"])


@pytest.mark.parametrize("page", RECORDING, ids=lambda page: page.name)
def test_the_snippets_of_a_page(page, tmp_path, monkeypatch):
    variables, was_torch, folders = {}, None, []
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        for block in pages.snippets(page):
            # Two ways to record may name the same logdir. A block that only reads stays where the last one wrote.
            if pages.records(block) or not folders:
                folders.append(tmp_path / f"line_{block.line}")
                folders[-1].mkdir()
                (folders[-1] / "demo_logs").symlink_to(DEMO_LOGS)
                monkeypatch.chdir(folders[-1])
            is_torch = "torch" in page.name or "torch" in block.text
            if is_torch != was_torch:
                variables |= stand_ins.torch_script() if is_torch else stand_ins.keras_script()
            block.run(page, variables)
            was_torch = is_torch
    assert [str(each.message) for each in warned if each.category is graphtrace.capture.CaptureWarning] == []
    written = [folder / "logs" for folder in folders if (folder / "logs").exists()]
    assert written and all(graphtrace.load(logs).ops() for logs in written)
