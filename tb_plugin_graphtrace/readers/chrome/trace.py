"""Reads Chrome trace JSON: a profiler's `*.trace.json.gz`, or a TensorFlow 1 timeline."""

import dataclasses
import io
import json
import re
from collections import defaultdict
from typing import IO, Any

from ...formats.exported_trace import is_exported
from ...model.activities import EventLog
from ...model.columns import ints
from ...model.messages import UnreadableError
from ...model.trace import NO_LINK, Label, Trace, Track, ordered_trace
from ...model.units import PS_PER_US, counted
from ..base import OnProgress
from ..graphdef.node_runs import NodeRun, trace_of_steps
from ..pytorch import read_profile_file
from ..sniff import decode_text, read_whole
from ..xplane.finishes import with_finishes
from ..xplane.labels import DESCRIBING_STATS, LINKING_STATS, counted_lines, describe, is_marker, track_of

# The profiler keeps only this many events in the JSON that it writes beside a profile.
_EVENT_LIMIT = 1_000_000
_OPENS_LIST = re.compile(r"\s*\[")
_PYTORCHS_OP = re.compile(r'"cat"\s*:\s*"(cpu_op|Operator)"')
_EXPORT_NOTE = (
    "This file is an export for Perfetto. It lacks what ties events to ops and steps, so these times are not those of "
    "the model. Open the logs that it was made from."
)


def read_trace_json(stream: IO[bytes], on_progress: OnProgress) -> Trace | EventLog:
    data = read_whole(stream)
    text = decode_text(data)
    notes = [_EXPORT_NOTE] if is_exported(text) else []
    if _PYTORCHS_OP.search(text) and not notes:  # Its first bytes did not show that.
        return read_profile_file(io.BytesIO(data), on_progress)
    document = _parsed(text)
    on_progress(0.5)
    try:
        trace = _trace(document["traceEvents"] if isinstance(document, dict) else document)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise UnreadableError(f"is JSON, but not a Chrome trace ({type(error).__name__}: {error})") from error
    return dataclasses.replace(trace, notes=[*notes, *trace.notes])


def _parsed(text: str) -> Any:
    """The format lets a bare list of events end after any of them, so that a writer need never close it."""
    if _OPENS_LIST.match(text):
        text = text.rstrip().removesuffix("]").rstrip().removesuffix(",") + "]"
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"is cut short or is not JSON ({error})", "unrecognised") from error


def _trace(events: list[dict[str, Any]]) -> Trace:
    names = {
        (event["pid"], event.get("tid") if event["name"] == "thread_name" else None): str(event["args"]["name"])
        for event in events
        if event.get("ph") == "M" and event["name"] in ("process_name", "thread_name")
    }
    slices = [event for event in events if event.get("ph") == "X"]
    notes = []
    if negative := sum(event.get("dur", 0) < 0 for event in slices):
        notes.append(f"Left out, for a negative duration: {counted(negative, 'event')}.")
        slices = [event for event in slices if event.get("dur", 0) >= 0]
    if any(event.get("args", {}).get("op") == event["name"] for event in slices):
        trace = trace_of_steps([("timeline", [_node_run(event, names) for event in slices])])
        return dataclasses.replace(trace, notes=[*notes, *trace.notes])
    if len(events) >= _EVENT_LIMIT:
        notes.append("This JSON file is at the profiler's limit of events, so the end may be missing.")
    if unread := sum(event.get("ph") == "B" for event in events):
        notes.append(f"{unread:,} begin and end pairs are left out: only complete events are read.")
    return dataclasses.replace(with_finishes(_profiler_trace(slices, names)), notes=notes)


def _node_run(event: dict[str, Any], names: dict[tuple[Any, Any], str]) -> NodeRun:
    device = names.get((event["pid"], None), str(event["pid"])).removesuffix(" Compute")
    # The whole microseconds apart, because a float cannot hold picoseconds since 1970.
    start = int(event["ts"]) * PS_PER_US + round(event["ts"] % 1 * PS_PER_US)
    name = str(event.get("args", {}).get("name", event["name"]))
    return NodeRun(device, name, str(event["name"]), start, round(event.get("dur", 0) * PS_PER_US))


def _profiler_trace(slices: list[dict[str, Any]], names: dict[tuple[Any, Any], str]) -> Trace:
    threads: dict[Any, dict[Any, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for event in slices:
        if not is_marker(event["name"]):
            threads[event["pid"]][event.get("tid")].append(event)
    origin = min((event["ts"] for event in slices), default=0)
    tracks: list[Track] = []
    labels: dict[Label, int] = {}
    rows = []
    for process, lines in threads.items():
        plane = names.get((process, None), f"process {process}")
        line_names = [names.get((process, thread), f"thread {thread}") for thread in lines]
        for events, name, line in zip(lines.values(), line_names, counted_lines(plane, line_names), strict=True):
            if line is None:
                continue
            for event in events:
                args = event.get("args", {})
                link = next((stat for stat in LINKING_STATS if stat in args), None)
                stats = {stat: args[stat] for stat in DESCRIBING_STATS if stat in args}
                label = describe(args.get("long_name", event["name"]), event["name"], stats, link, line)
                start, duration = round((event["ts"] - origin) * PS_PER_US), round(event.get("dur", 0) * PS_PER_US)
                rows.append((len(tracks), start, duration, labels.setdefault(label, len(labels)), _id(args.get(link))))
            tracks.append(track_of(plane, name, line))
    return ordered_trace(tracks, list(labels), *(ints(row[column] for row in rows) for column in range(5)))


def _id(value: Any) -> int:
    try:
        return (int(value) + 2**63) % 2**64 - 2**63
    except (TypeError, ValueError):
        return NO_LINK
