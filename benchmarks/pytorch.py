"""The op table of a large trace against torch-tb-profiler, PyTorch's former plugin; and the export of many modules."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import workloads
from harness import Result, Setup, command_cost, disk_cache, ops_cost

_LEAST_BYTES = 200e6
_RECORD = """
import sys, torch
torch.set_num_threads(1)
layer = torch.nn.TransformerEncoderLayer(32, 4, 64, batch_first=True)
model, batch = torch.nn.TransformerEncoder(layer, 12), torch.ones(2, 8, 32)
optimizer, steps = torch.optim.AdamW(model.parameters()), 50
with torch.profiler.profile(
    schedule=torch.profiler.schedule(wait=1, warmup=1, active=steps, repeat=1),
    on_trace_ready=torch.profiler.tensorboard_trace_handler(sys.argv[1]),
    record_shapes=True,
) as profiler:
    for _ in range(steps + 2):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        profiler.step()
"""
_PARSE = """
import sys, tempfile
from torch_tb_profiler.profiler.data import RunProfileData
with tempfile.TemporaryDirectory() as cache:
    assert RunProfileData.parse("worker", 0, sys.argv[1], cache).op_list_groupby_name
"""


def _trace(python: str) -> Path:
    folder = workloads.built("pytorch", lambda into: subprocess.run([python, "-c", _RECORD, into], check=True))
    (trace,) = folder.glob("*.pt.trace.json")
    assert trace.stat().st_size >= _LEAST_BYTES, f"{trace} is too small"
    return trace


def pytorch(setup: Setup) -> Iterator[Result]:
    trace = _trace(setup.tensorflow)
    peer = Path(setup.peer).parents[2] / "torch-peer" / "bin" / "python"  # scripts/benchmark.sh makes it

    def both() -> dict[str, float]:
        theirs = command_cost(peer, "-c", _PARSE, trace)
        return ops_cost(trace.parent) | {f"their {unit}": value for unit, value in theirs.items()}

    cost, work = setup.median(both), f"The op table of a PyTorch trace of {trace.stat().st_size / 1e6:.0f} MB"
    yield Result(f"{work}: time", cost["s"], "s", "torch-tb-profiler", cost["their s"], 1 / 20)
    yield Result(f"{work}: memory", cost["MB"], "MB", "torch-tb-profiler", cost["their MB"], 1 / 4)


def module_export(setup: Setup) -> Iterator[Result]:
    def cost(modules: int) -> dict[str, float]:
        logdir = workloads.recorded(setup.tensorflow, "pytorch", 2 * modules // 3, 4)  # A block is a module too.
        graphtrace = Path(sys.executable).with_name("graphtrace")
        with disk_cache(), tempfile.TemporaryDirectory() as folder:
            return command_cost(graphtrace, "export", logdir, "--to", "html", "-o", Path(folder, "page.html"))

    small, large = cost(30), cost(300)
    for name, unit in (("time", "s"), ("memory", "MB")):
        yield Result(f"The HTML export of 300 modules: {name}", large[unit], unit, "30 modules", small[unit], 10)
