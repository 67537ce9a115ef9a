"""PyTorch's tensors: finding them, what they hold, and whether they are finite."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import torch

from ..readings import Contents

_PLAIN = (torch.Tensor, torch.nn.Parameter)
_NUMPY_FLOATS = (torch.float16, torch.float32, torch.float64)
_CHECKED = frozenset((*_NUMPY_FLOATS, torch.bfloat16))


def tensors_in(value: Any, depth: int = 0) -> list[Any]:
    """Finds the tensors in nested lists, tuples and mappings, and in objects such as a dataclass or a distribution."""
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, Mapping):
        parts: Iterable[Any] = value.values()
    elif isinstance(value, tuple | list):
        parts = value
    elif depth < 2 and not isinstance(value, torch.nn.Module | type) and hasattr(value, "__dict__"):
        parts, depth = vars(value).values(), depth + 1
    else:
        return []
    return [each for part in parts for each in tensors_in(part, depth)]


def is_plain(tensor: Any) -> bool:
    """Whether it is strided numbers in a storage of its own."""
    return (
        type(tensor) in _PLAIN
        and tensor.layout is torch.strided
        and not (tensor.is_nested or tensor.is_quantized or tensor.is_meta)
        and torch._C._has_storage(tensor)
    )


def _numbers(tensor: Any) -> Any:
    """A plain tensor of the numbers that it stores on this process, or None."""
    if type(tensor) not in _PLAIN:
        tensor = getattr(tensor, "_local_tensor", None)
    elif tensor.is_sparse:
        tensor = tensor._values()
    elif tensor.is_nested or tensor.layout in (torch.sparse_csr, torch.sparse_csc):
        tensor = tensor.detach().values()
    elif tensor.is_quantized:
        tensor = tensor.dequantize()
    return tensor if tensor is not None and is_plain(tensor) else None


def contents_of(tensor: Any) -> Contents | None:
    if (numbers := _numbers(tensor)) is None:
        return None
    on_host = numbers.detach().cpu().resolve_conj().resolve_neg()
    if on_host.is_floating_point() and on_host.dtype not in _NUMPY_FLOATS:
        on_host = on_host.float()
    return Contents(str(numbers.dtype).removeprefix("torch."), list(numbers.shape), on_host.numpy())


def not_finite(tensors: Iterable[Any]) -> list[Any]:
    """Finds the tensors that hold a NaN or an infinity. It waits once for each device."""
    # A sum is much the cheapest test, and on an accelerator a norm of all at once. Either may overflow.
    doubtful, by_device = [], defaultdict(list)
    for tensor in tensors:
        if (dtype := tensor.dtype) in _CHECKED:
            is_usual = type(tensor) in _PLAIN and tensor.layout is torch.strided and not tensor.is_nested
            if (numbers := tensor if is_usual else _numbers(tensor)) is None or numbers.is_meta:
                continue
            if not numbers.is_cpu:
                by_device[numbers.device, dtype].append((tensor, numbers.detach()))
            elif not math.isfinite(numbers.detach().sum().item()):
                doubtful.append((tensor, numbers))
    for pairs in by_device.values():
        norms = torch.stack(torch._foreach_norm([numbers for _, numbers in pairs])).tolist()
        doubtful += [pair for pair, norm in zip(pairs, norms, strict=True) if not math.isfinite(norm)]
    return [tensor for tensor, numbers in doubtful if not numbers.isfinite().all()]


def holds_nan(tensor: Any) -> bool:
    return bool(_numbers(tensor).isnan().any())


def bad_results(result: Any) -> list[Any]:
    """The tensors that hold a NaN or are one infinite number. A larger one may hold the infinities of a mask."""
    return [each for each in not_finite(tensors_in(result)) if each.numel() == 1 or holds_nan(each)]
