"""Tensors and attributes as typed values. `text.py` spells them for people."""

import enum
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray


class DType(enum.Enum):
    """One vocabulary for every framework. Each reader maps its own codes onto it."""

    BOOL = "bool"
    I1 = "i1"
    I2 = "i2"
    I4 = "i4"
    I8 = "i8"
    I16 = "i16"
    I32 = "i32"
    I64 = "i64"
    U1 = "u1"
    U2 = "u2"
    U4 = "u4"
    U8 = "u8"
    U16 = "u16"
    U32 = "u32"
    U64 = "u64"
    # Quantized.
    QI8 = "qi8"
    QI16 = "qi16"
    QI32 = "qi32"
    QU8 = "qu8"
    QU16 = "qu16"
    F4E2M1FN = "f4e2m1fn"
    F6E2M3FN = "f6e2m3fn"
    F6E3M2FN = "f6e3m2fn"
    F8E3M4 = "f8e3m4"
    F8E4M3 = "f8e4m3"
    F8E4M3FN = "f8e4m3fn"
    F8E4M3FNUZ = "f8e4m3fnuz"
    F8E4M3B11FNUZ = "f8e4m3b11fnuz"
    F8E5M2 = "f8e5m2"
    F8E5M2FNUZ = "f8e5m2fnuz"
    F8E8M0FNU = "f8e8m0fnu"
    BF16 = "bf16"
    F16 = "f16"
    F32 = "f32"
    F64 = "f64"
    C64 = "c64"
    C128 = "c128"
    STRING = "string"
    # These hold no numbers of their own.
    TUPLE = "tuple"
    BUFFER = "buffer"
    OPAQUE = "opaque"
    RESOURCE = "resource"
    TOKEN = "token"
    VARIANT = "variant"


Dims: TypeAlias = tuple[int | None, ...]  # None for a size that is unknown


def dims_of(sizes: Iterable[int | None]) -> Dims:
    """Files write an unknown size as a negative one."""
    return tuple(None if size is None or size < 0 else size for size in sizes)


@dataclass(frozen=True, slots=True)
class Tensor:
    dtype: DType | None = None
    dims: Dims | None = None  # None if the rank is unknown, and for a tuple
    elements: tuple["Tensor", ...] = ()  # of a tuple
    bytes: int | None = None  # as measured
    inferred: bool = False  # whether `dims` says more than any file does


UNKNOWN_TENSOR = Tensor()
_Number = TypeVar("_Number", int, float)
# A dtype's name begins with its width. Strings and handles have none.
_BITS = {each: int(bits[0]) for each in DType if (bits := re.search(r"\d+", each.value))} | {DType.BOOL: 8}
FLOATS = frozenset(each for each in DType if re.match(r"b?f\d|c\d", each.value))


def known_sum(terms: Iterable[_Number | None]) -> _Number | None:
    """Gives a sum, or None if any term is unknown."""
    listed = list(terms)
    return None if None in listed else sum(filter(None, listed))


def element_count(dims: Dims | None) -> int | None:
    if dims is None or None in dims:
        return None
    count: int = math.prod(dims)  # type: ignore[arg-type]
    return count


def size_in_bytes(dtype: DType | None, dims: Dims | None) -> int | None:
    count, bits = element_count(dims), _BITS.get(dtype)  # type: ignore[arg-type]
    return None if count is None or bits is None else (count * bits + 7) // 8


@dataclass(frozen=True)
class Shape:
    dims: Dims | None


@dataclass(frozen=True, eq=False)
class Constant:
    dtype: DType | None
    dims: Dims
    # Flat. The last value stands for all that follow it, and there is none if the dtype cannot be decoded.
    values: NDArray[Any] | Sequence[bytes]


# None is a value that the file has and we cannot name. A mapping counts things by name.
Attribute: TypeAlias = (
    "bool | int | np.float32 | str | bytes | DType | Shape | Constant | Mapping[str, int] | list[Attribute] | None"
)
