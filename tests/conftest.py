import json
from typing import NamedTuple

import pytest

from tb_plugin_graphtrace.cli import main

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True, scope="session")
def cache_folder_of_our_own(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return Finished(status, *capsys.readouterr())

    return run
