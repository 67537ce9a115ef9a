"""PyTorch under its own profiler and under capture. The truths are PyTorch's own counts, and planted sleeps."""

import contextlib
import os
import sys
import time
import warnings
from collections import defaultdict

import torch
import torch._dynamo  # An optimizer would import it in each fork.
from marks import marked_lines
from mistaken import before_and_after, near_miss  # noqa: F401
from plants import Sleep
from torch import nn, profiler
from torch.optim.optimizer import _global_optimizer_post_hooks
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode
from torch_loop import train  # noqa: F401 - the cases of the cross
from torch_models import twins  # noqa: F401 - a scene, kept apart with its models
from torch_plants import planted

from tb_plugin_graphtrace import capture

LINES = marked_lines(__file__)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(16, 32), nn.Linear(32, 16)

    def forward(self, x):
        hidden = self.fc1(x)  # line: fc1
        view = hidden.view(-1, 32)
        hidden.relu_()
        return x + self.fc2(view)  # line: fc2


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.body = nn.Conv2d(3, 16, 3, stride=2, padding=1), nn.Conv2d(16, 16, 3, padding=1, groups=4)
        self.up, self.drop = nn.ConvTranspose2d(16, 16, 2, stride=2), nn.Dropout(0.1)
        self.blocks, self.head = nn.ModuleList([Block(), Block()]), nn.Linear(16, 4)

    def forward(self, x):
        x = torch.relu(self.stem(x))
        x = x + self.body(x)  # line: body
        x = self.drop(self.up(x).mean((2, 3)))
        for block in self.blocks:
            x = block(x)
        return self.head(x)


def training(wrap=lambda model: model):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model, x = Net(), torch.randn(8, 3, 16, 16)
    optimizer, called = torch.optim.Adam(model.parameters()), wrap(model)

    def step():
        optimizer.zero_grad()
        called(x).square().mean().backward()
        optimizer.step()  # line: optimizer

    return model, step


def counted_flops():
    with FlopCounterMode(display=False) as counter:
        training()[1]()
    return {name: sum(flops.values()) for name, flops in counter.get_flop_counts().items()}


def stock(logs, edges=False, logged_graph=False):
    model, step = training()
    os.makedirs(logs)
    if logged_graph:
        sys.modules["tensorboard.compat.notf"] = sys  # or its writer imports TensorFlow
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter(logs) as writer:
            writer.add_graph(model, torch.zeros(8, 3, 16, 16))
    observer = profiler.ExecutionTraceObserver().register_callback(f"{logs}/et.json") if edges else None
    with profiler.profile(
        schedule=profiler.schedule(wait=1, warmup=1, active=4, repeat=1),
        on_trace_ready=profiler.tensorboard_trace_handler(logs),
        record_shapes=True,
        with_stack=logged_graph,
        execution_trace_observer=observer,
    ) as recording:
        for _ in range(6):
            step()
            recording.step()
    if observer:
        observer.unregister_callback()
    averages = {row.key: [row.count, row.cpu_time_total] for row in recording.key_averages()}
    return {"averages": averages, "flops": counted_flops()}


def is_clean():
    hooks = torch.nn.modules.module._global_forward_hooks, _global_optimizer_post_hooks
    return sys.gettrace() is None and not torch.autograd._profiler_enabled() and not any(hooks)


def weights_after(count, record, wrap=lambda model: model):
    model, step = training(wrap)
    record(step, count)
    return [each.detach().numpy().tobytes() for each in model.parameters()]


def unrecorded(step, count):
    for _ in range(count):
        step()


def captured(logs, form="steps", compiled=False):
    def in_steps(step, count):
        with capture.trace(logs, steps=(3, 7)) as trace:
            for _ in range(count):
                with trace.step():
                    step()

    def in_block(step, count):
        with capture.trace(logs):
            unrecorded(step, count)

    def in_profile(step, count):
        capture.profile(step, logdir=logs, steps=count)

    def wrap(model):
        torch._dynamo.reset()
        return torch.compile(model, backend="aot_eager") if compiled else model

    record = {"steps": in_steps, "block": in_block, "profile": in_profile}[form]
    weights = weights_after(8, record, wrap)
    graphs = torch._dynamo.utils.counters["stats"]["unique_graphs"]
    is_same = weights == weights_after(8, unrecorded, wrap)
    return {"same_weights": is_same, "clean": is_clean(), "graphs": graphs, "lines": LINES, "flops": counted_flops()}


def mishaps(logs):
    """A step that raises while it is described, one that raises while it is timed, and a second profiler."""
    _, step = training()
    truth = defaultdict(list)

    def record(run, fails_in):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", capture.CaptureWarning)
            try:
                with capture.trace(f"{logs}/{run}", steps=(3, 6)) as trace:
                    for number in range(1, 8):
                        with trace.step():
                            Net()(torch.zeros(1)) if number == fails_in else step()
            except RuntimeError:
                truth["raised"].append(run)
        truth[run] = [str(each.message) for each in caught if each.category is capture.CaptureWarning]

    for run, fails_in in (("described", 2), ("timed", 5)):
        record(run, fails_in)
        truth["clean"].append(is_clean())
    with profiler.profile() as theirs:
        record("beside", None)
    return truth | {"their_events": len(theirs.events())}


def checkpointed(logs):
    model, x, sleep = Block(), torch.ones(4, 16, requires_grad=True), Sleep(20)

    def step():
        with profiler.record_function("extra"):
            late = planted.apply(x, sleep)
        checkpoint(model, late, use_reentrant=False).sum().backward()
        model.fc1.weight.grad.norm()

    capture.profile(step, logdir=logs, steps=4)
    return {"sleep_us": sleep.us}


def slow_input(logs, workers, op_ms=10):
    class Slow(torch.utils.data.Dataset):
        def __len__(self):
            return 12

        def __getitem__(self, index):
            time.sleep(0.06)
            return torch.ones(16)

    model, sleep = Block(), Sleep(op_ms)
    with capture.trace(logs, steps=(5, 11)) as trace:
        for batch in torch.utils.data.DataLoader(Slow(), num_workers=workers):
            with trace.step():
                planted.apply(model(batch), sleep).sum().backward()
    return {"op_us": sleep.us}


def block_with_workers(logs):
    model = Block()
    with capture.trace(logs):
        for batch in torch.utils.data.DataLoader(torch.ones(400, 16), batch_size=100, num_workers=1):
            model(batch)
    return {}


def large_block(logs):
    def step():
        block = torch.ones(1024, 1024)
        return (block * 2).sum()

    capture.profile(step, logdir=logs, steps=3)
    return {}


def _rank(number, logs):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", init_method=f"file://{logs}.store", rank=number, world_size=2)
    model = nn.parallel.DistributedDataParallel(Block())
    with capture.trace(logs, steps=(4, 9)) as trace:
        for _ in range(9):
            with trace.step():
                time.sleep(0.08 * number)
                model(torch.ones(8, 16)).sum().backward()
    torch.distributed.destroy_process_group()


def straggler(logs):
    """Rank 1 begins each step 80 ms late."""
    torch.multiprocessing.start_processes(_rank, (logs,), nprocs=2, start_method="fork")
    return {}


def _accumulating_rank(number, logs, is_mended):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", init_method=f"file://{logs}.store", rank=number, world_size=2)
    model = nn.parallel.DistributedDataParallel(Block())
    optimizer = torch.optim.SGD(model.parameters())
    with capture.trace(logs, steps=(4, 13)) as trace:
        for step in range(13):
            with trace.step():
                with model.no_sync() if is_mended and (step + 1) % 3 else contextlib.nullcontext():
                    time.sleep(0.04 * number * model.require_backward_grad_sync)  # stands for a slow network
                    model(torch.ones(8, 16)).sum().backward()
                if (step + 1) % 3 == 0:
                    optimizer.step()
    torch.distributed.destroy_process_group()


def accumulating(logs, is_mended):
    """Two ranks update their weights after every third pass, and an exchange keeps rank 0 waiting for 40 ms."""
    torch.multiprocessing.start_processes(_accumulating_rank, (logs, is_mended), nprocs=2, start_method="fork")
    return {}


def keras_fit(logs):
    import keras
    import numpy as np

    def weights(callbacks):
        keras.utils.set_random_seed(0)
        first = keras.layers.Dense(32, activation="relu", name="hidden")  # line: hidden
        model = keras.Sequential([keras.Input((16,)), first, keras.layers.Dense(4, name="out")], name="net")
        model.compile("adam", "mse")
        model.fit(np.ones((64, 16), "float32"), np.ones((64, 4), "float32"), 8, verbose=0, callbacks=callbacks)
        return [each.tobytes() for each in model.get_weights()]

    is_same = weights([capture.GraphTraceCallback(logs, steps=(3, 6))]) == weights([])
    return {"same_weights": is_same, "clean": is_clean(), "lines": LINES}
