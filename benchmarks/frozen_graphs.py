"""`graphtrace ops` on a model with 2 GB of constants, against the same with 200 MB."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import google_crc32c
import numpy as np
import workloads
from google.protobuf.internal.encoder import _VarintBytes
from harness import Result, Setup, ops_cost
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_plugin_graphtrace.formats import records

_CONSTANTS = 20
# By file, the numbers of the fields that hold the graph, the innermost first.
FILES = {"frozen.pb": (), "model.meta": (2,), "saved_model.pb": (2, 2), workloads.EVENT_FILE: (4,)}


def _write_graph(path: Path, megabytes: int) -> None:
    """A node at a time: encoded messages that follow one another are one message."""
    values = np.random.default_rng(0).random(megabytes * 10**6 // _CONSTANTS // 4, np.float32)
    tensor = {"dtype": 1, "tensor_shape": {"dim": [{"size": len(values)}]}, "tensor_content": values.tobytes()}
    with path.open("wb") as stream:
        stream.write(GraphDef(node=[{"name": "sum0", "op": "Placeholder"}]).SerializeToString())
        for index in range(_CONSTANTS):
            constant = {"name": f"w{index}", "op": "Const", "attr": {"value": {"tensor": tensor}}}
            added = {"name": f"sum{index + 1}", "op": "Add", "input": [f"sum{index}", f"w{index}"]}
            stream.write(GraphDef(node=[constant, added]).SerializeToString())


def _wrap(graph: Path, path: Path) -> None:
    size, head = graph.stat().st_size, b""
    for number in FILES[path.name]:
        head = _VarintBytes(number << 3 | 2) + _VarintBytes(len(head) + size) + head
    length = len(head) + size
    with graph.open("rb") as source, path.open("wb") as stream:
        if path.name != workloads.EVENT_FILE:
            stream.write(head)
            shutil.copyfileobj(source, stream)
            return
        stream.write(records.HEADER.pack(length, records.masked_crc(length.to_bytes(8, "little"))) + head)
        crc = google_crc32c.value(head)
        while block := source.read(1 << 20):
            stream.write(block)
            crc = google_crc32c.extend(crc, block)
        stream.write(records.FOOTER.pack(records.masked(crc)))


def _costs(setup: Setup, megabytes: int) -> dict[str, dict[str, float]]:
    """The files are made anew each time, since together they would take 9 GB of disk."""
    costs = {}
    with tempfile.TemporaryDirectory() as folder:
        _write_graph(graph := Path(folder, "graph"), megabytes)
        for name in FILES:
            _wrap(graph, path := Path(folder, name))
            costs[name] = setup.median(lambda path=path: ops_cost(path))
            path.unlink()
    return costs


def constants(setup: Setup) -> Iterator[Result]:
    small, large = _costs(setup, 200), _costs(setup, 2000)
    for name in FILES:
        work = f"2 GB of constants in {'an event file' if name == workloads.EVENT_FILE else name}"
        yield Result(f"{work}: time", large[name]["s"], "s", "a tenth of it", small[name]["s"], 10)
        yield Result(f"{work}: memory", large[name]["MB"], "MB", "a tenth of it", small[name]["MB"], 1.1)
