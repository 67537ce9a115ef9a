"""TensorBoard with its stock plugins and ours, in one process with TensorFlow, on what capture writes."""

import gzip
import json
import socket

import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorboard import default, program
from tensorboard.compat.proto.graph_pb2 import GraphDef
from werkzeug.test import Client

from tb_plugin_graphtrace import capture


class InProcessServer:
    """Takes the place of TensorBoard's web server."""

    def __init__(self, app, flags):
        self.client = Client(app)


def body(response):
    return gzip.decompress(response.data) if response.content_encoding == "gzip" else response.data


@pytest.fixture(scope="module")
def get(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("logs")
    layers = tf.keras.layers
    model = tf.keras.Sequential([tf.keras.Input((256,)), layers.Dense(256, name="hidden"), layers.Dense(1)])
    model.compile("sgd", "mse")
    x = tf.ones((1024, 256))
    model.fit(x, x[:, :1], batch_size=256, verbose=0, callbacks=[capture.GraphTraceCallback(logdir / "run", (2, 4))])

    board = program.TensorBoard(plugins=default.get_plugins(), server_class=InProcessServer)
    flags = ["--load_fast=false", "--reload_interval=0", "--reload_task=blocking"]
    board.configure(["tensorboard", f"--logdir={logdir}", *flags])
    client = board._make_server().client

    def get(path, **query):
        response = client.get(f"/data/{path}", query_string=query)
        while response.status_code == 202:  # Our routes wait a while for a report, then tell its progress.
            response = client.get(f"/data/{path}", query_string=query)
        assert response.status_code == 200, body(response)
        return response

    return get


def test_the_graphs_tab_opens_it(get):
    tags = get("plugin/graphs/info").json["run"]["tags"]
    names = {}
    for tag, offers in tags.items():
        text = get("plugin/graphs/graph", run="run", tag=tag, conceptual=str(offers["conceptual_graph"]).lower()).text
        names[tag] = {node.name for node in text_format.Parse(text, GraphDef()).node}
    assert any(name.endswith("/hidden") for name in names.pop("keras"))
    assert any(name.endswith("/hidden/MatMul") for ops in names.values() for name in ops)


def test_the_profile_tab_opens_it(get):
    (run,) = json.loads(body(get("plugin/profile/runs")))
    tools = json.loads(body(get("plugin/profile/run_tools", run=run)))
    # Profile plugin 2.15.2 lists an op table that it cannot make for any profile; its trace viewer works.
    tool = next((tool for tool in tools if tool.startswith("framework_op_stats")), "trace_viewer^")
    host = "ALL_HOSTS" if tool != "trace_viewer^" else socket.gethostname()
    assert b"hidden/MatMul" in body(get("plugin/profile/data", run=run, tag=tool, host=host))


def test_our_tab_serves_a_report(get):
    listing = get("plugins_listing").json
    assert listing["graphtrace"]["enabled"] is True
    assert listing["graphs"]["enabled"] is True
    assert listing["profile"]["enabled"] is True
    assert b"hidden/MatMul" in body(get("plugin/graphtrace/internal/structure", run="run"))
