"""`graphtrace inspect` and `graphtrace doctor`."""

from argparse import Namespace
from collections.abc import Sequence

from ..logdir.choices import nothing_to_show
from ..logdir.doctor import Diagnosis, add_marker, diagnose, needs_marker
from ..logdir.logdir import Logdir
from ..logdir.opening import open_logdir
from ..logdir.runs import Run
from ..model.messages import Problem
from ..model.units import bytes_text, counted
from ..readers import keras
from ..views.inventory import Inventory, ListedTag, TagValue, inventory, tag_values
from ..views.records import columns, record
from .data import print_csv, print_json, print_records
from .output import indented, note, print_table, say


def _runs(logdir: Logdir, arguments: Namespace) -> list[Run]:
    return [logdir.run(arguments.run)] if arguments.run else list(logdir.runs.values())


def inspect(arguments: Namespace) -> int:
    logdir = open_logdir(arguments.path)
    if arguments.tag is None:
        _inspect_runs(logdir, arguments)
    else:
        _inspect_tag(logdir, arguments)
    return 0


def _warn_of(problems: list[Problem]) -> list[Problem]:
    problems = list(dict.fromkeys(problems))
    for problem in problems:
        note(f"warning: {problem}")
    return problems


def _inspect_tag(logdir: Logdir, arguments: Namespace) -> None:
    problems = list(logdir.problems)
    values = tag_values(logdir, _runs(logdir, arguments), arguments.tag, problems)
    problems = _warn_of(problems)
    if arguments.format == "json":
        print_json({"values": values, "problems": problems})
    elif arguments.format == "csv":
        print_csv(TagValue, values)
    else:
        rows = [
            (each.run, each.step, each.value if isinstance(each.value, str) else f"{each.value:.7g}") for each in values
        ]
        print_table(("run", "step", "value"), rows)


def _inspect_runs(logdir: Logdir, arguments: Namespace) -> None:
    problems = list(logdir.problems)
    runs = [inventory(logdir, run, problems) for run in _runs(logdir, arguments)]
    readable = (_has_something(run) for run in runs)
    if not runs or (problems and not any(readable)):
        raise nothing_to_show(logdir, list(dict.fromkeys(problems)))
    problems = _warn_of(problems)
    if arguments.format == "json":
        print_json({"runs": runs, "problems": problems})
    elif arguments.format == "csv":
        records = (record(item) | {"run": run.name} for run in runs for item in run.contents)
        print_records(["run", *columns(ListedTag)], records)
    else:
        for run in runs:
            _describe(run)


def _has_something(run: Inventory) -> bool:
    has_model = any(file.kind == keras.ARCHIVE_FORMAT.title for file in run.files)
    return bool(run.contents or run.graphs or has_model or any(trace.readable for trace in run.traces))


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        print_table(header, rows, indent=2)
        say()


def _describe(run: Inventory) -> None:
    say(f"Run {run.name}")
    _table(("file", "kind", "size"), [(each.path, each.kind, bytes_text(each.bytes)) for each in run.files])
    contents = [
        (each.kind, each.tag, each.count, f"{each.first_step} to {each.last_step}", bytes_text(each.bytes))
        for each in run.contents
    ]
    _table(("kind", "tag", "count", "steps", "size"), contents)
    graphs = [(each.name, each.ops, each.origin) for each in run.graphs if not each.helper]
    if helpers := [each for each in run.graphs if each.helper]:
        graphs.append((f"({counted(len(helpers), 'small helper graph')})", sum(each.ops for each in helpers), ""))
    _table(("graph", "ops", "logged as"), graphs)
    for trace in run.traces:
        say(f"  Trace {trace.name} ({trace.kind}): {', '.join(trace.files)}")
        for pair in trace.paired:
            say(f"    paired with {pair.graph}: {pair.why}")
        if not trace.paired:
            say("    paired with no op graph" if trace.readable else "    unreadable")
        say()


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
        print_csv(Diagnosis, found)
    else:
        for each in found:
            lines = [
                f"{each.level}: {each.path}",
                indented(f"{each.message}\n{each.remedy}", 2),
                indented(each.paste or ""),
            ]
            say("\n".join(filter(None, lines)) + "\n")
        if all(each.level == "advice" for each in found):
            is_growing = any(each.cause == "unfinished" for each in logdir.known_problems())
            say("What has been written so far has no problem." if is_growing else "No problem was found.")
    return int(any(each.level == "problem" for each in found))
