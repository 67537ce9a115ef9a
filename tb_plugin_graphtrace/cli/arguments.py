"""The commands and their options."""

import argparse
import math

from ..version import __version__

_PATH_HELP = "a logdir, a run, or one file: an event file, a profile, a timeline or a model"
_MAX_DIGITS = 18

WHERE_TO_BEGIN = """\
GraphTrace shows what a model computes, where its time goes, and what to change.

1. Record a few steps, unless you have a profile already. With Keras:

     from tb_plugin_graphtrace import capture
     model.fit(data, callbacks=[capture.GraphTraceCallback("logs/run1", steps=(10, 20))])

   Or with any function, in TensorFlow, JAX or PyTorch:

     capture.profile(train_step, batch, logdir="logs/run1")

2. Ask:

     graphtrace budget logs/run1           where the time goes
     graphtrace findings logs/run1         what to change
     graphtrace diff logs/run1 logs/run2   whether the change helped
     graphtrace doctor logs                why something will not show
     tensorboard --logdir logs             all of it, in the GraphTrace tab

`graphtrace --help` lists every command. The project's folder has logs to try
in demo_logs, and a first quarter of an hour in docs/tutorial.md."""


def _positive(text: str) -> int:
    if not text.isdecimal() or len(text) > _MAX_DIGITS or not int(text):
        raise argparse.ArgumentTypeError(
            f"must be a whole number above 0, of up to {_MAX_DIGITS} digits, not {text[:40]!r}"
        )
    return int(text)


def _percent(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"must be a percentage such as 10, not {text!r}")
    return value


def _factor(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"a factor is a number from 0 up, such as 0.5 for half the time, not {text!r}")
    return value


def _scale(text: str) -> tuple[str, float]:
    pattern, equals, factor = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must be REGEX=FACTOR, such as conv_b=0.5, not {text!r}")
    return pattern, _factor(factor)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="graphtrace",
        description="Each op of a model with its inputs, beside its trace timings.",
        epilog="Exit status: 0 done; 1 a check failed; 2 bad usage or nothing readable.",
    )
    parser.add_argument(
        "--version", action="version", version=f"graphtrace {__version__}", help="show the version and exit"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, module: str, summary: str, *, of_report: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(command=(module, name.replace("-", "_")))
        sub.add_argument("path", metavar="PATH", help=_PATH_HELP)
        sub.add_argument("--format", choices=("table", "json", "csv"), default="table")
        sub.add_argument("--run", help="default: the run with the newest trace" if of_report else "default: every run")
        sub.add_argument("--no-cache", action="store_true", help="neither read nor write the cache on disk")
        if of_report:
            sub.add_argument("--trace", help="default: the newest")
            sub.add_argument("--host", help="default: the first")
            sub.add_argument("--graph", help="default: the graphs that took part in the trace, or the main graph")
            sub.add_argument(
                "--model", metavar="PATH", help="a model file, or a run with a graph, to pair with the trace"
            )
            sub.add_argument("--kind", help="of step, such as validation; default: training")
            batch = "for shapes and FLOPs, if the graph leaves it open; default: from the trace"
            sub.add_argument("--batch-size", metavar="N", type=_positive, help=batch)
            steps = "steady (default; leaves warm-up out), all, N or A:B; from 0, B excluded"
            sub.add_argument("--steps", default="steady", help=steps)
            sub.add_argument("--source-root", metavar="DIR", help="the one folder from which source files are read")
            own = "an installed package that counts as your own code; may be repeated"
            sub.add_argument("--own-package", metavar="NAME", action="append", help=own)
        return sub

    top = "show the first N rows; JSON and CSV otherwise hold all"
    ops = command("ops", "ops", "the op table")
    ops.add_argument("--filter", metavar="REGEX", help="only the ops whose name contains a match")
    keys = "time (default), gain, median, spread, count, start, name, type, status, or a measure such as output_bytes"
    ops.add_argument("--sort", metavar="KEY", default="time", help=keys)
    ops.add_argument("--top", metavar="N", type=_positive, help=top)
    explain = command("explain", "explain", "one op, layer or scope: its inputs and times, or why it has none")
    explain.add_argument("op", metavar="NAME", help="its name, or an op's id")
    command("budget", "time_spent", "where an iteration's wall time goes")
    what_if = command("what-if", "time_spent", "what an iteration would take after a change")
    scale = "the ops whose name contains a match take FACTOR times as long; may be repeated"
    what_if.add_argument("--scale", metavar="REGEX=FACTOR", type=_scale, action="append", default=[], help=scale)
    what_if.add_argument("--scale-input", metavar="FACTOR", type=_factor, default=1.0, help="the same for the input")
    layers = command(
        "layers", "layers", "time and work per layer, and time per phase; with no trace, FLOPs and parameters"
    )
    depth = "how many levels of layers to open; a model's own are at 1; default: models and blocks"
    layers.add_argument("--depth", metavar="N", type=_positive, help=depth)
    layers.add_argument("--filter", metavar="REGEX", help="count only the ops whose name contains a match")
    lines = command("lines", "lines", "forward and backward time on each line of your own code")
    lines.add_argument("--filter", metavar="REGEX", help="count only the ops whose name contains a match")
    command("critical-path", "answers", "the longest chain of dependent ops in a typical step")
    command("findings", "answers", "what to change, the largest predicted gain first")
    efficiency = command("efficiency", "cost", "each op's FLOP rate against the roofline")
    peak = "of one device, such as {}; default: the profile's, else the best in the trace"
    efficiency.add_argument("--peak-flops", metavar="FLOP/S", type=float, help=peak.format("19.5e12"))
    efficiency.add_argument("--peak-bandwidth", metavar="BYTES/S", type=float, help=peak.format("1.5e12"))
    efficiency.add_argument("--top", metavar="N", type=_positive, help=top)
    memory = command("memory", "cost", "the peak of memory, and the tensors that are alive then")
    memory.add_argument("--basis", choices=("measured", "planned", "estimated"), help="default: the most telling")
    memory.add_argument("--allocator", metavar="NAME", help="for the basis measured; default: the fullest")
    memory.add_argument("--at", metavar="MS", type=float, help="a time from the start of the trace; default: the peak")
    memory.add_argument("--top", metavar="N", type=_positive, help=top)
    hosts = command("hosts", "hosts", "all hosts of a job side by side, and the one that the others wait for")
    scheduler = "of a Dask cluster whose workers can read PATH; default: local processes"
    hosts.add_argument("--scheduler", metavar="ADDRESS", help=scheduler)
    workers = "how many hosts to read at once; default: as many as cores and memory allow"
    hosts.add_argument("--workers", metavar="N", type=_positive, help=workers)
    hosts.add_argument(
        "--top", metavar="N", type=_positive, help="show the N ops that differ most; JSON otherwise holds all"
    )
    diff = command("diff", "diff", "what changed from the first path to the second")
    diff.add_argument("after", metavar="PATH", help="the same, after the change")
    diff.add_argument("--after-run", metavar="RUN", help="for the second path; default: as --run")
    diff.add_argument("--after-trace", metavar="TRACE", help="for the second path; default: as --trace")
    diff.add_argument("--by", choices=("op", "layer", "line", "type", "scope"), default="op", help="what a row is")
    diff.add_argument("--depth", metavar="N", type=_positive, help="of layers, as for `layers`; or of scopes")
    diff.add_argument("--filter", metavar="REGEX", help="count only the ops whose name contains a match")
    fail_over = "exit 1 if, per batch, the median step or a training run's iteration grew by more"
    diff.add_argument("--fail-over", metavar="PERCENT", type=_percent, help=fail_over)
    diff.add_argument("--top", metavar="N", type=_positive, help=top)
    values = command("values", "values", "what the tensors held, and the op that made the first NaN")
    values.add_argument("--filter", metavar="REGEX", help="only the tensors whose name contains a match")
    values.add_argument("--call", metavar="N", type=_positive, help="default: the one that went bad, else the last")
    inspect = command("inspect", "files", "what the files hold", of_report=False)
    inspect.add_argument("--tag", help="print this tag's values, step by step")
    doctor = command("doctor", "files", "why something will not show, and the remedy", of_report=False)
    doctor.add_argument("--fix", action="store_true", help="add the empty event file that older Profile plugins need")
    export = command("export", "export", "write an offline page, a Perfetto trace, or a log for the Graphs tab")
    export.add_argument("--to", choices=("html", "perfetto", "tfevents"), required=True)
    export.add_argument(
        "-o", "--output", metavar="OUT", required=True, help="a file; for tfevents, a folder; - for standard output"
    )
    export.add_argument("--with-values", action="store_true", help="for html: keep the values of small tensors")
    return parser
