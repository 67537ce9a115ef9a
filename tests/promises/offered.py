"""Lists what an installed GraphTrace offers to programs. Run with a release's Python, it records that release.

python tests/promises/offered.py COMMIT
"""

import argparse
import contextlib
import dataclasses
import inspect
import io
import json
import lzma
import sys
from pathlib import Path

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace import capture, results
from tb_plugin_graphtrace.cli import main
from tb_plugin_graphtrace.cli.arguments import make_parser

HERE = Path(__file__).parent
LOGS = HERE.parent / "logs"
# Between them, they give every field a value that is not null.
QUESTIONS = [
    *(
        [command, case]
        for command in ("ops", "layers", "critical-path", "findings", "inspect", "doctor")
        for case in ("tf1.15-run-metadata", "keras3.16-mid-run", "jax0.11-gpu-fed-from-host", "tf2.22-slow-input")
    ),
    ["explain", "tf1.15-run-metadata", "hidden/MatMul"],
    ["explain", "capture-format-1", "c"],
    ["explain", "capture-format-1", "ratio"],
    ["explain", "keras2.15-mid-run", "net/conv_a/Conv2D"],
    ["diff", "keras2.15-mid-run", str(LOGS / "tf-keras2.22-mid-run")],
    ["inspect", "keras2.15-mid-run", "--tag", "epoch_loss"],
]
# Their keys are data.
MAPS = ("slack_us", "attrs")


def python_names():
    """With each parameter's position, or "keyword" if it has none."""
    found = set()

    def add_callable(name, function):
        for position, parameter in enumerate(inspect.signature(function).parameters.values()):
            place = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else position
            found.add(f"{name}({parameter.name} at {place})")

    classes = [name for name, value in vars(results).items() if dataclasses.is_dataclass(value)]
    for module, names in ((graphtrace, graphtrace.__all__), (capture, capture.__all__), (results, classes)):
        for name in names:
            value, full = getattr(module, name), f"{module.__name__}.{name}"
            found.add(full)
            # These two are made by `load` and by `trace`.
            if not (inspect.isclass(value) and issubclass(value, BaseException)) and name not in ("Report", "Trace"):
                add_callable(full, value)
            for member, method in inspect.getmembers(value, inspect.isfunction):
                if not member.startswith("_"):
                    add_callable(f"{full}.{member}", method)
    report = graphtrace.load(LOGS / "capture-format-1")
    found.update(f"report.{name}" for name in vars(report) if not name.startswith("_"))
    found.update(f"to_dataframe()[{name}]" for name in report.to_dataframe().columns)
    return found


def flags():
    (commands,) = [each for each in make_parser()._actions if isinstance(each, argparse._SubParsersAction)]
    found = set()
    for command, parser in commands.choices.items():
        for action in parser._actions:
            for flag in action.option_strings:
                found.add(f"{command} {flag}")
                found.update(f"{command} {flag} {choice}" for choice in action.choices or () if flag != "--sort")
    # The keys are no longer the parser's to check.
    for key in ("time", "median", "spread", "count", "start", "name", "type", "status"):
        if printed("ops", "capture-format-1", "--sort", key):
            found.add(f"ops --sort {key}")
    return found


def printed(command, case, *rest):
    out = io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()):
        main([command, str(LOGS / case), *rest])
    return out.getvalue()


def _typed_paths(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _typed_paths(inner, f"{path}.{'*' if path.endswith(MAPS) else key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _typed_paths(inner, f"{path}[]")
    if value is not None:
        yield f"{path}: {type(value).__name__}"


def json_fields():
    found = set()
    for question in QUESTIONS:
        if answer := printed(*question, "--format", "json"):
            found.update(_typed_paths(json.loads(answer), question[0]))
    return found


def csv_columns():
    found = set()
    for question in QUESTIONS:
        heading = printed(*question, "--format", "csv").partition("\n")[0]
        found.update(f"{question[0]}: {name} at {position}" for position, name in enumerate(heading.split(",")) if name)
    return found


def op_ids():
    cases = (case for case in LOGS.iterdir() if case.is_dir())
    return {f"{case.name}: {op.id}" for case in cases for op in graphtrace.load(case).ops() if op.graph}


PARTS = {part.__name__: part for part in (python_names, flags, json_fields, csv_columns, op_ids)}

if __name__ == "__main__":
    record = json.dumps({name: sorted(part()) for name, part in PARTS.items()}, indent=0)
    (HERE / f"{sys.argv[1]}.json.xz").write_bytes(lzma.compress(record.encode()))
