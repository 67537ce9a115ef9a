import shutil
import subprocess
import sys
from importlib.metadata import Distribution

from support import DEMO_LOGS, ROOT, only

import tb_plugin_graphtrace as graphtrace


def test_the_sdist_builds_installs_and_runs(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "tb_plugin_graphtrace", source / "tb_plugin_graphtrace")
    for name in ("setup.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_sdist('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    sdist = only(source / "dist", "*.tar.gz")
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *offline, "--target", site, sdist], check=True)

    installed = Distribution.at(only(site, "*.dist-info"))
    assert installed.version == graphtrace.__version__
    assert "tensorboard" in installed.metadata["Keywords"] and installed.metadata.get_all("Classifier")
    # A page needs the bundle and the table of op outputs, which are no Python files.
    script = "import sys, tb_plugin_graphtrace as g; g.load(sys.argv[1]).export('page.html'); print(g.__file__)"
    assert str(site) in subprocess.check_output([sys.executable, "-c", script, DEMO_LOGS / "tf1"], cwd=site, text=True)
