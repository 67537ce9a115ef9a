"""PyTorch programs that mark no steps, for `graphtrace run`."""

import gc
import io
import os
import signal
import sys
import tempfile
import threading
import time
import warnings
import weakref

import torch
from torch import nn
from torch.utils.data import DataLoader
from with_pytorch import Net, show, trainer

PAUSE_S = 0.3


def loop(count):
    model = Net()
    step = trainer(model)
    for _ in range(count):
        step()
    show(*model.parameters())
    return model, step


def rank_that_answers(rank, answers):
    os.environ["RANK"] = str(rank)
    loop(30)
    answers.put("trained")


def waits_for_its_rank():
    """As Lightning's ddp_spawn does."""
    answers = torch.multiprocessing.get_context("fork").SimpleQueue()
    sys.modules["torch.multiprocessing.spawn"].start_processes(rank_that_answers, (answers,), start_method="fork")
    print(answers.get())


def rank_evaluates_first():
    os.environ["RANK"] = "0"
    model = Net()
    with torch.no_grad():
        for _ in range(10):
            model(torch.ones(4, model.first.in_features))
    print("the other ranks waited for this")
    loop(30)


def simulate():
    time.sleep(0.06)


def with_a_simulator():
    step = trainer(Net())
    for _ in range(21):
        simulate()
        step()


def second_derivatives():
    model, x = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1)), torch.rand(4, 2, requires_grad=True)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for _ in range(8):
        (slope,) = torch.autograd.grad(model(x).sum(), x, create_graph=True)
        slope.sum().backward()
        optimizer.step()


def sequences_of_many_lengths():
    """The step whose edges are recorded is the longest, and the first that is timed the shortest."""
    cell = nn.LSTMCell(4, 4)
    optimizer = torch.optim.SGD(cell.parameters(), 0.01)
    for length in (9, 9, 2, 4, 6, 9, 8, 3):
        state = None
        for x in torch.ones(length, 2, 4):
            state = cell(x, state)
        state[0].sum().backward()
        optimizer.step()


def two_steps():
    loop(2)


def five_steps():
    loop(5)


def twelve_steps():
    loop(12)


def many_steps():
    model, step = loop(25)
    torch.save(model, io.BytesIO())
    left = weakref.ref(model)
    del model, step
    gc.collect()
    print(left() is None)


def accumulation():
    model = Net()
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 5)
    for number in range(1, 67):
        model(torch.randn(8, 16)).sum().backward()
        if number % 3 == 0:
            with torch.profiler.record_function("update"):
                optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    show(*model.parameters())


def two_optimizers():
    maker, critic = nn.Linear(4, 16), Net()
    of_maker, of_critic = torch.optim.Adam(maker.parameters()), torch.optim.SGD(critic.parameters(), 0.01)
    for _ in range(22):
        of_critic.zero_grad()
        critic(maker(torch.randn(8, 4)).detach()).mean().backward()
        of_critic.step()
        of_maker.zero_grad()
        (-critic(maker(torch.randn(8, 4))).mean()).backward()
        of_maker.step()
    show(*maker.parameters())


def no_optimizer():
    model = Net()
    for _ in range(22):
        model(torch.randn(8, 16)).sum().backward()
        with torch.no_grad():
            for weight in model.parameters():
                weight -= 0.01 * weight.grad
                weight.grad = None
    show(*model.parameters())


def epochs_with_validation():
    """Its validation comes first too, for long enough to pass for the steps."""
    model = Net()
    step, batches = trainer(model), DataLoader(torch.randn(56, 16), 8, shuffle=True)

    @torch.no_grad()
    def validate(count):
        model.eval()
        for _ in range(count):
            model(torch.ones(8, 16))
        time.sleep(PAUSE_S)
        model.train()

    validate(12)
    for _ in range(5):
        for batch in batches:
            step(batch)
        validate(3)
    show(*model.parameters())


def two_models_called():
    encoder, decoder = nn.Linear(4, 16), Net().eval()
    decoder.modules = list(decoder.children())  # A common slip, which hides the method.
    with torch.inference_mode():
        for _ in range(22):
            result = decoder(encoder(torch.randn(8, 4)))
    show(result)


def short_loop_then_long_inference():
    model, _ = loop(4)
    with torch.no_grad():
        for _ in range(150):
            model(torch.ones(8, 16))
    print(torch.autograd._profiler_enabled())


def compiled_step():
    model = Net()
    step = torch.compile(trainer(model), backend="eager")
    for _ in range(22):
        step(torch.randn(8, 16))
    show(*model.parameters())
    print(torch._dynamo.utils.counters["stats"]["unique_graphs"])


def on_a_thread():
    thread = threading.Thread(target=loop, args=(5,))
    thread.start()
    thread.join()


def thread_for_each_request():
    model = Net().eval().requires_grad_(False)
    for _ in range(22):
        thread = threading.Thread(target=model, args=(torch.ones(8, 16),))
        thread.start()
        thread.join()
    print("served")


def on_a_thread_that_is_left_running():
    done = threading.Event()
    threading.Thread(target=lambda: (loop(5), done.set(), time.sleep(100)), daemon=True).start()
    done.wait()


def terminated_between_the_windows():
    loop(8)
    os.kill(os.getpid(), signal.SIGTERM)


def raises():
    loop(5)
    raise ValueError("of the script")


def child_trains():
    """It is no rank of a job."""
    if not (child := os.fork()):
        loop(22)
        sys.exit(0)
    print(os.waitpid(child, 0)[1])


def uses_capture():
    from tb_plugin_graphtrace import capture

    _, step = loop(3)
    with tempfile.TemporaryDirectory() as folder:
        capture.profile(step, logdir=folder, steps=25)
        print(len(os.listdir(folder)))


def called_once():
    show(Net()(torch.ones(8, 16)))


def goes_nan_in_its_batch():
    """It has no DataLoader, and makes each batch before it calls the model."""
    torch.manual_seed(0)
    model = torch.nn.Linear(4, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for step in range(1, 12):
        batch = torch.log(torch.rand(2, 4) - float(step == 9))
        optimizer.zero_grad()
        model(batch).mean().backward()
        optimizer.step()
    print(torch.rand(()))


def goes_nan():
    """Two networks take turns, with a validation between. The fifth batch is the ninth backward pass."""
    torch.manual_seed(0)
    maker, critic = torch.nn.Linear(4, 4), torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.Linear(4, 1))
    optimizers = [torch.optim.SGD(each.parameters(), 0.01) for each in (critic, maker)]
    weights = torch.ones(28, 1)
    weights[17] = -1
    rows = torch.utils.data.TensorDataset(torch.randn(28, 4), weights)
    for real, weight in torch.utils.data.DataLoader(rows, 4, num_workers=1):
        fake = maker(torch.randn(4, 4))
        for optimizer, x in zip(optimizers, (real, fake), strict=True):
            optimizer.zero_grad()
            (critic(x).sigmoid() * weight.log()).mean().backward()
            optimizer.step()
        with torch.no_grad():
            print(critic(real).sum().item())
    print(torch.rand(()))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="torch")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    globals()[sys.argv[1]]()
