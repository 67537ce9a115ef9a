"""Writes the parts of the reference that the code declares: commands, options, fields, signatures and limits."""

import argparse
import dataclasses
import inspect
import re
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace import capture, results
from tb_plugin_graphtrace.answers.measures import MEASURES
from tb_plugin_graphtrace.capture.values import op_list
from tb_plugin_graphtrace.cli.arguments import make_parser
from tb_plugin_graphtrace.export import html
from tb_plugin_graphtrace.join.eager import graph_ops
from tb_plugin_graphtrace.logdir import logdir
from tb_plugin_graphtrace.logdir.cache import disk, folder
from tb_plugin_graphtrace.logdir.reading import code
from tb_plugin_graphtrace.questions import QUESTIONS, ops, question_named
from tb_plugin_graphtrace.readers import gzipped, sniff
from tb_plugin_graphtrace.readers.debugger import v2
from tb_plugin_graphtrace.readers.graphdef import library, weights

REFERENCE = Path(__file__).parent.parent / "docs" / "reference"
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield f"| {' | '.join(headings)} |"
    yield "|---" * len(headings) + "|"
    yield from (f"| {' | '.join(row)} |" for row in rows)


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _option(action: argparse.Action) -> tuple[str, str]:
    value = r"\|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    spelled = " ".join([*action.option_strings[-1:], *([str(value)] if action.nargs != 0 else [])])
    return f"`{spelled}`", action.help or ""


def commands() -> Iterator[str]:
    (listed,) = (each for each in make_parser()._actions if isinstance(each, argparse._SubParsersAction))
    parsers: dict[str, argparse.ArgumentParser] = dict(listed.choices)
    yield from _table(["command", "gives"], ((f"`{name}`", each.description or "") for name, each in parsers.items()))
    options = {
        name: [_option(each) for each in parser._actions if each.dest != "help"] for name, parser in parsers.items()
    }
    yield "\n## Options of `run`\n"
    yield from _table(["option", "meaning"], options.pop("run"))
    # The options that several commands share are listed once, under the names of those commands.
    takers: dict[tuple[str, str], list[str]] = {}
    for name, own in options.items():
        for option in own:
            takers.setdefault(option, []).append(name)

    def who(names: list[str]) -> str:
        others = [name for name in options if name not in names]
        return _quoted(names) if len(others) > len(names) else f"All but {_quoted(others)}" if others else "All"

    groups: dict[str, list[tuple[str, str]]] = {}
    for option, names in sorted(takers.items(), key=lambda each: -len(each[1])):
        groups.setdefault(who(names), []).append(option)
    yield "\n## Options of the other commands\n"
    rows = ((name * (at == 0), *option) for name, group in groups.items() for at, option in enumerate(group))
    yield from _table(["of", "option", "meaning"], rows)


def _records_in(hint: Any) -> list[type]:
    if dataclasses.is_dataclass(hint) and isinstance(hint, type):
        return [hint]
    return [found for each in typing.get_args(hint) for found in _records_in(each)]


def fields() -> Iterator[str]:
    """Each command's result, and then the types that those hold."""
    answers = {
        kind: name.replace("_", "-")
        for name in QUESTIONS
        for kind in _records_in(typing.get_type_hints(question_named(name).answer)["return"])
    }
    kinds = list(answers)

    def spelled(hints: dict[str, Any]) -> str:
        parts = []
        for name, hint in hints.items():
            held = _records_in(hint)
            kinds.extend(each for each in held if each not in kinds)
            parts.append(f"`{name}`" + "".join(f" ({each.__name__})" for each in held))
        return ", ".join(parts)

    def own_fields(kind: type) -> str:
        hints = typing.get_type_hints(kind)
        base = next((each for each in kind.__mro__[1:] if each in kinds), None)
        skipped = {"measures", *(each.name for each in (dataclasses.fields(base) if base else ()))}
        names = [each.name for each in dataclasses.fields(kind) if each.name not in skipped]
        return (f"Those of {base.__name__}, and " if base else "") + spelled({name: hints[name] for name in names})

    header = graphtrace.Report.__annotations__
    rows = [("The header of `ops`", spelled(header))]
    for kind in kinds:  # The list grows as the fields are spelled.
        rows.append((kind.__name__ + (f", of `{answers[kind]}`" if kind in answers else ""), own_fields(kind)))
    yield from _table(["type", "fields"], [*rows, ("Measures", _quoted(each.measure.name for each in MEASURES))])
    yield f"\n`schema_version` is {results.SCHEMA_VERSION}."


def _signature(name: str, function: Callable[..., object]) -> str:
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    return f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"


def python() -> Iterator[str]:
    methods = [name for name in dir(graphtrace.Report) if not name.startswith("_")]
    yield "```text"
    for prefix, owner, names in (
        ("graphtrace", graphtrace, ["load", "diff", "inspect", "doctor"]),
        ("report", graphtrace.Report, methods),
        ("capture", capture, [name for name in capture.__all__ if name not in ("CaptureWarning", "Trace")]),
    ):
        yield from (_signature(f"{prefix}.{name}", getattr(owner, name)) for name in names)
    yield "```"


def limits() -> Iterator[str]:
    refused, whole_gb = "The file is refused", f"{sniff.MAX_WHOLE_BYTES / 1e9:g} GB"
    unpacked = f"{gzipped._ALWAYS_UNPACKED_BYTES / 1e6:g} MB, or {gzipped._MOST_EXPANSION} times its size if more"
    rows = [
        ("Ops in one graph, with its calls inlined", f"{library.MAX_OPS:,}", refused),
        ("Functions nested in each other", f"{library.MAX_DEPTH}", refused),
        ("A trace JSON, a model as text or without its weights, or a gzipped file unpacked", whole_gb, refused),
        ("What any compressed file unpacks to", unpacked, refused),
        ("A binary model that is read whole", f"{weights.WHOLE_BYTES >> 20} MB", "It is streamed"),
        ("A source file", f"{code._LARGEST_FILE >> 20} MB", "It is not shown"),
        ("Kernels in an iteration", f"{ops._PREDICTED_KERNELS:,}", "`ops` predicts gains only with `--sort gain`"),
        ("Ops in an exported page", f"{html.MOST_OPS:,}", "The export is refused"),
        ("Ops in a step of PyTorch", f"{graph_ops.MOST_GRAPH_OPS:,}", "A row holds all ops of one type in one scope"),
        (
            "Ops in a call whose values are recorded",
            f"{op_list.MOST_OPS:,}",
            "A note or a warning says what is left out",
        ),
        ("Eager ops in a debugger's dump", f"{v2._MAX_EAGER_OPS:,}", "The first are read"),
        ("The cache on disk", f"{disk._DEFAULT_MB:,} MB, {folder._MOST_ENTRIES:,} entries", "The least recent go"),
        ("The server's reports in memory", f"{logdir._DEFAULT_CACHE_MB:,} MB", "The least recent go"),
    ]
    yield from _table(["what", "limit", "beyond it"], rows)


_PARTS = {part.__name__: part for part in (commands, fields, python, limits)}


def regenerated(page: Path) -> str:
    def filled(found: re.Match[str]) -> str:
        return "\n".join([found[1], *_PARTS[found[2]](), "", found[3]])

    return _GENERATED.sub(filled, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for each in REFERENCE.glob("*.md"):
        each.write_text(regenerated(each), encoding="utf-8")
