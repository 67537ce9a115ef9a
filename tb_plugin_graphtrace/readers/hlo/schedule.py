"""Reads the order in which a GPU program's instructions run, cut into the stretches that XLA can replay as one."""

import hashlib
import re
from collections.abc import Iterator, Set
from typing import Any, NamedTuple

from ...formats.protos import HloProto, text
from ...frameworks.xla.ops import NO_WORK
from .facts import called_computations, called_instructions
from .program import LOCAL_ID


class Command(NamedTuple):
    """An instruction that launches work."""

    name: str
    opcode: str
    family: str  # Instructions of one family may share one kernel, named after any of them.


class Schedule(NamedTuple):
    stretches: list[list[Command]]  # in the order of the program
    family_of: dict[str, str]  # by the name of the kernel that XLA would generate for an instruction


def read_schedule(data: bytes, launched: Set[str]) -> Schedule:
    """A stretch ends at a loop, and at any instruction that was `launched` by itself."""
    module = HloProto.FromString(data).hlo_module
    computations = {computation.id: computation for computation in module.computations}
    orders = {entry.key: entry.value.instruction_ids for entry in module.schedule.sequences}
    family_of: dict[str, str] = {}

    def stretches(key: int) -> Iterator[list[Command]]:
        if key not in orders or key not in computations:
            return
        by_id = {each.id & LOCAL_ID: each for each in computations[key].instructions}
        stretch: list[Command] = []
        alone: set[int] = set()
        for instruction in filter(None, (by_id.get(each & LOCAL_ID) for each in orders.pop(key))):
            command = _command(instruction, computations)
            if command.opcode not in NO_WORK:
                family_of[re.sub(r"\W", "_", command.name)] = command.family
            if command.opcode.endswith("-done"):
                ends = any(each & LOCAL_ID in alone for each in instruction.operand_ids)
            else:
                ends = command.opcode in ("while", "call") or bool({command.name, text(instruction.name)} & launched)
                if not ends and command.opcode not in NO_WORK:
                    stretch.append(command)
            if ends:
                alone.add(instruction.id & LOCAL_ID)
                yield stretch
                stretch = []
            if command.opcode in ("while", "call", "conditional"):
                for called in instruction.called_computation_ids:
                    yield from stretches(called)
        yield stretch

    return Schedule(list(filter(None, stretches(module.entry_computation_id))), family_of)


def _command(instruction: Any, computations: dict[int, Any]) -> Command:
    opcode = text(instruction.opcode)
    if opcode == "async-start":  # The work goes by the name of the instruction that this one wraps.
        called = called_computations(instruction, computations)
        roots = (each for it in called for each in it.instructions if each.id & LOCAL_ID == it.root_id & LOCAL_ID)
        instruction = next(roots, instruction)
    name = text(instruction.name)
    if instruction.opcode != b"fusion":
        return Command(name, opcode, name)
    # The metadata's deduplicated_name misses some fusions that share a kernel, so compare their contents.
    inner = called_instructions(instruction, computations)
    contents = sorted((each.opcode, each.shape.element_type, *each.shape.dimensions) for each in inner)
    return Command(name, opcode, hashlib.sha256(repr(contents).encode()).hexdigest())
