"""Reads an XLA program as a graph of instructions, each named under the scope that the user's code gave it."""

import re
from collections import Counter
from typing import Any

from google.protobuf.message import DecodeError

from ..formats.protos import HloProto, text
from ..model.graph import Graph, Input, Op, OpFacts, Region, RegionKind, Role, Source, Tensor, shape_text
from ..model.messages import UnreadableError

_DTYPES = {
    1: "pred",
    2: "i8",
    3: "i16",
    4: "i32",
    5: "i64",
    6: "u8",
    7: "u16",
    8: "u32",
    9: "u64",
    10: "f16",
    11: "f32",
    12: "f64",
    13: "tuple",
    15: "c64",
    16: "bf16",
    17: "token",
    18: "c128",
    19: "f8e5m2",
    20: "f8e4m3fn",
    21: "i4",
    22: "u4",
}
_ROLES: dict[str, Role] = {
    "parameter": "placeholder",
    "constant": "constant",
    "bitcast": "identity",
    "get-tuple-element": "identity",
}
# Instructions whose computations run as kernels of their own. Those of a fusion or a reducer do not.
_REGIONS: dict[str, RegionKind] = {
    "while": "body",
    "conditional": "branch",
    "call": "function",
    "async-start": "function",
}
_HEAVY_OPCODES = (b"convolution", b"dot", b"custom-call")
_OUTER_JIT = re.compile(r"^(?:p?jit|pmap)\([^/]*\)/(?:jit\(main\)/)?")
LOCAL_ID = 0xFFFFFFFF  # Newer XLA puts the computation's id in the upper half of an instruction's.


def _origin(instruction: Any) -> str:
    name = text(instruction.metadata.op_name).partition(";")[0].partition("@")[0]
    return "" if name in ("XLA_Args", "XLA_Retvals") else _OUTER_JIT.sub("", name).strip("/")


def called_computations(instruction: Any, computations: dict[int, Any]) -> list[Any]:
    return [computations[key] for key in instruction.called_computation_ids if key in computations]


class _InstructionFacts(OpFacts):
    __slots__ = ("_computations", "_frames", "_instruction")

    def __init__(self, instruction: Any, computations: dict[int, Any], frames: Any) -> None:
        self._instruction, self._computations, self._frames = instruction, computations, frames

    def _fused(self) -> list[Any]:
        if self._instruction.opcode != b"fusion":
            return []
        called = called_computations(self._instruction, self._computations)
        return [each for computation in called for each in computation.instructions if each.opcode != b"parameter"]

    def origins(self) -> list[str]:
        # Last first, since the root of a fusion comes last; a product or convolution outweighs it.
        inner = sorted(self._fused(), key=lambda each: each.opcode in _HEAVY_OPCODES)[::-1]
        return [name for name in dict.fromkeys(map(_origin, [self._instruction, *inner])) if name]

    def attrs(self) -> dict[str, str]:
        instruction = self._instruction
        opcodes = Counter(text(each.opcode) for each in self._fused())
        attrs = {
            "op_name": text(instruction.metadata.op_name),
            "op_type": text(instruction.metadata.op_type),
            "custom_call_target": text(instruction.custom_call_target),
            "fused instructions": ", ".join(f"{name} ×{count}" for name, count in opcodes.most_common()),
            "fused from": ", ".join(self.origins()[1:]),
        }
        return {name: value for name, value in attrs.items() if value}

    def outputs(self) -> list[Tensor]:
        shape = self._instruction.shape
        size = f"of {len(shape.tuple_shapes)}" if shape.tuple_shapes else shape_text(shape.dimensions)
        return [Tensor(_DTYPES.get(shape.element_type), size)]

    def label(self) -> str | None:
        return _origin(self._instruction) or None if self._instruction.opcode == b"parameter" else None

    def source(self) -> Source | None:
        metadata, frames = self._instruction.metadata, self._frames
        if metadata.source_file:
            return Source(text(metadata.source_file), metadata.source_line)
        if not metadata.stack_frame_id:
            return None
        try:  # These ids count from 1.
            location = frames.file_locations[frames.stack_frames[metadata.stack_frame_id - 1].file_location_id - 1]
            return Source(text(frames.file_names[location.file_name_id - 1]), location.line)
        except IndexError:
            return None


def read_hlo(data: bytes) -> Graph:
    try:
        module = HloProto.FromString(data).hlo_module
    except DecodeError as error:
        raise UnreadableError("is damaged") from error
    computations = {computation.id: computation for computation in module.computations}
    if module.entry_computation_id not in computations:
        raise UnreadableError("has no entry computation")
    graph = Graph(text(module.name), [], kind="hlo", function=text(module.name), has_shapes=True)
    pending = [(module.entry_computation_id, -1)]
    seen = {module.entry_computation_id}
    for key, region in pending:
        computation = computations[key]
        index_of = {each.id & LOCAL_ID: len(graph.ops) + i for i, each in enumerate(computation.instructions)}
        for instruction in computation.instructions:
            facts = _InstructionFacts(instruction, computations, module.stack_frame_index)
            op = _op(instruction, facts, index_of, region)
            for position, called in enumerate(instruction.called_computation_ids if op.type in _REGIONS else ()):
                if called in computations and called not in seen:
                    seen.add(called)
                    pending.append((called, len(graph.regions)))
                    kind = "condition" if op.type == "while" and position == 1 else _REGIONS[op.type]
                    graph.regions.append(Region(kind, len(graph.ops), ""))
            graph.ops.append(op)
        root = index_of.get(computation.root_id & LOCAL_ID)
        if root is not None and region < 0:
            graph.outputs.append(root)
        elif root is not None:
            owner = graph.ops[graph.regions[region].owner]
            owner.results = [*owner.results, Input(root, 0)]
    return graph


def _op(instruction: Any, facts: _InstructionFacts, index_of: dict[int, int], region: int) -> Op:
    opcode, name = text(instruction.opcode), text(instruction.name)
    origins = [] if opcode == "parameter" else facts.origins()
    return Op(
        f"{origins[0]}/{name}" if origins else name,
        opcode,
        _ROLES.get(opcode, ""),
        inputs=[
            Input(index_of[key & LOCAL_ID], 0) if key & LOCAL_ID in index_of else Input(-1, 0, f"instruction {key}")
            for key in instruction.operand_ids
        ],
        control_inputs=[
            index_of[key & LOCAL_ID] for key in instruction.control_predecessor_ids if key & LOCAL_ID in index_of
        ],
        region=region,
        facts=facts,
    )
