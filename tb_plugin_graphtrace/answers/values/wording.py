"""Summaries and the first NaN, in words."""

import math

from ...frameworks.base import framework_named
from ...model.graph import Graph
from ...model.tensors import DType, Tensor
from ...model.text import dims_text, tensor_text
from ...model.units import counted
from ...model.values import WRITTEN_PORT, Summary, Values
from ..variables import variable_use
from .first_bad import Origin

_LARGEST = {DType.F16: "65,504"}
_WHOLE_NUMBERS = (DType.BOOL, DType.I32, DType.I64)
_SHOWN_VALUES = 4


def number_text(value: float | bool | str) -> str:
    if isinstance(value, str):
        return "NaN" if value == "nan" else value
    return str(value).lower() if isinstance(value, int) else f"{value:.4g}"


def bad_text(summary: Summary) -> str:
    """ "1 NaN and 2 infinities"; empty if all is finite."""
    if summary.nan is None or summary.infinite is None:
        return "a NaN or an infinity" if summary.is_bad else ""
    nans = counted(summary.nan, "NaN") if summary.nan else ""
    return " and ".join(filter(None, (nans, _infinities(summary.infinite) if summary.infinite else "")))


def brief_text(summary: Summary, raw: bool = True) -> str:
    """What fits beside an edge. Unless `raw`, it gives no single value."""
    if summary.is_bad:
        return bad_text(summary).replace("a NaN or an infinity", "NaN or inf")
    if raw and summary.values is not None and 0 < len(summary.values) <= _SHOWN_VALUES:
        listed = ", ".join(map(number_text, summary.values))
        return listed if summary.dims == () else f"[{listed}]"
    if summary.min is None or summary.max is None:
        return "" if summary.is_bad is None or summary.dtype is DType.STRING else "finite"
    low, high = number_text(summary.min), number_text(summary.max)
    return (low if summary.size == 1 else f"all {low}") if summary.min == summary.max else f"{low} to {high}"


def summary_text(summary: Summary) -> str:
    """ "f32 32×1: 1 NaN; the rest from -1 to 2, mean 1.9, 1 negative value"."""
    knows_dims = summary.dims is not None and None not in summary.dims
    kind = tensor_text(Tensor(summary.dtype, summary.dims if knows_dims else None)).replace("unknown", "")
    if not knows_dims and summary.size is not None:
        kind = ", ".join(filter(None, (kind, counted(summary.size, "value"))))
    facts = []
    if summary.min is not None and summary.max is not None:
        if summary.min == summary.max:
            facts.append(number_text(summary.min) if summary.size == 1 else f"all {number_text(summary.min)}")
        else:
            facts.append(f"from {number_text(summary.min)} to {number_text(summary.max)}")
            facts += [] if summary.mean is None else [f"mean {number_text(summary.mean)}"]
    elif summary.is_bad is False and summary.dtype is not DType.STRING:
        facts.append("finite")
    if summary.min is None or summary.min != summary.max:
        facts += _signs(summary)
    rest = f"{'the rest ' if summary.is_bad and summary.min is not None else ''}{', '.join(facts)}" if facts else ""
    return ": ".join(filter(None, (kind, "; ".join(filter(None, (bad_text(summary), rest)))))) or "it ran"


def shape_of(summary: Summary) -> str | None:
    return None if summary.dims is None else dims_text(summary.dims)


def written_name(graph: Graph, op: int) -> str:
    return framework_named(graph.framework).portable_name(graph.ops.name[op])


def origin_text(origin: Origin, values: Values) -> str:
    graph, reading = origin.call.function.graph, origin.reading
    summary, line = reading.summary, graph.facts.code_line(reading.op)
    name = f"`{written_name(graph, reading.op)}`"
    placed = name if line is None else f"{name} ({line.short_text})"
    held = bad_text(summary) + ("" if summary.size in (None, 1) else f" in {summary.size:,} values")
    when = f"Call {origin.call.number}"
    if origin.source == "lost":
        assert values.lost is not None
        return (
            f"A NaN or an infinity reached the loss or the weights, but the debugger's ring buffer has lost its "
            f"origin. {values.lost.remedy}"
        )
    if origin.source == "data":
        return f"{when}: the input data held {held}, in {name}. No op of this call made it."
    if origin.source == "constant":
        return f"{when}: the constant {placed} held {held}."
    if origin.source == "variable":
        use = variable_use(graph.op(reading.op))
        given = None if use is None else graph.facts.given_name(use.variable)
        variable = f"the variable `{given}`" if given else "a variable"
        return f"{when}: {variable} already held {held} when {name} read it."
    if origin.source == "unknown":
        unrecorded = (given for given, summary in origin.inputs if summary is None and given.op >= 0)
        names = " or ".join(dict.fromkeys(f"`{written_name(graph, given.op)}`" for given in unrecorded))
        return (
            f"{when}: {placed} was the first to hold {held}. "
            + f"It made that, or got it from {names or 'an input'}, which was not recorded."
        )
    verb = "left its variable with" if reading.port == WRITTEN_PORT else "made"
    in_round = f", in its run {reading.round:,} of that call" if reading.round > 1 else ""
    return " ".join(filter(None, (f"{when}: {placed} {verb} {held}{in_round}.", _inputs_text(origin), _limit(summary))))


def origin_evidence(origin: Origin) -> str:
    graph = origin.call.function.graph
    if origin.source == "lost":
        return f"The oldest bad tensor that is left is that of `{written_name(graph, origin.reading.op)}`."
    sentences = [
        f"`{written_name(graph, given.op)}` was {summary_text(summary)}."
        for given, summary in dict(origin.inputs).items()
        if summary is not None and origin.source in ("made", "unknown")
    ]
    sentences.append("From there it reached the loss, a result or a variable.")
    if origin.others:
        others = ", ".join(dict.fromkeys(f"`{written_name(graph, each.op)}`" for each in origin.others))
        sentences.append(f"So did what came later from {others}.")
    return " ".join(sentences)


def _infinities(count: int) -> str:
    return "1 infinity" if count == 1 else f"{count:,} infinities"


def _signs(summary: Summary) -> list[str]:
    counts = ((summary.negative, "negative value"), (summary.zeros, "zero"))
    return [counted(count, noun) for count, noun in counts if count]


def _limit(summary: Summary) -> str:
    if summary.dtype is None or summary.dtype not in _LARGEST or not summary.infinite:
        return ""
    return f"The largest {summary.dtype.value} is {_LARGEST[summary.dtype]}."


def _inputs_text(origin: Origin) -> str:
    """What about its inputs could explain it. The evidence has all the rest."""
    graph, made = origin.call.function.graph, origin.reading.summary
    inputs = {given: summary for given, summary in origin.inputs if summary is not None}
    if not inputs:  # They are then the step's arguments.
        return "The batch was finite." if origin.inputs else ""
    named = {
        "Its input" if len(dict(origin.inputs)) == 1 else f"Its input `{written_name(graph, given.op)}`": summary
        for given, summary in inputs.items()
    }
    # An infinity among the inputs is one that was meant, or its own maker would be blamed.
    suspects = [(name, bad_text(summary)) for name, summary in named.items() if summary.is_bad]
    if suspects:
        return " ".join(f"{name} held {what}, as a mask does." for name, what in suspects)
    # Whole numbers beside floats are axes, shapes or positions.
    named = {name: each for name, each in named.items() if each.dtype not in _WHOLE_NUMBERS} or named
    causes = (("negative value", "negative", made.nan), ("zero", "zeros", (made.nan or 0) + (made.infinite or 0)))
    for noun, field, spoilt in causes:
        counts = {name: getattr(summary, field) or 0 for name, summary in named.items()}
        # Only where they are as many as the bad results. By broadcasting, each may stand for several.
        matching = [
            name
            for name, summary in named.items()
            if spoilt and counts[name] * (made.size or 0) == spoilt * (summary.size or -1)
        ]
        if matching:
            return " ".join(f"{name} held {counted(counts[name], noun)}." for name in matching)
    extremes = [each for summary in named.values() for each in (summary.min, summary.max) if each is not None]
    subject = "Its input was" if len(dict(origin.inputs)) == 1 else "Its recorded inputs were"
    if not extremes:
        return f"{subject} finite."
    return f"{subject} finite, and reached {number_text(max(extremes, key=math.fabs))}."
