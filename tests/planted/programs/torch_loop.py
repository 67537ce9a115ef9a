"""A custom training loop in PyTorch."""

from contextlib import contextmanager

import torch
import writers
from plants import BATCH, FIRST, PAUSE_AFTER, VALIDATION_BATCHES, Plan
from torch import profiler
from torch_plants import planted


@contextmanager
def scheduled(logs, last):
    """Its markers count from 0, and each lasts until the next call of `step`."""
    schedule = profiler.schedule(wait=FIRST - 2, warmup=1, active=last - FIRST + 1, repeat=1)
    with profiler.profile(schedule=schedule, on_trace_ready=profiler.tensorboard_trace_handler(logs)) as recording:

        @contextmanager
        def step(number):
            yield
            recording.step()

        yield step


def writer_for(plan, logs):
    if plan.case.writer == "capture":
        return writers.captured(logs, plan.last)
    if plan.case.writer == "stock":
        return scheduled(logs, plan.last)
    recording = profiler.profile(on_trace_ready=profiler.tensorboard_trace_handler(logs, use_gzip=True))
    return writers.profiled(recording.start, recording.stop, plan.last)


def train(logs, **case):
    torch.set_num_threads(1)
    plan = Plan(case)
    case, model = plan.case, torch.nn.Linear(8, 8)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    batch = torch.from_numpy(BATCH)

    def loss_of(batch, sleep):
        return planted.apply(torch.tanh(model(batch)), sleep).square().mean()

    with writer_for(plan, logs) as step:
        for number in range(1, plan.last + 1):
            with step(number):
                plan.begin_step(number - (case.writer == "stock"))
                optimizer.zero_grad()
                loss_of(batch, plan.op).backward()
                optimizer.step()
            if case.slow == "python":
                plan.between()
            if number == PAUSE_AFTER and case.twist == "validation":
                with torch.no_grad():
                    for _ in range(VALIDATION_BATCHES):
                        loss_of(batch, plan.validation_op)
    return plan.truth()
