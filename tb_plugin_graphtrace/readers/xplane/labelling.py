"""Gives decoded events their labels. Python sees each distinct one once."""

import numpy as np

from ...frameworks.tensorflow.events import host_op_types, op_label
from ...model.columns import Ints, distinct, ints
from ...model.labels import LabelBook
from ...model.lean import blocks
from .events import Description, Events
from .labels import Line, describe
from .metadata import EventMetadata


class Labeller:
    """Labels the events of those lines of one plane that are read in one way."""

    def __init__(self, metadata: EventMetadata, line: Line, labels: LabelBook) -> None:
        self._metadata, self._line, self._labels = metadata, line, labels
        self._plain = np.full(len(metadata.names), -1, np.int32)  # by metadata
        self._described: dict[Description, int] = {}

    def labels_of(self, events: Events) -> Ints:
        label, is_plain = self._plain.take(events.metadata), events.description < 0
        new = distinct(events.metadata.compress(is_plain & (label < 0)))
        if new.size:
            for some in map(new.__getitem__, blocks(len(new))):
                others = self._add_host_ops(some) if self._line == "host" else some
                self._plain[others] = [self._label(position) for position in others.tolist()]
            label = self._plain.take(events.metadata)
        if not events.descriptions:
            return label
        for each in events.descriptions:
            if each not in self._described:
                self._described[each] = self._label(*each)
        return np.where(
            is_plain, label, ints(map(self._described.__getitem__, events.descriptions))[events.description]
        )

    def _add_host_ops(self, positions: Ints) -> Ints:
        """Nearly all new names are ops', so those are labelled together. Gives the rest."""
        names = self._metadata.names.take(positions)
        types = host_op_types(names)
        is_op = types.matching(bool) & ~self._metadata.has_stats[positions]
        texts, types = names.take(np.flatnonzero(is_op)), types.take(np.flatnonzero(is_op))
        templates = np.zeros(len(types.values), np.int32)
        for code in distinct(types.codes).tolist():
            templates[code] = self._labels.template_code(op_label("", "", types.values[code]))
        name_lengths = texts.end - texts.start - ints(map(len, types.values))[types.codes] - len(":")
        self._plain[positions[is_op]] = self._labels.add_many(texts, name_lengths, templates[types.codes])
        return positions[~is_op]

    def _label(self, position: int, link: str | None = None, own_stats: tuple[tuple[str, str | int], ...] = ()) -> int:
        name, display_name = self._metadata.name(position), self._metadata.display_names[position]
        stats = self._metadata.stats.get(position, {}) | dict(own_stats)
        return self._labels.add(describe(name, display_name, stats, link, self._line))
