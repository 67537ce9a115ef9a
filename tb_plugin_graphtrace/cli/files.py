"""`graphtrace inspect` and `graphtrace doctor`."""

from argparse import Namespace
from collections.abc import Sequence

from .. import api
from ..logdir.doctor import Diagnosis
from ..model.units import bytes_text, counted
from ..views.inspection import Inspection, TagValues
from ..views.inventory import Inventory, ListedTag, TagValue
from ..views.records import columns
from .data import print_json, print_records, printed_as_data
from .output import indented, note, print_table, say


def inspect(arguments: Namespace) -> int:
    found: Inspection | TagValues = api.inspect(arguments.path, run=arguments.run, tag=arguments.tag)
    for problem in found.problems:
        note(f"warning: {problem}")
    if isinstance(found, TagValues):
        _print_values(found, arguments.format)
    elif arguments.format == "json":
        print_json(found)
    elif arguments.format == "csv":
        print_records(["run", *columns(ListedTag)], found.tags())
    else:
        for run in found.runs:
            _describe(run)
    return 0


def _print_values(found: TagValues, format: str) -> None:
    if not printed_as_data(format, found, TagValue, found.values):
        rows = [
            (each.run, each.step, each.value if isinstance(each.value, str) else f"{each.value:.7g}")
            for each in found.values
        ]
        print_table(("run", "step", "value"), rows)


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
    found = api.doctor(arguments.path, run=arguments.run, fix=arguments.fix)
    for path in found.added:
        note(f"Added {path}")
    if not printed_as_data(arguments.format, found, Diagnosis, found.diagnoses):
        for each in found.diagnoses:
            lines = [
                f"{each.level}: {each.path}",
                indented(f"{each.message}\n{each.remedy}", 2),
                indented(each.paste or ""),
            ]
            say("\n".join(filter(None, lines)) + "\n")
        if found.verdict:
            say(found.verdict)
    return int(any(each.level == "problem" for each in found.diagnoses))
