"""XLA may rewrite a convolution or a product and drop its name. The transposition that it adds after it keeps that."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

_REARRANGES = (b"transpose", b"bitcast", b"copy", b"reshape")


class Readers:
    """The instructions that take each result, also inside a fusion."""

    def __init__(self, computations: dict[int, Any]) -> None:
        self._computations = computations
        self._takers: dict[int, list[Any]] = defaultdict(list)
        for computation in computations.values():
            for instruction in computation.instructions:
                for operand in instruction.operand_ids:
                    self._takers[operand].append(instruction)

    def named_rearrangement(self, instruction: Any) -> Any:
        """None unless they all have one name."""
        named = [each for each in self._of(instruction) if each.opcode in _REARRANGES and each.metadata.op_name]
        return named[0] if len({each.metadata.op_name for each in named}) == 1 else None

    def _of(self, instruction: Any) -> Iterator[Any]:
        for taker in self._takers[instruction.id]:
            fused = self._computations.get(next(iter(taker.called_computation_ids), -1))
            if taker.opcode != b"fusion" or fused is None:
                yield taker
                continue
            position = list(taker.operand_ids).index(instruction.id)
            given = {
                each.id
                for each in fused.instructions
                if each.opcode == b"parameter" and each.parameter_number == position
            }
            yield from (each for each in fused.instructions if not given.isdisjoint(each.operand_ids))
