"""The logs to measure on. Each is built once, under benchmarks/workloads/."""

import json
import os
import random
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_plugin_graphtrace.formats.event_files import event_file_bytes
from tb_plugin_graphtrace.formats.protos import XLine, XPlane, XSpace
from tb_plugin_graphtrace.formats.records import frame
from tb_plugin_graphtrace.formats.wire import BYTES, VARINT, tag
from tb_plugin_graphtrace.model.lean import blocks

HERE = Path(__file__).parent
EVENT_FILE = "events.out.tfevents.1.host"
_DEMO_RUN = HERE.parent / "demo_logs" / "control_flow"
_OP_PS = 10**7


def built(name: str, build: Callable[[Path], object]) -> Path:
    folder, unfinished = HERE / "workloads" / name, HERE / "workloads" / f"{name}.unfinished"
    if not folder.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        build(unfinished)
        unfinished.rename(folder)
    return folder


def densenet(tensorflow_python: str) -> Path:
    command = [tensorflow_python, HERE / "record_densenet.py"]
    return built("densenet201", lambda folder: subprocess.run([*command, folder], check=True))


def _nested_name(index: int) -> str:
    """Ten ops to a layer, ten layers to a block, ten blocks to a stage."""
    return f"stage{index // 1000}/block{index // 100 % 10}/layer{index // 10 % 10}/op{index % 10}"


def _write_chain(folder: Path, names: list[str]) -> None:
    graph = GraphDef()
    for index, name in enumerate(names):
        graph.node.add(name=name, op="Neg" if index else "Placeholder", input=names[max(index - 1, 0) : index])
    (folder / EVENT_FILE).write_bytes(event_file_bytes([Event(graph_def=graph.SerializeToString())]))


def flat_chain(ops: int) -> Path:
    """The names end in a letter, since the Graphs tab folds numbered ops into one node."""
    return built(f"chain-{ops}", lambda folder: _write_chain(folder, [f"op{index}x" for index in range(ops)]))


def nested(ops: int, steps: int = 0, threads: int = 1) -> Path:
    """A chain in nested scopes, with a profile in which every op runs once a step. The threads take turns."""
    names = [_nested_name(index) for index in range(ops)]

    def build(folder: Path) -> None:
        _write_chain(folder, names)
        if steps:
            profile = folder / "plugins" / "profile" / "synthetic"
            profile.mkdir(parents=True)
            _write_profile(profile / "host.xplane.pb", names, steps, threads)

    return built(f"nested-{ops}-{steps}" + f"-{threads}" * (threads > 1), build)


def _write_profile(path: Path, names: list[str], steps: int, threads: int) -> None:
    """protobuf would take minutes over 50 million events, so the ops' line is encoded with NumPy."""
    plane = XPlane(name=b"/host:CPU", stat_metadata=[{"key": 1, "value": {"name": b"step_num"}}])
    for key, name in enumerate(["train", *(f"{name}:Neg" for name in names)], 1):
        plane.event_metadata.add(key=key).value.name = name.encode()
    markers, length = plane.lines.add(name=b"python").events, (len(names) + 1) * _OP_PS
    for step in range(steps):
        number = {"metadata_id": 1, "int64_value": step}
        markers.add(metadata_id=1, offset_ps=step * length, duration_ps=length - 1, stats=[number])

    count, event_bytes = len(names) * steps // threads, _encoded_events(*np.ones((3, 1), np.int64)).size
    lines = [XLine(id=thread + 1, name=b"worker").SerializeToString() for thread in range(threads)]
    heads = [_opening(XPlane.LINES_FIELD_NUMBER, len(line) + count * event_bytes) + line for line in lines]
    size, chance = plane.ByteSize() + sum(map(len, heads)) + threads * count * event_bytes, np.random.default_rng(0)
    with path.open("wb") as stream:
        stream.write(_opening(XSpace.PLANES_FIELD_NUMBER, size) + plane.SerializeToString())
        for thread, head in enumerate(heads):
            stream.write(head)
            for block in blocks(count):
                step, op = np.divmod(np.arange(block.start, block.stop) * threads + thread, len(names))
                stream.write(_encoded_events(op + 2, step * length + op * _OP_PS, chance.integers(1, _OP_PS, len(op))))


def _varints(numbers: np.ndarray, width: int) -> np.ndarray:
    """A row of bytes for each. A varint may be longer than it needs to be."""
    groups = numbers[:, None] >> 7 * np.arange(width) & 0x7F
    groups[:, :-1] |= 0x80
    return groups.astype(np.uint8)


def _opening(field: int, length: int) -> bytes:
    return bytes([tag(field, BYTES)]) + _varints(np.array([length]), 5).tobytes()


def _encoded_events(ids: np.ndarray, offsets: np.ndarray, durations: np.ndarray) -> np.ndarray:
    def constant(byte: int) -> np.ndarray:
        return np.full((len(ids), 1), byte, np.uint8)

    fields = []
    for number, (values, width) in enumerate(((ids, 3), (offsets, 8), (durations, 5)), 1):
        fields += constant(tag(number, VARINT)), _varints(values, width)
    body = np.hstack(fields)
    return np.hstack([constant(tag(XLine.EVENTS_FIELD_NUMBER, BYTES)), constant(body.shape[1]), body])


def recorded(python: str, framework: str, layers: int, steps: int) -> Path:
    def record(folder: Path) -> None:
        arguments = map(str, (HERE / "record_sized.py", folder, framework, layers, steps))
        subprocess.run([python, *arguments], check=True, capture_output=True)

    return built(f"{framework}-{layers}-{steps}", record)


def gpu_trace(ops: int, steps: int, streams: int) -> Path:
    """A trace as PyTorch writes one. Each op launches a kernel, and the streams take turns."""

    def events() -> Iterator[dict[str, object]]:
        def event(category: str, name: str, start: float, duration: float, tid: int = 1, **args: object) -> dict:
            return {
                "ph": "X",
                "cat": category,
                "name": name,
                "pid": 0,
                "tid": tid,
                "ts": start,
                "dur": duration,
                "args": args,
            }

        chance, length = random.Random(0), 20 * ops + 200
        for step in range(steps):
            began = 1e6 + step * length
            yield event("user_annotation", f"ProfilerStep#{step}", began, length - 10)
            for op in range(ops):
                start, stream, number = began + 20 * op + 1, 7 + op % streams, step * ops + op + 1
                ids = {"External id": number, "correlation": 2 * number + 1}
                yield event("cpu_op", ("aten::mm", "aten::relu")[op % 2], start, 15, **{"External id": number})
                yield event("cuda_runtime", "cudaLaunchKernel", start + 5, 5, **ids)
                yield event("kernel", f"kernel{op % 50}", start + 12, chance.randint(2, 30), stream, device=0, **ids)
            yield event("cuda_runtime", "cudaDeviceSynchronize", began + 20 * ops + 1, 60)

    def build(folder: Path) -> None:
        (folder / "worker.pt.trace.json").write_text(json.dumps({"schemaVersion": 1, "traceEvents": list(events())}))

    return built(f"gpu-{ops}-{steps}-{streams}", build)


def many_hosts(count: int) -> Path:
    def build(folder: Path) -> None:
        one = nested(3000, 100)
        os.link(one / EVENT_FILE, folder / EVENT_FILE)
        (profile := folder / "plugins" / "profile" / "job").mkdir(parents=True)
        for index in range(count):
            os.link(next(one.rglob("*.xplane.pb")), profile / f"host{index}.xplane.pb")

    return built(f"hosts-{count}", build)


def many_runs(count: int) -> Path:
    return built(
        f"runs-{count}", lambda folder: [shutil.copytree(_DEMO_RUN, folder / f"run{n:04}") for n in range(count)]
    )


def images(megabytes: int) -> Path:
    """One event file: a small graph, then an image of a megabyte at each step."""

    def build(folder: Path) -> None:
        _write_chain(folder, ["a", "b"])
        image = {"tag": "sample", "image": {"encoded_image_string": random.Random(0).randbytes(10**6)}}
        with (folder / EVENT_FILE).open("ab") as stream:
            for step in range(megabytes):
                stream.write(frame(Event(step=step, summary={"value": [image]}).SerializeToString()))

    return built(f"images-{megabytes}", build)
