"""Every log in tests/logs can be traced to the program that wrote it."""

import ast
import re
import runpy

import pytest
from support import LOGS, ROOT

from tb_plugin_graphtrace.formats.annotations import FORMAT_VERSION

SCRIPTS = ROOT / "scripts"


@pytest.fixture
def recipes(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    return runpy.run_path(str(SCRIPTS / "make_test_logs.py"))["RECIPES"]


def test_every_log_has_a_recipe(recipes):
    cases = {path.name.removesuffix(".tar.xz") for path in LOGS.iterdir() if path.name != "README.md"}
    # One recipe wrote the logs of all capture's formats, but it can only write the current one.
    cases = {re.sub(r"^capture-format-\d+$", f"capture-format-{FORMAT_VERSION}", case) for case in cases}
    assert cases - set(recipes) == set()


def test_every_recipe_is_a_function_that_exists(recipes):
    for recipe in recipes.values():
        module, function = recipe.split(".")
        # Parsed, since importing it would need its framework.
        tree = ast.parse((SCRIPTS / "recording" / f"{module}.py").read_text(encoding="utf-8"))
        assert function in [node.name for node in tree.body if isinstance(node, ast.FunctionDef)], recipe
