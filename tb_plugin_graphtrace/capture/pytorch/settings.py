"""The DataLoaders, optimizers and switches of a PyTorch script."""

import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import RandomSampler
from torch.utils.data.dataloader import _BaseDataLoaderIter

from ..call_sites import CallSite, Script
from ..objects import instances_of
from ..settings import Setting
from .workers import seconds_per_batch

_ANOMALY_SWITCHES = {"set_detect_anomaly", "detect_anomaly"}
# From these, a trainer of Transformers makes the DataLoader itself.
_TRAINER_ARGUMENTS = {"TrainingArguments", "Seq2SeqTrainingArguments", "SFTConfig"}
_LONGEST_SUM = 100_000


class Alive:
    """The objects that bear on speed, from one pass over the heap."""

    def __init__(self) -> None:
        self._objects = instances_of(_BaseDataLoaderIter, torch.optim.Optimizer, torch.nn.Module, torch.Tensor)

    def of(self, base: type) -> list[Any]:
        return [each for each in self._objects if issubclass(type(each), base)]


def settings_of(script: Script, alive: Alive) -> Iterator[Setting]:
    yield from (_loader(each, script) for each in alive.of(_BaseDataLoaderIter))
    yield from (_optimizer(each, script) for each in alive.of(torch.optim.Optimizer))
    if torch.is_anomaly_enabled():
        site = script.call_of(_ANOMALY_SWITCHES, lambda site: site.may_pass(True, "mode", 0, True))
        yield Setting("detect_anomaly", {}, site)


def _loader(iterator: Any, script: Script) -> Setting:
    """It looks at iterators, since a script has more DataLoaders than it is reading."""
    batches, dataset = iterator._index_sampler, iterator._dataset
    size, shuffles = getattr(batches, "batch_size", None), type(getattr(batches, "sampler", None)) is RandomSampler
    options: dict[str, bool | int | str] = {
        "num_workers": int(iterator._num_workers),
        "pin_memory": bool(iterator._pin_memory),
        "is_iterable": isinstance(dataset, torch.utils.data.IterableDataset),
    }
    if seconds := seconds_per_batch(iterator):
        options["period_us"] = round(seconds * 1e6 / iterator._num_workers)

    def fits(site: CallSite) -> bool:
        return site.may_pass(options["num_workers"], "num_workers", 5, 0) and (
            site.may_pass(size, "batch_size", 1, 1) or site.argument("batch_sampler", 4) is not None
        )

    site = script.call_of(
        {"DataLoader"},
        fits,
        lambda site: site.may_pass(shuffles, "shuffle", 2, False),
        lambda site: site.mentions(type(dataset).__name__),
    )
    if site is None and (arguments := script.call_of(_TRAINER_ARGUMENTS)):
        return Setting("DataLoader", options | {"made_from": arguments.callee}, arguments)
    return Setting("DataLoader", options, site)


def _optimizer(optimizer: Any, script: Script) -> Setting:
    kind = type(optimizer)
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    is_plain = all(
        weight.is_floating_point() and (weight.grad is None or not weight.grad.is_sparse) for weight in weights
    )
    options: dict[str, bool | int | str] = {
        "class": kind.__name__,
        "can_fuse": is_plain and "fused" in optimizer.defaults and kind.__module__.startswith("torch.optim"),
        "weights": len(weights),
    }
    return Setting("optimizer", options, script.call_of({kind.__name__}))


class GraphWatch:
    """Tells whether the steps built graphs for gradients, and whether a running sum keeps them."""

    def __init__(self, alive: Alive) -> None:
        self._thread, self._nodes, self._terms = threading.get_ident(), _nodes_made(), _longest_running_sum(alive)

    def settings(self) -> Iterator[Setting]:
        if threading.get_ident() == self._thread and (nodes := _nodes_made() - self._nodes):
            alive = Alive()
            trains = any(each.training for each in alive.of(torch.nn.Module) if vars(each).get("_parameters"))
            terms = _longest_running_sum(alive) - self._terms
            yield Setting("autograd", {"nodes": nodes, "terms_added": terms, "in_training_mode": trains})


def _nodes_made() -> int:
    """Autograd numbers the nodes that each thread makes."""
    return int(getattr(torch.autograd, "_get_sequence_nr", int)())


def _longest_running_sum(alive: Alive) -> int:
    """Counts the terms of the longest sum of single numbers whose graph is still alive."""
    return max((_terms(each.grad_fn) for each in alive.of(torch.Tensor) if _is_tracked_number(each)), default=0)


def _is_tracked_number(tensor: Any) -> bool:
    return type(tensor) is torch.Tensor and tensor.requires_grad and tensor.layout == torch.strided and not tensor.dim()


def _terms(node: Any) -> int:
    count = 0
    while count < _LONGEST_SUM and _is_sum(node):
        count, node = count + 1, next((each for each, _ in node.next_functions if _is_sum(each)), None)
    return count


def _is_sum(node: Any) -> bool:
    return type(node).__name__.startswith("AddBackward")
