"""`graphtrace inspect` and `graphtrace doctor`."""

import dataclasses
from argparse import Namespace
from typing import Any

from ..logdir.doctor import Diagnosis, add_marker, diagnose, needs_marker
from ..logdir.inventory import inventory, tag_values
from ..logdir.logdir import Logdir
from ..logdir.opening import open_logdir
from ..logdir.reports import nothing_to_show
from ..logdir.runs import Run
from ..model.units import bytes_text, counted
from .output import indented, note, print_csv, print_json, print_table, say

_CONTENT_COLUMNS = ("run", "kind", "tag", "count", "first_step", "last_step", "bytes")


def _runs(logdir: Logdir, arguments: Namespace) -> list[Run]:
    return [logdir.run(arguments.run)] if arguments.run else list(logdir.runs.values())


def inspect(arguments: Namespace) -> int:
    logdir = open_logdir(arguments.path)
    problems = list(logdir.problems)
    if arguments.tag is not None:
        key, found = "values", tag_values(logdir, _runs(logdir, arguments), arguments.tag, problems)
    else:
        key, found = "runs", [inventory(logdir, run, problems) for run in _runs(logdir, arguments)]
        readable = (
            run["contents"] or run["graphs"] or any(trace["readable"] for trace in run["traces"]) for run in found
        )
        if not found or (problems and not any(readable)):
            raise nothing_to_show(logdir, list(dict.fromkeys(problems)))
    problems = list(dict.fromkeys(problems))
    for problem in problems:
        note(f"warning: {problem}")
    if arguments.format == "json":
        print_json({key: found, "problems": problems})
    elif key == "values" and arguments.format == "csv":
        print_csv(("run", "step", "wall_time", "value"), found)
    elif key == "values":
        values = [f"{each['value']:.7g}" if isinstance(each["value"], float) else each["value"] for each in found]
        print_table(
            ("run", "step", "value"),
            [(each["run"], each["step"], value) for each, value in zip(found, values, strict=True)],
        )
    elif arguments.format == "csv":
        print_csv(_CONTENT_COLUMNS, ({"run": run["name"], **item} for run in found for item in run["contents"]))
    else:
        for run in found:
            _describe(run)
    return 0


def _describe(run: dict[str, Any]) -> None:
    def table(header: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
        if rows:
            print_table(header, rows, indent=2)
            say()

    say(f"Run {run['name']}")
    table(("file", "kind", "size"), [(each["path"], each["kind"], bytes_text(each["bytes"])) for each in run["files"]])
    contents: list[tuple[object, ...]] = [
        (
            each["kind"],
            each["tag"],
            each["count"],
            f"{each['first_step']} to {each['last_step']}",
            bytes_text(each["bytes"]),
        )
        for each in run["contents"]
    ]
    table(("kind", "tag", "count", "steps", "size"), contents)
    graphs: list[tuple[object, ...]] = [
        (each["name"], each["ops"], each["origin"]) for each in run["graphs"] if not each["helper"]
    ]
    if helpers := [each for each in run["graphs"] if each["helper"]]:
        graphs.append((f"({counted(len(helpers), 'small helper graph')})", sum(each["ops"] for each in helpers), ""))
    table(("graph", "ops", "logged as"), graphs)
    for trace in run["traces"]:
        say(f"  Trace {trace['name']} ({trace['kind']}): {', '.join(trace['files'])}")
        for pair in trace["paired"]:
            say(f"    paired with {pair['graph']}: {pair['why']}")
        say("" if trace["paired"] else "    paired with no op graph\n" if trace["readable"] else "    unreadable\n")


def doctor(arguments: Namespace) -> int:
    logdir, added = open_logdir(arguments.path), []
    if arguments.fix:
        added = [add_marker(run) for run in _runs(logdir, arguments) if needs_marker(run)]
        logdir.refresh()
    found = diagnose(logdir, _runs(logdir, arguments))
    for path in added:
        note(f"Added {path}")
    if arguments.format == "json":
        print_json({"diagnoses": found, "added": added})
    elif arguments.format == "csv":
        print_csv([field.name for field in dataclasses.fields(Diagnosis)], map(vars, found))
    else:
        for each in found:
            lines = [
                f"{each.level}: {each.path}",
                indented(f"{each.message}\n{each.remedy}", 2),
                indented(each.paste or ""),
            ]
            say("\n".join(filter(None, lines)) + "\n")
        if all(each.level == "advice" for each in found):
            say("No problem was found.")
    return int(any(each.level == "problem" for each in found))
