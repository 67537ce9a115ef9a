"""`graphtrace hosts`. It opens no trace itself, so that no host can take it down."""

import dataclasses
from argparse import Namespace

from .. import results
from ..answers.budget import PARTS, TITLES
from ..logdir.choices import Query
from ..logdir.opening import open_logdir, with_model
from ..model.text import listed
from ..model.units import counted, duration_text
from ..views import hosts as view
from .data import print_json, print_records
from .output import note, print_table, progress, say

_TABLE_OPS = 10
_LISTED_NAMES = 3


def hosts(arguments: Namespace) -> int:
    logdir = open_logdir(arguments.path)
    query = Query(arguments.run, arguments.trace, arguments.host, arguments.graph, kind=arguments.kind)
    query = with_model(logdir, query, arguments.model)
    try:
        found = view.hosts(logdir, query, arguments.steps, arguments.scheduler, arguments.workers, progress)
    finally:
        progress("", 1)
    for problem in dict.fromkeys([*map(str, logdir.problems), *found.problems]):
        note(f"warning: {problem}")
    for host in found.hosts:
        if host.problem:
            note(f"warning: {host.name} could not be read. {host.problem}")
    for text in found.notes:
        note(f"note: {text}")
    if arguments.format == "json":
        print_json(dataclasses.replace(found, ops=found.ops[: arguments.top]))
    elif arguments.format == "csv":
        _print_csv(found)
    else:
        _print_hosts(found)
        _print_ops(found, arguments.top or _TABLE_OPS)
    return 0


def _print_csv(found: results.Hosts) -> None:
    parts = {part: f"{part}_us" for part in PARTS}
    records = (
        vars(host)
        | {column: host.parts and host.parts[part] for part, column in parts.items()}
        | {"straggler": int(host.name == found.straggler)}
        for host in found.hosts
    )
    names = ("name", "run", "trace", "host", "steps", "iteration_us", *parts.values(), "straggler", "problem")
    print_records(names, records)


def _print_hosts(found: results.Hosts) -> None:
    runs = list(dict.fromkeys(host.run for host in found.hosts))
    traces = list(dict.fromkeys(host.trace for host in found.hosts))
    say(
        f"{'Runs' if len(runs) > 1 else 'Run'} {listed(runs, _LISTED_NAMES)} · "
        f"{'traces' if len(traces) > 1 else 'trace'} {listed(traces, _LISTED_NAMES)} · "
        f"{counted(len(found.hosts), 'host')}"
    )
    say(f"{found.summary}\n")
    parts = [part for part in PARTS if any(host.parts and host.parts[part] for host in found.hosts)]
    rows = []
    for host in found.hosts:
        if host.parts is None or host.iteration_us is None:
            rows.append([host.name, *["-"] * (2 + len(parts)), "could not be read"])
        else:
            times = map(duration_text, [host.iteration_us, *(host.parts[part] for part in parts)])
            rows.append([host.name, str(host.steps), *times, "straggler" if host.name == found.straggler else ""])
    print_table(("host", "steps", "iteration", *(TITLES[part] for part in parts), ""), rows)


def _print_ops(found: results.Hosts, top: int) -> None:
    def time(op: results.OpOnHosts, host: str) -> str:
        us = op.host_us[host]
        return "-" if us is None else duration_text(us)

    if found.ops:
        say()
        rows = [
            (
                duration_text(op.difference_us),
                time(op, op.slowest),
                op.slowest,
                time(op, op.fastest),
                op.fastest,
                op.name,
            )
            for op in found.ops[:top]
        ]
        print_table(("difference", "slowest", "on", "fastest", "on", "op (median per step)"), rows)
    elif sum(host.problem is None for host in found.hosts) > 1:
        say("\nApart from collectives, no op differs between the hosts by more than noise and 1% of an iteration.")
    if top < len(found.ops):
        note(f"note: {top:,} of {len(found.ops):,} ops that differ are shown; see --top and --format.")
