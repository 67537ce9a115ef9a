"""`graphtrace explain`."""

from argparse import Namespace
from collections.abc import Sequence

from ..model.measures import Measure
from ..model.units import amount_text, bytes_text, counted, duration_text
from ..results import Explanation, Kernel, Tensor
from .data import print_csv, print_json
from .output import print_table, say
from .session import open_path


def explain(arguments: Namespace) -> int:
    opened = open_path(arguments)
    op = opened.report.explain(arguments.op)
    if arguments.format == "json":
        print_json(op)
    elif arguments.format == "csv":
        print_csv(Explanation, [op], costly_too=True)
    else:
        _describe(op, opened.table_measures(costly_too=True))
    return 0


def _tensor(tensor: Tensor) -> str:
    return " ".join(
        filter(None, (tensor.dtype, tensor.shape, f"({bytes_text(tensor.bytes)})" if tensor.bytes else None))
    )


def _kernel_name(kernel: Kernel) -> str:
    return f"{kernel.name} (guess)" if kernel.match == "guess" else kernel.name


def _section(title: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        say(f"\n{title}")
        print_table([""] * len(rows[0]), rows, indent=2)


def _describe(op: Explanation, measures: list[Measure]) -> None:
    say(f"{op.name}  ({op.type}{f', in {op.graph}' if op.graph else ''})")
    say(f"{op.status}: {op.reason}" if op.status else "There is no trace, so it has no time and no status.")
    if op.count:
        mean, median, spread = map(duration_text, (op.mean_us, op.median_us, op.spread_us))
        say(f"Per step: mean {mean}, median {median}, spread {spread}. It ran {counted(op.count, 'time')}.")
    for measure in measures:
        if (value := op.measures.get(measure.name)) or (value == 0 and measure.total == "at_least"):
            say(f"{measure.about}: {amount_text(value, measure.unit)}.")
    if op.variable:
        say(f"Variable {op.variable.name or '(its name is not in the file)'}: {op.variable.access}.")
    elif op.captured_as:
        say(f"Captured as {op.captured_as}.")
    if op.source:
        say(f"Source: {op.source.file}:{op.source.line}{' (library code)' if op.source.library else ''}")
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
