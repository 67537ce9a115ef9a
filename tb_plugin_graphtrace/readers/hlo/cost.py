"""The FLOPs and bytes of a program's instructions, by the conventions of XLA's own cost analysis."""

import math
from collections.abc import Iterator, Set
from typing import Any

from google.protobuf.message import DecodeError

from ...formats.protos import HloProto, text
from ...frameworks.xla.ops import NO_WORK as BOOKKEEPING
from ...model.cost import NO_WORK, UNKNOWN_WORK, Work
from ...model.tensors import known_sum, size_in_bytes
from .facts import DTYPES, called_computations, called_instructions
from .products import backend_config, convolution_flops, library_flops, product_flops
from .program import LOCAL_ID

HOLDERS = ("while", "call", "conditional")
_ELEMENTWISE = """
    abs acos acosh add and asin asinh atan2 atanh cbrt ceil clamp compare complex convert cosh cosine
    count-leading-zeros divide erf exponential exponential-minus-one floor imag is-finite log log-plus-one logistic
    maximum minimum multiply negate not or popcnt power real reduce-precision remainder round-nearest-afz
    round-nearest-even rsqrt select shift-left shift-right-arithmetic shift-right-logical sign sine sinh sqrt subtract
    tan tanh xor
""".split()  # noqa: SIM905
_PICKS = ("slice", "dynamic-slice", "gather")  # These read only what they write.
_MOVES = (
    *_PICKS,
    *("bitcast-convert", "broadcast", "concatenate", "copy", "dynamic-update-slice", "iota", "pad", "reshape"),
    *("reverse", "transpose", "all-gather", "all-to-all", "collective-permute", "partition-id", "replica-id"),
)
_DAMAGED = (LookupError, TypeError, ValueError, AttributeError, RecursionError)


def _arrays(shape: Any) -> Iterator[Any]:
    if shape.tuple_shapes:
        for element in shape.tuple_shapes:
            yield from _arrays(element)
    else:
        yield shape


def _bytes(shape: Any) -> int:
    return sum(size_in_bytes(DTYPES.get(each.element_type), tuple(each.dimensions)) or 0 for each in _arrays(shape))


def _elements(shape: Any) -> int:
    """Counts the elements of an array, or of a tuple's first."""
    return int(math.prod(next(_arrays(shape)).dimensions))


def _times(factor: float | None, value: float | None) -> float | None:
    return None if factor is None or value is None else factor * value


class ProgramCost:
    def __init__(self, data: bytes) -> None:
        try:
            computations = list(HloProto.FromString(data).hlo_module.computations)
        except DecodeError:
            computations = []
        self._computations = {each.id: each for each in computations}
        self._by_name: dict[str, Any] = {}
        self._operands: dict[bytes, list[Any]] = {}
        self._flops_of_computation: dict[int, float | None] = {}
        for computation in computations:
            by_id = {each.id & LOCAL_ID: each for each in computation.instructions}
            for each in by_id.values():
                self._by_name[text(each.name)] = each
                self._operands[each.name] = [by_id.get(key & LOCAL_ID) for key in each.operand_ids]

    def work(self, name: str, ran: Set[str]) -> Work | None:
        """A loop or a call has that of its body only if it ran as one kernel, so that nothing in it left an event."""
        instruction = self._by_name.get(name)
        try:
            if instruction is None:
                return None
            if text(instruction.opcode) in HOLDERS and self._holds_any(instruction, ran):
                return NO_WORK
            return self._work(instruction)
        except _DAMAGED:
            return UNKNOWN_WORK

    def _holds_any(self, holder: Any, names: Set[str]) -> bool:
        inner = called_instructions(holder, self._computations)
        holders = (each for each in inner if text(each.opcode) in HOLDERS)
        return any(text(each.name) in names for each in inner) or any(self._holds_any(each, names) for each in holders)

    def _work(self, instruction: Any) -> Work:
        opcode = text(instruction.opcode)
        if opcode in BOOKKEEPING:
            return NO_WORK
        if opcode == "conditional" or opcode.endswith(("-start", "-done")):
            return UNKNOWN_WORK
        if opcode in HOLDERS:
            rounds = 1 if opcode == "call" else int(backend_config(instruction)["known_trip_count"]["n"])
            parts = [self._work(each) for each in called_instructions(instruction, self._computations)]
            flops, moved = known_sum(each.flops for each in parts), known_sum(each.bytes for each in parts)
            return Work(_times(rounds, flops), _times(rounds, moved))
        return Work(self._flops(instruction), self._bytes(instruction))

    def _called_flops(self, instruction: Any, position: int = 0) -> float | None:
        key = instruction.called_computation_ids[position]
        if key not in self._flops_of_computation:
            self._flops_of_computation[key] = known_sum(map(self._flops, self._computations[key].instructions))
        return self._flops_of_computation[key]

    def _flops(self, instruction: Any) -> float | None:
        opcode, operands = text(instruction.opcode), [each.shape for each in self._operands[instruction.name]]
        result = next(_arrays(instruction.shape)).dimensions
        made, window = math.prod(result), math.prod(each.size for each in instruction.window.dimensions)
        if opcode in BOOKKEEPING or opcode in _MOVES:
            return 0
        if opcode in _ELEMENTWISE or opcode in ("all-reduce", "reduce-scatter"):
            return float(made)
        match opcode:
            case "fusion" | "call":
                return self._called_flops(instruction)
            case "dot":
                axes = instruction.dot_dimension_numbers.lhs_contracting_dimensions
                return product_flops(operands[0].dimensions, axes, result)
            case "convolution":
                return convolution_flops(instruction, operands[0].dimensions, result)
            case "custom-call":
                return library_flops(instruction, [each.dimensions for each in operands], result)
            case "reduce":
                return _times(max(_elements(operands[0]) - made, 0), self._called_flops(instruction))
            case "reduce-window":
                return _times(made * (window - 1), self._called_flops(instruction))
            case "map":
                return _times(made, self._called_flops(instruction))
            case "scatter":
                return _times(_elements(operands[-1]), self._called_flops(instruction))
            case "select-and-scatter":
                each = known_sum(
                    [_times(window - 1, self._called_flops(instruction)), self._called_flops(instruction, 1)]
                )
                return _times(_elements(operands[1]), each)
            case "sort":
                return _elements(operands[0]) * (_elements(operands[0]) - 1).bit_length()
        return None

    def _bytes(self, instruction: Any) -> int:
        if instruction.opcode == b"fusion":
            return self._fusion_bytes(instruction)
        # An array that is given twice, as in x * x, is read once.
        read = sum({each: self._read(instruction, at) for at, each in enumerate(instruction.operand_ids)}.values())
        if instruction.opcode == b"custom-call":
            # A library's scratch space comes last among its results, as a flat array of bytes.
            results = list(_arrays(instruction.shape))
            if len(results) > 1 and len(results[-1].dimensions) == 1 and _bytes(results[-1]) == _elements(results[-1]):
                return read + sum(map(_bytes, results[:-1]))
        return read + self._written(instruction)

    def _read(self, instruction: Any, position: int) -> int:
        opcode = text(instruction.opcode)
        if position == 0 and opcode in _PICKS:
            return _bytes(instruction.shape)
        if position == 0 and opcode == "dynamic-update-slice":  # It works in place.
            return 0
        return _bytes(self._operands[instruction.name][position].shape)

    def _written(self, instruction: Any) -> int:
        operands = self._operands[instruction.name]
        if instruction.opcode == b"tuple":
            return sum(map(self._written, operands))
        return _bytes(operands[1].shape if instruction.opcode == b"dynamic-update-slice" else instruction.shape)

    def _fusion_bytes(self, fusion: Any) -> int:
        """Counts a fusion's results, and of each operand as much as the instructions in it read, up to the whole."""
        (computation,) = called_computations(fusion, self._computations)
        read = {each.name: 0 for each in computation.instructions if each.opcode == b"parameter"}
        written = 0
        for each in computation.instructions:
            for position, operand in enumerate(self._operands[each.name]):
                if operand.name in read:
                    read[operand.name] = min(read[operand.name] + self._read(each, position), _bytes(operand.shape))
            if each.id & LOCAL_ID == computation.root_id & LOCAL_ID:
                written = self._written(each)
        return sum(read.values()) + written
