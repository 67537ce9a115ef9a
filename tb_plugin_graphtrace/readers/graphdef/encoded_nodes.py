"""NodeDefs that are parsed one at a time. Encoded, they take a sixth of the room."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from ...model.columns import ints


class EncodedNodes:
    def __init__(self, nodes: Iterable[Any]) -> None:
        encoded = list(map(NodeDef.SerializeToString, nodes))
        self._bounds = np.append(0, np.cumsum(ints(map(len, encoded))))
        self._data = b"".join(encoded)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, position: int) -> Any:
        return NodeDef.FromString(self._data[self._bounds.item(position) : self._bounds.item(position + 1)])

    def __iter__(self) -> Iterator[Any]:
        return (NodeDef.FromString(self._data[first:last]) for first, last in itertools.pairwise(self._bounds.data))
