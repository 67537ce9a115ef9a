from types import SimpleNamespace

import pytest
from werkzeug.test import Client

from tb_plugin_graphtrace.plugin import GraphTraceLoader


class Served:
    """The plugin as TensorBoard loads it, without the rest of TensorBoard."""

    def __init__(self, logdir, spec=""):
        flags = SimpleNamespace(logdir_spec=spec)
        self.plugin = GraphTraceLoader().load(
            SimpleNamespace(logdir=str(logdir), flags=flags, plugin_name_to_instance={})
        )

    def response(self, path, **query):
        app = self.plugin.get_plugin_apps()[f"/{path.partition('/')[0]}/*"]
        return Client(app).get(f"/data/plugin/graphtrace/{path}", query_string=query)

    def get(self, route, **query):
        while (response := self.response(f"internal/{route}", **query)).status_code == 202:
            assert 0 <= response.json["fraction"] <= 1
        assert response.status_code == 200, response.text
        return response.json


@pytest.fixture
def serve():
    return Served
