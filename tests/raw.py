"""Expected figures, read from the recorded files with plain loops that share no logic with the product.

A `case` is a folder's name in tests/logs, or a whole path. A `pattern` is searched for in the names of events.
"""

import functools
import re
import struct
from dataclasses import dataclass

from support import LOGS, only
from tensorboard.compat.proto import config_pb2, event_pb2

from tb_plugin_graphtrace.formats.protos import XSpace

PS_PER_US, PS_PER_NS = 10**6, 10**3


@dataclass(frozen=True)
class Event:
    plane: str
    line: int
    name: str
    start_ps: int
    end_ps: int
    stats: dict

    @property
    def duration_us(self):
        return (self.end_ps - self.start_ps) / PS_PER_US


def events(case, pattern=""):
    """In order of start."""
    found = [event for event in _all_events(LOGS / case) if re.search(pattern, event.name)]
    assert found, f"No event of {case} matches {pattern}"
    return found


def durations_us(case, pattern):
    return [event.duration_us for event in events(case, pattern)]


def total_us(case, pattern):
    return sum(durations_us(case, pattern))


def sum_us(some_events):
    return sum(event.duration_us for event in some_events)


def op_us(case):
    """The time of the ops of graphs and of XLA's kernels, on the CPU."""
    return sum_us(event for event in events(case) if _is_op(event))


def busy_us(case):
    """The time that threads spent in ops, eager ops and tf.data iterators, with what is nested counted once."""
    total, busy_until = 0, {}
    for event in events(case):
        is_eager_op = event.name == "EagerExecute" and not event.stats["is_func"]
        is_work = _is_op(event) or is_eager_op or event.name.startswith("Iterator::")
        if is_work and event.start_ps >= busy_until.get(event.line, 0):
            total += event.duration_us
            busy_until[event.line] = event.end_ps
    return total


def _is_op(event):
    # Under XLA, an op that is named after the function only waits for the kernels.
    if event.name.startswith("__inference"):
        return False
    return "hlo_op" in event.stats or re.fullmatch(r"[^: ]+:\w+", event.name) is not None


@functools.cache
def _all_events(folder):
    if any(folder.rglob("*.xplane.pb")):
        found = _profile_events(only(folder, "**/*.xplane.pb"))
    else:
        found = _run_metadata_events(only(folder, "*tfevents*"))
    return sorted(found, key=lambda event: event.start_ps)


def _profile_events(path):
    for plane in XSpace.FromString(path.read_bytes()).planes:
        names = {entry.key: entry.value.name.decode() for entry in plane.event_metadata}
        stat_names = {entry.key: entry.value.name.decode() for entry in plane.stat_metadata}
        for number, line in enumerate(plane.lines):
            for event in line.events:
                start = line.timestamp_ns * PS_PER_NS + event.offset_ps
                stats = {stat_names[stat.metadata_id]: _stat_value(stat, stat_names) for stat in event.stats}
                name = names[event.metadata_id]
                yield Event(plane.name.decode(), number, name, start, start + event.duration_ps, stats)


def _stat_value(stat, stat_names):
    if stat.ref_value:
        return stat_names[stat.ref_value]
    return stat.str_value.decode() or stat.int64_value or stat.uint64_value


def _run_metadata_events(path):
    """Each node's run as an event named "node:Type", as in a profile."""
    line = 0
    for record in _records(path):
        metadata = config_pb2.RunMetadata.FromString(record.tagged_run_metadata.run_metadata)
        for device in metadata.step_stats.dev_stats:
            if device.device == "/host:CPU":  # It lists the same runs again, in whole microseconds.
                continue
            for node in device.node_stats:
                op_type = re.search(r" = (\w+)\(", node.timeline_label)[1]
                start = node.all_start_nanos * PS_PER_NS
                end = start + node.all_end_rel_nanos * PS_PER_NS
                # Nodes do not nest, so each has a line to itself.
                line += 1
                yield Event(device.device, line, f"{node.node_name}:{op_type}", start, end, {})


def _records(path):
    """Each is its length, a checksum, the message and another checksum."""
    with path.open("rb") as file:
        while header := file.read(12):
            length, _ = struct.unpack("<QI", header)
            yield event_pb2.Event.FromString(file.read(length))
            file.read(4)
