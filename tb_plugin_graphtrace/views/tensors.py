"""A tensor as results and payloads give it."""

from .. import results
from ..model.tensors import Tensor
from ..model.text import dtype_text, shape_text


def described(tensor: Tensor) -> results.Tensor:
    elements = tuple(map(described, tensor.elements))
    return results.Tensor(dtype_text(tensor), shape_text(tensor), tensor.bytes, tensor.dims, elements, tensor.inferred)
