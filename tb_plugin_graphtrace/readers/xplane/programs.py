"""Adds the HLO in a profile's metadata to its trace."""

import dataclasses
from collections.abc import Iterable

from ...formats.protos import text
from ...frameworks.xla.events import split_module, unsigned_id
from ...model.labels import as_columns
from ...model.messages import UnreadableError
from ...model.names import UniqueNames
from ...model.trace import Trace
from ..hlo.program import read_hlo
from ..hlo.replays import labels_with_instructions
from .metadata import EventMetadata, Plane, metadata_stats

_METADATA_PLANE = b"/host:metadata"


def with_programs(trace: Trace, stored: dict[int, tuple[str, bytes]]) -> Trace:
    """The HLO of each program that ran; if the events name none, the largest one."""
    if not stored:
        return trace
    ids = {label.program for label in trace.labels.template.values}
    modules = {label.module for label in trace.labels.template.values if label.program is None}
    ran = [program for program, (module, _) in stored.items() if program in ids or module in modules]
    programs, names, notes = {}, UniqueNames(), list(trace.notes)
    for program in sorted(ran) or sorted(stored, key=lambda program: len(stored[program][1]))[-1:]:
        module, encoded = stored[program]
        try:
            graph = read_hlo(encoded)
        except UnreadableError as error:
            notes.append(f"The HLO of {module} {error}.")
        else:
            programs[program] = dataclasses.replace(graph, name=names.take(graph.name))
    labels = labels_with_instructions(trace, {program: stored[program][1] for program in programs})
    return dataclasses.replace(trace, programs=programs, labels=as_columns(labels), notes=notes)


def stored_programs(planes: Iterable[Plane]) -> dict[int, tuple[str, bytes]]:
    """Gives each program's id its module's name and its encoded HLO."""
    stored = {}
    for metadata in (EventMetadata(plane, {}) for plane in planes if plane.header.name == _METADATA_PLANE):
        for key, value in metadata.with_stats.items():
            for stat in value.stats:
                if metadata.stat_names.get(stat.metadata_id) == "Hlo Proto":
                    program = unsigned_id(metadata_stats(value, metadata.stat_names).get("program_id", key))
                    stored[program or 0] = split_module(text(value.name))[0], stat.bytes_value
    return stored
