"""`graphtrace critical-path` and `findings`."""

from argparse import Namespace
from collections.abc import Iterator

from .. import results
from ..model.messages import GraphTraceError
from ..model.units import duration_text, share_text
from .data import printed_as_data
from .output import note, print_table, say
from .session import open_timed, say_summary

_LISTED_OPS = 3


def critical_path(arguments: Namespace) -> int:
    opened = open_timed(arguments)
    path = opened.report.critical_path()
    if path.step is None:
        raise GraphTraceError(str(path.note))
    if path.note:
        note(f"note: {path.note}")
    if not printed_as_data(arguments.format, path, results.Link, path.ops):
        say_summary(opened)
        parts = {"on this chain": path.length_us, "waiting for input": path.input_wait_us, "the rest": path.rest_us}
        split = ", ".join(
            f"{duration_text(time)} {name} ({share_text(time, path.step_us)})" for name, time in parts.items()
        )
        say(f"{path.summary}\nStep {path.step_number}, a typical one, took {duration_text(path.step_us)}: {split}.\n")
        print_table(("time", "of chain", "gain", "op"), _link_rows(path))
    return 0


def _link_rows(path: results.CriticalPath) -> Iterator[tuple[str, ...]]:
    def gain(link: results.Link) -> str:
        return duration_text(path.gain_us[link.id]) if link.id in path.gain_us else "-"

    for link in path.ops:
        share = share_text(link.time_us, path.length_us)
        yield duration_text(link.time_us), share, "-" if link.members else gain(link), link.name
        members = sorted(link.members, key=lambda member: -member.time_us)
        for member in members[:_LISTED_OPS]:
            yield duration_text(member.time_us), "", gain(member), f"  {member.name}"
        if len(members) > _LISTED_OPS:
            yield "", "", "", f"  and {len(members) - _LISTED_OPS:,} more in this loop"


def findings(arguments: Namespace) -> int:
    opened = open_timed(arguments, or_values=True)
    found = opened.report.findings()
    if not printed_as_data(arguments.format, {"findings": found}, results.Finding, found):
        say_summary(opened)
        for finding in found:
            say(f"{finding.text}\n  {finding.evidence}")
            if finding.ops:
                more = len(finding.ops) - _LISTED_OPS
                say(f"  Ops: {', '.join(finding.ops[:_LISTED_OPS])}" + (f", and {more:,} more" if more > 0 else ""))
        if not found:
            say("Nothing stands out.")
    return 0
