"""`graphtrace explain`."""

from argparse import Namespace
from collections.abc import Sequence

from ..model.measures import Measure
from ..model.names import kernel_function
from ..model.units import amount_text, bytes_text, counted, duration_text
from ..results import Explanation, Group, Kernel, Tensor
from .data import print_csv, print_json
from .output import print_table, say
from .session import Opened, open_path
from .values import say_values_of

_LISTED = 10


def explain(arguments: Namespace) -> int:
    opened = open_path(arguments)
    found = opened.report.explain(arguments.op)
    if arguments.format == "json":
        print_json(found)
    elif arguments.format == "csv":
        print_csv(type(found), [found], costly_too=True)
    elif isinstance(found, Group):
        _describe_group(found, opened)
    else:
        _describe(found, opened.table_measures(costly_too=True))
        say_values_of(opened, found.id)
        if any(name.startswith(f"{found.name}/") for name in opened.study.report.rows.name):
            say(f"\nOther ops are named under this one. For all of them together, explain {found.name}/")
    return 0


def _tensor(tensor: Tensor) -> str:
    size = f"({bytes_text(tensor.bytes)})" if tensor.bytes else None
    return " ".join(filter(None, (tensor.dtype, tensor.shape, size, "(inferred)" if tensor.inferred else None)))


def _kernel_name(kernel: Kernel) -> str:
    name = kernel_function(kernel.name)
    return f"{name} (guess)" if kernel.match == "guess" else name


def _section(title: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        say(f"\n{title}")
        print_table([""] * len(rows[0]), rows, indent=2)


def _names(title: str, names: Sequence[str]) -> None:
    more = [(f"and {len(names) - _LISTED:,} more",)] if len(names) > _LISTED else []
    _section(title, [(name,) for name in names[:_LISTED]] + more)


def _say_measures(values: dict[str, float | None], measures: list[Measure]) -> None:
    for measure in measures:
        if (value := values.get(measure.name)) or (value == 0 and measure.total == "at_least"):
            say(f"{measure.about}: {amount_text(value, measure.unit)}.")


def _describe_group(group: Group, opened: Opened) -> None:
    say(f"{group.name}  ({', '.join(filter(None, [group.kind, group.type, counted(len(group.ops), 'op')]))})")
    if times := [f"{duration_text(time)} {phase}" for phase, time in group.phases.items() if time]:
        say(f"Per step: {duration_text(sum(group.phases.values()))}, of which {', '.join(times)}.")
        _say_measures(group.measures, opened.table_measures(costly_too=True))
    else:
        say("None of its ops has time in the chosen steps." if opened.report.trace else "There is no trace.")
    _names("Sublayers", group.sublayers)
    _names("Variables", group.variables)
    if group.inputs is None:
        say("\nInputs: unknown")
    _names("Inputs", group.inputs or ())
    _names("Consumers", group.consumers)
    slowest = [opened.report.explain(op) for op in group.ops[:_LISTED]]
    timed = [op for op in slowest if isinstance(op, Explanation) and op.mean_us]
    _section("Slowest ops, per step", [(duration_text(op.mean_us), op.type, op.name) for op in timed])


def _describe(op: Explanation, measures: list[Measure]) -> None:
    say(f"{op.name}  ({op.type}{f', in {op.graph}' if op.graph else ''})")
    say(f"{op.status}: {op.reason}" if op.status else "There is no trace, so it has no time and no status.")
    if op.label and not op.variable and not op.captured_as:
        say(f"Label: {op.label}")
    if op.layer:
        say(f"Layer: {op.layer}, {op.phase}.")
    if op.count:
        mean, median, spread = map(duration_text, (op.mean_us, op.median_us, op.spread_us))
        # A loop's own events are those of its plumbing.
        runs = "" if op.rounds else f" It ran {counted(op.count, 'time')}."
        say(f"Per step: mean {mean}, median {median}, spread {spread}.{runs}")
    _say_measures(op.measures, measures)
    if op.variable:
        say(f"Variable {op.variable.name or '(its name is not in the file)'}: {op.variable.access}.")
    elif op.captured_as:
        say(f"Captured as {op.captured_as}.")
    if op.source:
        say(f"Source: {op.source.file}:{op.source.line}{' (library code)' if op.source.library else ''}")
    for frame in [each for each in op.stack if not each.library][-2::-1]:
        say(f"  called from {frame.file}:{frame.line}, in {frame.function}")
    if op.inputs is None:
        say("\nInputs: unknown")
    inputs = zip(op.inputs or (), op.input_tensors, strict=True)
    _section("Inputs", [(position, name, _tensor(tensor)) for position, (name, tensor) in enumerate(inputs)])
    _section("Control inputs", [(name,) for name in op.control_inputs])
    _section("Outputs", [(port, _tensor(tensor)) for port, tensor in enumerate(op.outputs) if _tensor(tensor)])
    if op.inputs is not None:
        _section("Consumers", [(name,) for name in op.consumers or ["none"]])
    kernels = [(duration_text(each.total_us), f"×{each.count}", each.device, _kernel_name(each)) for each in op.kernels]
    _section("Kernels, over the chosen steps", kernels)
    _section("Fused into this op", [(name,) for name in op.fused])
    _section("Attributes", [(f"{name}:", f"{value} ") for name, value in op.attrs.items()])
