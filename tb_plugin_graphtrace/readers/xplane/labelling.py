"""Gives decoded events their labels. Python sees each distinct one once."""

import numpy as np

from ...model.coded import Codebook
from ...model.columns import Ints, distinct, ints
from ...model.trace import Label
from .events import Description, Events
from .labels import Line, describe
from .metadata import EventMetadata

_NO_DETAILS: tuple[str, dict[str, str | int]] = "", {}


class Labeller:
    """For the lines of one plane that are read in one way."""

    def __init__(self, metadata: EventMetadata, line: Line, labels: Codebook[Label]) -> None:
        self._metadata, self._line, self._labels = metadata, line, labels
        self._plain = np.full(len(metadata.names), -1, np.int32)  # by metadata
        self._described: dict[Description, int] = {}

    def labels_of(self, events: Events) -> Ints:
        label, is_plain = self._plain.take(events.metadata), events.description < 0
        new = distinct(events.metadata[is_plain & (label < 0)])
        if new.size:
            self._plain[new] = [self._label(position) for position in new.tolist()]
            label = self._plain.take(events.metadata)
        if not events.descriptions:
            return label
        for each in events.descriptions:
            if each not in self._described:
                self._described[each] = self._label(*each)
        return np.where(
            is_plain, label, ints(map(self._described.__getitem__, events.descriptions))[events.description]
        )

    def _label(self, position: int, link: str | None = None, own_stats: tuple[tuple[str, str | int], ...] = ()) -> int:
        display_name, stats = self._metadata.details.get(position, _NO_DETAILS)
        stats = stats | dict(own_stats) if own_stats else stats
        return self._labels.code(describe(self._metadata.names[position], display_name, stats, link, self._line))
