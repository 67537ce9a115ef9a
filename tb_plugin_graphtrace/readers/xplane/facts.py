"""What a profile says of sizes, work and memory. None of it is decoded before it is asked for."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from ...formats.protos import MemoryAccessBreakdown, text
from ...frameworks.gpu import model_name
from ...frameworks.xla.events import unsigned_id
from ...model.columns import Ints
from ...model.cost import Feed, Peaks, Work
from ...model.memory import Allocations, Plan
from ...model.trace import Kind, Label, Trace, TraceFacts
from ..hlo.buffers import read_plan
from ..hlo.cost import HOLDERS, ProgramCost
from . import allocations
from .metadata import EventMetadata
from .set_aside import Encoded, SetAside

_HBM = 1  # as a memory space
_DELIVERY = re.compile(r"IteratorGetNext\w*Op::DoCompute$")
_BATCHING = re.compile(r"Iterator::.*Batch(V\d)?$")
# The stages that may follow a batching stage and leave the size of its batches as it is.
_KEEPS_BATCH = re.compile(r"Iterator(::(Root|Model|Prefetch|\w*Repeat|\w*Take|\w*Skip|Shuffle\w*|\w*Cache\w*))*::\w+")
SET_ASIDE = {"memory": allocations.EVENT_NAME, "input": re.compile(f"{_DELIVERY.pattern}|{_BATCHING.pattern}")}


class PlaneParts(NamedTuple):
    """The parts of a plane that are kept. Its metadata is not, since that has an entry for every op."""

    event_names: Mapping[int, str]  # of those that are set aside
    stat_names: Mapping[int, str]
    set_aside: dict[str, list[Encoded]]  # by the keys of SET_ASIDE
    stated_work: Mapping[tuple[int | None, str], Work]
    peaks: Peaks
    device_name: str


def plane_parts(plane: Any, metadata: EventMetadata) -> PlaneParts:
    names = metadata.stat_names
    stat = _stats(plane, names).get
    capability = stat("compute_cap_major"), stat("compute_cap_minor")
    device = model_name(str(stat("gpu_device_name") or ""), capability, stat("core_count"), stat("memory_size"))
    return PlaneParts(metadata.names_aside, names, {}, _stated_work(metadata), _peaks(plane, names), device)


class ProfileFacts(TraceFacts):
    def __init__(self, planes: Sequence[PlaneParts], programs: Mapping[int, tuple[str, bytes]], origin: int) -> None:
        """`programs` gives each one's name and encoded HLO, and `origin` the time from which the trace counts."""
        self._planes, self._programs, self._origin = planes, programs, origin
        self._stated_work = {key: work for plane in planes for key, work in plane.stated_work.items()}
        self.how_to_record_allocations = "" if programs else allocations.HOW_TO_RECORD

    @functools.cached_property
    def _costs(self) -> dict[int, ProgramCost]:
        return {}

    def _set_aside(self, key: str) -> Iterator[SetAside]:
        for plane in self._planes:
            if key in plane.set_aside:
                yield SetAside(plane.set_aside[key], plane.event_names, plane.stat_names)

    def allocations(self) -> Sequence[Allocations]:
        try:
            planes = self._set_aside("memory")
            return [each for events in planes for each in allocations.read_allocations(events, self._origin)]
        except DecodeError:
            return ()

    def failed_allocations(self, trace: Trace) -> Ints:
        return allocations.failed_allocations(trace)

    def feed(self) -> Feed:
        try:
            events = next(self._set_aside("input"), None)
            if events is None:
                return Feed()
            delivered = events.numbers("element_size")[events.name.matching(_DELIVERY.match)]
            batched = np.unique(events.numbers("batch_size")[events.name.matching(_KEEPS_BATCH.fullmatch)])
        except DecodeError:
            return Feed()
        batched = batched[batched > 0]
        return Feed(batch_bytes=_commonest(delivered), batched_by=batched.item() if len(batched) == 1 else None)

    def plan(self, program: int) -> Plan | None:
        return read_plan(self._programs[program][1]) if program in self._programs else None

    def may_know_work(self, label: Label) -> bool:
        return label.kind == Kind.INSTRUCTION

    def work(self, label: Label, ran: Set[str]) -> Work | None:
        if (stated := self._stated_work.get((label.program, label.name))) is not None:
            return stated
        named = (key for key, (module, _) in self._programs.items() if module == label.module)
        program = next(named, None) if label.program is None else label.program
        if program is None or program not in self._programs:
            return None
        if program not in self._costs:
            self._costs[program] = ProgramCost(self._programs[program][1])
        return self._costs[program].work(label.name, ran)

    def peaks(self) -> Peaks:
        return next((plane.peaks for plane in self._planes if any(plane.peaks)), Peaks())

    def device_name(self) -> str:
        return next(filter(None, (plane.device_name for plane in self._planes)), "")


def _stated_work(metadata: EventMetadata) -> dict[tuple[int | None, str], Work]:
    """A TPU's profile has the compiler's own figures, by program and instruction."""
    works, names = {}, metadata.stat_names
    for value in metadata.with_stats.values() if "bytes_accessed" in names.values() else ():
        stats = _stats(value, names)
        category = str(stats.get("hlo_category"))
        # A loop's figures count its body again, and the ends of an asynchronous copy do not last as it does.
        if "bytes_accessed" in stats and category not in HOLDERS and not category.endswith(("-start", "-done")):
            name = text(value.display_name) or text(value.name).partition(" = ")[0].lstrip("%")
            moved = _main_memory_traffic(value, names)
            figures = _amount(stats.get("flops")), _amount(stats["bytes_accessed"]) if moved is None else moved
            works[unsigned_id(stats.get("program_id")), name] = Work(*figures)
    return works


def _main_memory_traffic(instruction: Any, names: Mapping[int, str]) -> float | None:
    """The bandwidth's peak is that of HBM, and `bytes_accessed` also counts what stays on the chip."""
    for stat in instruction.stats:
        if names.get(stat.metadata_id) == "memory_access_breakdown" and stat.bytes_value:
            accesses = MemoryAccessBreakdown.FromString(stat.bytes_value).memory_accessed
            return _amount(sum(each.bytes_accessed for each in accesses if each.memory_space == _HBM))
    return None


def _peaks(plane: Any, names: Mapping[int, str]) -> Peaks:
    stats = _stats(plane, names)
    flops, bandwidth = map(stats.get, ("peak_teraflops_per_second", "peak_hbm_bw_gigabytes_per_second"))
    return Peaks(_amount(flops, 1e12) or None, _amount(bandwidth, 1e9) or _amount(stats.get("memory_bandwidth")))


def _stats(holder: Any, names: Mapping[int, str]) -> dict[str, Any]:
    stats = {}
    for stat in holder.stats:
        spelled = names.get(stat.ref_value) if stat.HasField("ref_value") else text(stat.str_value)
        stats[names.get(stat.metadata_id, "")] = spelled or stat.double_value or stat.uint64_value or stat.int64_value
    return stats


def _amount(value: object, unit: float = 1) -> float | None:
    return value * unit if isinstance(value, int | float) and 0 <= value < 2**63 else None


def _commonest(sizes: Ints) -> int | None:
    distinct, counts = np.unique(sizes[sizes > 0], return_counts=True)
    # Of two that are as common, the smaller is likelier to be the end of an epoch.
    return int(distinct[::-1][counts[::-1].argmax()]) if distinct.size else None
