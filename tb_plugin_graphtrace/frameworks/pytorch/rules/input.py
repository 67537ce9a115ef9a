"""Mistakes in how batches reach a PyTorch model."""

from dataclasses import replace

from ....answers.device.traffic import traffic
from ....answers.findings.input import (
    MOST_WORKERS,
    SlowInput,
    in_background,
    lacks_cores,
    slow_input,
    waiting,
    workers_needed,
)
from ....answers.findings.rewriting import with_keywords
from ....answers.findings.rule import WARMER, Between, Candidate, Context, Fix, Predicted, at_best
from ....answers.findings.traffic import copies
from ....model.settings import Setting
from ....model.units import counted
from ... import gpu
from ..events import KEY

# Of the time that a step is on a core. Batches from another process are copied, and their workers interrupt the step.
_HANDING_OVER = 0.35
_WORKERS_COST = (
    "Each worker is a process, with its own copy of the dataset. On Windows and macOS, the script needs "
    "if __name__ == '__main__'."
)
_SHARDING = " An IterableDataset must split itself with get_worker_info(), or each worker yields all of it."


def workers(context: Context) -> Candidate | None:
    slow = slow_input(context)
    if slow is None or slow.framework != KEY:
        return None
    if slow.inline and _computes(context, slow) and lacks_cores(context):
        advice = "Workers would find no free core, so make the dataset's __getitem__ cheaper, or keep what it makes."
        return waiting(context, slow, advice, None, at_best(slow.step), "Without this wait")
    loaders = [
        each
        for each in context.settings.named("DataLoader")
        if bool(each.options.get("num_workers")) != bool(slow.inline)
    ]
    loader = loaders[0] if len(loaders) == 1 else None
    now = int(loader.options.get("num_workers", 0)) if loader else 0
    if not slow.inline and not (now and context.supply.holds_up):
        return None
    work = max(slow.inline, slow.work) if slow.inline else now * context.baseline
    step = slow.step or context.iteration - slow.wait
    needed, cpu = workers_needed(work, step), context.settings.cpu
    most = MOST_WORKERS if cpu is None else cpu.cores if _computes(context, slow) else max(cpu.cores, MOST_WORKERS)
    count = min(needed, most)
    if count <= now:
        return None
    predicted = _with_workers(context, slow, work, count)
    rest = "" if count == needed else " More would find no core, so make the dataset's __getitem__ cheaper too."
    advice = f"Give the DataLoader num_workers={count}{f' in place of {now}' if now else ''}.{rest}"
    is_iterable = loader is not None and loader.options.get("is_iterable")
    fix = _loader_fix(context, loader, _WORKERS_COST + _SHARDING * bool(is_iterable), num_workers=count)
    return waiting(context, slow, advice, fix, predicted, f"With {counted(count, 'worker')}")


def _with_workers(context: Context, slow: SlowInput, work: float, count: int) -> Predicted:
    """PyTorch's threads use every core and wait for one another, so what a worker computes may hold them all up."""
    cpu, step = context.settings.cpu, slow.step
    if cpu is None or cpu.by_step_thread is None or step is None:
        return in_background(context, slow, work / count)
    on_core, stepping = cpu.by_step_thread * context.iteration, context.iteration - slow.wait
    # If the run is slower than the profile, all of that may be in the step.
    slowest = max(step, context.baseline - slow.wait) if slow.inline else step
    best, longest = max(step, work / count), slowest * (1 + _HANDING_OVER * min(on_core / max(stepping, 1), 1))
    if not slow.inline:  # The logs do not show whether workers compute or wait.
        return Between(max(WARMER * step, work / count), max(longest, work / min(count, cpu.cores)))
    if context.on_device:
        return in_background(context, slow, work / count)
    # The profiler adds nothing to a wait for a disk, so all of that may go.
    quickest = max(WARMER * min(step, max(context.baseline - slow.wait, step / 2)), work / count)
    return Between(quickest, max(best, longest + min(max(on_core - stepping, 0), work)))


def _computes(context: Context, slow: SlowInput) -> bool:
    """Whether the thread that makes the batches is on a core for most of that time."""
    busy = context.settings.cpu and context.settings.cpu.by_step_thread
    return bool(slow.inline and busy and (1 - busy) * context.iteration < slow.inline / 2)


def _loader_fix(context: Context, loader: Setting | None, caveat: str, **keywords: object) -> Fix:
    function = "DataLoader"
    if loader is not None and "made_from" in loader.options:
        function = str(loader.options["made_from"])
        keywords = {f"dataloader_{name}": value for name, value in keywords.items()}
    code = with_keywords(context.statement_of(loader), function, (), **keywords)
    return Fix(code, loader.line if loader else None, caveat)


def pinned_memory(context: Context) -> Candidate | None:
    """A copy from pageable memory is slow, and stops the host until all earlier kernels are done."""
    routes = traffic(context.study, context.stats)
    exposed = sum(each.exposed for each in routes if each.route[1:] == (gpu.TO_DEVICE, False))
    if 2 * exposed <= sum(each.exposed for each in routes if each.route.part == "copies"):
        return None
    if (general := copies(context)) is None:
        return None
    loader = context.settings.only("DataLoader")
    caveat = "Pinned memory cannot be swapped out, and a tensor must not change until its copy is done."
    fix = Fix("batch = batch.pin_memory()  # where it is made")
    if loader is None or not loader.options.get("pin_memory"):
        fix = _loader_fix(context, loader, caveat, pin_memory=True)
    fix = Fix(f"{fix.code}\nbatch = batch.to(device, non_blocking=True)  # in the loop", fix.source, caveat)
    text = "Data is copied to the device from memory that is not pinned, which is slow and holds up the host. Pin it."
    return general._replace(finding=replace(general.finding, text=text, fix=fix, is_bound=True))
