"""The attributes, outputs and origins of a program's instructions."""

import contextlib
import functools
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...formats.protos import HloProto, text
from ...frameworks.jax.names import without_outer_jit
from ...frameworks.xla.ops import HEAVY, fusion_type, origin_name
from ...model.ops import Frame, OpFacts, Source
from ...model.tensors import Attribute, DType, Tensor, dims_of
from .lost_names import Readers

# By XLA's PrimitiveType.
DTYPES = {
    1: DType.BOOL,
    2: DType.I8,
    3: DType.I16,
    4: DType.I32,
    5: DType.I64,
    6: DType.U8,
    7: DType.U16,
    8: DType.U32,
    9: DType.U64,
    10: DType.F16,
    11: DType.F32,
    12: DType.F64,
    13: DType.TUPLE,
    14: DType.OPAQUE,
    15: DType.C64,
    16: DType.BF16,
    17: DType.TOKEN,
    18: DType.C128,
    19: DType.F8E5M2,
    20: DType.F8E4M3FN,
    21: DType.I4,
    22: DType.U4,
    23: DType.F8E4M3B11FNUZ,
    24: DType.F8E5M2FNUZ,
    25: DType.F8E4M3FNUZ,
    26: DType.I2,
    27: DType.U2,
    28: DType.F8E4M3,
    29: DType.F8E3M4,
    30: DType.I1,
    31: DType.U1,
    32: DType.F4E2M1FN,
    33: DType.F8E8M0FNU,
    34: DType.BUFFER,
    35: DType.F6E3M2FN,
    36: DType.F6E2M3FN,
}


def called_computations(instruction: Any, computations: dict[int, Any]) -> list[Any]:
    return [computations[key] for key in instruction.called_computation_ids if key in computations]


def called_instructions(instruction: Any, computations: dict[int, Any]) -> list[Any]:
    return [each for called in called_computations(instruction, computations) for each in called.instructions]


def _tensor(shape: Any) -> Tensor:
    dtype = DTYPES.get(shape.element_type)
    # A buffer, too, keeps the shape of what it holds as its one element.
    if dtype is DType.TUPLE or shape.tuple_shapes:
        return Tensor(dtype, elements=tuple(map(_tensor, shape.tuple_shapes)))
    return Tensor(dtype, dims_of(shape.dimensions))


def _origin(instruction: Any) -> str:
    return without_outer_jit(origin_name(text(instruction.metadata.op_name))).strip("/")


class InstructionFacts(OpFacts):
    """The facts of a program, as plain data that the cache on disk can hold. The messages are parsed on first use."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._inlined: list[int] = []  # the ids of the computations, in the order of their ops

    @functools.cached_property
    def module(self) -> Any:
        return HloProto.FromString(self._data).hlo_module

    @functools.cached_property
    def computations(self) -> dict[int, Any]:
        return {computation.id: computation for computation in self.module.computations}

    @functools.cached_property
    def instructions(self) -> list[Any]:
        """The instruction of each op."""
        return [each for key in self._inlined for each in self.computations[key].instructions]

    @functools.cached_property
    def _stacks(self) -> dict[int, tuple[Frame, ...]]:
        return {}

    def add_computation(self, key: int) -> None:
        """Adds a computation, whose instructions are the next ops."""
        self.instructions.extend(self.computations[key].instructions)
        self._inlined.append(key)

    def _fused(self, op: int) -> list[Any]:
        if self.instructions[op].opcode != b"fusion":
            return []
        called = called_instructions(self.instructions[op], self.computations)
        return [each for each in called if each.opcode != b"parameter"]

    def type(self, op: int) -> str:
        opcode = text(self.instructions[op].opcode)
        return fusion_type([text(each.opcode) for each in self._fused(op)]) if opcode == "fusion" else opcode

    def element(self, op: int) -> int | None:
        instruction = self.instructions[op]
        return int(instruction.tuple_index) if instruction.opcode == b"get-tuple-element" else None

    def _named_parts(self, op: int) -> list[Any]:
        """An instruction and those fused into it, if they name an op. The main one comes first."""
        # Last first, since the root of a fusion comes last; a product or convolution outweighs it.
        inner = sorted(self._fused(op), key=lambda each: text(each.opcode) in HEAVY)[::-1]
        return [each for each in (self.instructions[op], *inner) if each.metadata.op_name]

    def origins(self, op: int) -> list[str]:
        return [name for name in dict.fromkeys(map(_origin, self._named_parts(op))) if name]

    @functools.cached_property
    def _readers(self) -> Readers:
        return Readers(self.computations)

    def _namesakes(self, op: int) -> list[Any]:
        parts = (self.instructions[op], *self._fused(op))
        if not any(text(each.opcode) in HEAVY for each in parts) or self._named_parts(op):
            return []
        return list(filter(None, [self._readers.named_rearrangement(self.instructions[op])]))

    def lost_origin(self, op: int) -> str:
        return next(map(_origin, self._namesakes(op)), "")

    def attributes(self, op: int) -> dict[str, Attribute]:
        instruction = self.instructions[op]
        attributes: dict[str, Attribute] = {
            "op_name": text(instruction.metadata.op_name),
            "op_type": text(instruction.metadata.op_type),
            "custom_call_target": text(instruction.custom_call_target),
            "fused instructions": dict(Counter(text(each.opcode) for each in self._fused(op)).most_common()),
            "fused from": ", ".join(self.origins(op)[1:]),
        }
        return {name: value for name, value in attributes.items() if value}

    def outputs(self, op: int) -> list[Tensor]:
        return [_tensor(self.instructions[op].shape)]

    def given_name(self, op: int) -> str | None:
        if self.instructions[op].opcode != b"parameter":
            return None
        return _origin(self.instructions[op]) or None

    def code_line(self, op: int) -> Source | None:
        metadata = self.instructions[op].metadata
        if metadata.source_file:
            return Source(text(metadata.source_file), metadata.source_line)
        stack = self._stack(metadata.stack_frame_id)
        return Source(stack[-1].file, stack[-1].line) if stack else None

    def stack(self, op: int) -> tuple[Frame, ...]:
        frame_ids = (each.metadata.stack_frame_id for each in self._named_parts(op) or self._namesakes(op))
        stack = self._stack(next(filter(None, frame_ids), 0))
        return stack or ((Frame(line.file, "", line.line),) if (line := self.code_line(op)) else ())

    def _stack(self, frame_id: int) -> tuple[Frame, ...]:
        if frame_id not in self._stacks:
            self._stacks[frame_id] = tuple(_frames_outward(self.module.stack_frame_index, frame_id))[::-1]
        return self._stacks[frame_id]


def _frames_outward(index: Any, frame_id: int) -> Iterator[Frame]:
    """The ids count from 1. A damaged index ends the stack, even one that goes in a circle."""
    with contextlib.suppress(IndexError):
        for _ in range(len(index.stack_frames)):
            if frame_id < 1:
                return
            frame = index.stack_frames[frame_id - 1]
            place = index.file_locations[frame.file_location_id - 1]
            file, function = index.file_names[place.file_name_id - 1], index.function_names[place.function_name_id - 1]
            yield Frame(text(file), text(function), place.line, place.column)
            frame_id = frame.parent_frame_id
