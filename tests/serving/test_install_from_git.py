import os
import subprocess
import sys

import pytest
from support import DEMO_LOGS, ROOT


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_the_last_commit_installs_and_runs_without_node(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", tmp_path, f"git+{ROOT.as_uri()}"], check=True)
    static = tmp_path / "tb_plugin_graphtrace" / "static"
    assert {path.name for path in static.iterdir()} == {"index.js", "worker.js", "viz.js", "THIRD_PARTY_NOTICES.txt"}
    assert all(name in (static / "THIRD_PARTY_NOTICES.txt").read_text() for name in ("Graphviz", "preact"))

    export = [sys.executable, "-m", "tb_plugin_graphtrace", "export", DEMO_LOGS, "--to", "html", "-o", "page.html"]
    subprocess.run(export, cwd=tmp_path, env=os.environ | {"PATH": ""}, check=True)
    assert (static / "index.js").read_text() in (tmp_path / "page.html").read_text()
