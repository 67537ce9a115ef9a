"""Summaries and the first NaN, in words."""

import math
import re

from ...frameworks.base import framework_named
from ...model.graph import Graph
from ...model.tensors import DType, Tensor
from ...model.text import dims_text, listed, tensor_text
from ...model.units import counted
from ...model.values import WRITTEN_PORT, Reading, Summary, Values
from ..study import Study
from ..variables import variable_name
from .first_bad import Origin
from .place import Birthplace, birthplace

_LARGEST = {DType.F16: "65,504", DType.BF16: "3.4e+38", DType.F32: "3.4e+38", DType.F64: "1.8e+308"}
_SPELLED = {DType.F16: "float16", DType.BF16: "bfloat16", DType.F32: "float32", DType.F64: "float64"}
# From finite inputs, only ops like these give a true infinity. Any other that gives one has overflowed.
_HAS_POLE = re.compile(r"(?i)log|div|recip|inv|sqrt|pow|gamma|tan|entropy|norm|update|resource|assign|grad|backward")
_LISTED_NAMES = 3
_WHOLE_NUMBERS = (DType.BOOL, DType.I32, DType.I64)
_SHOWN_VALUES = 4


def number_text(value: float | bool | str) -> str:
    if isinstance(value, str):
        return "NaN" if value == "nan" else value
    return str(value).lower() if isinstance(value, int) else f"{value:.4g}"


def bad_text(summary: Summary) -> str:
    """Counts what is not finite, as in "1 NaN and 2 infinities". It gives "" if all is."""
    if summary.nan is None or summary.infinite is None:
        return "a NaN or an infinity" if summary.is_bad else ""
    nans = counted(summary.nan, "NaN") if summary.nan else ""
    return " and ".join(filter(None, (nans, _infinities(summary.infinite) if summary.infinite else "")))


def brief_text(summary: Summary, raw: bool = True) -> str:
    """Words a tensor briefly enough to fit beside an edge. Unless `raw`, it gives no single value."""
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
    """Words a tensor as "f32 32×1: 1 NaN; the rest from -1 to 2, mean 1.9, 1 negative value"."""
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


def origin_text(study: Study, origin: Origin, values: Values) -> str:
    graph, reading = origin.call.function.graph, origin.reading
    place = birthplace(study, origin, values)
    summary, line = reading.summary, place.line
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
        used = _first_use_text(graph, reading.op)
        return f"{when}: the input data held {held}, in {name}{used}. No op of this call made it."
    if origin.source == "constant":
        return f"{when}: the constant {placed} held {held}."
    if origin.source == "variable":
        given = variable_name(graph, reading.op)
        variable = f"the variable `{given}`" if given else "a variable"
        reader = "the call began" if graph.op(reading.op).role == "variable" else f"{name} read it"
        return f"{when}: {variable} already held {held} when {reader}."
    if origin.source == "unknown":
        unrecorded = (given for given, summary in origin.inputs if summary is None and given.op >= 0)
        names = " or ".join(dict.fromkeys(f"`{written_name(graph, given.op)}`" for given in unrecorded))
        return (
            f"{when}: {placed} was the first to hold {held}. "
            + f"It made that, or got it from {names or 'an input'}, which was not recorded."
        )
    verb = f"left {_variable_text(graph, reading.op)} with" if reading.port == WRITTEN_PORT else "made"
    in_round = f", in its run {reading.round:,} of that call" if reading.round > 1 else ""
    made = f"{when}: {placed} {verb} {held}{in_round}{_pass_text(study, place)}."
    return " ".join(filter(None, (made, _inputs_text(origin))))


def _first_use_text(graph: Graph, op: int) -> str:
    lines = (graph.facts.code_line(each) for each in sorted(graph.op(op).consumers))
    line = next((each for each in lines if each is not None and not each.library), None)
    return "" if line is None else f", which is first used at {line.short_text}"


def _pass_text(study: Study, place: Birthplace) -> str:
    if place.phase != "backward":
        return ""
    if place.forward_row < 0:
        return ", in the backward pass"
    rows = study.report.rows
    name = framework_named(rows.framework[place.forward_row]).portable_name(rows.name[place.forward_row])
    return f", in the backward pass, as the gradient of `{name}`"


def _variable_text(graph: Graph, op: int) -> str:
    name = variable_name(graph, op)
    return f"the variable `{name}`" if name else "its variable"


def _spread_text(origin: Origin) -> str:
    graph = origin.call.function.graph
    written = [each for each in origin.harmed if each.port == WRITTEN_PORT or graph.facts.given_name(each.op)]
    results = [each for each in origin.harmed if each not in written]

    def named(readings: list[Reading], noun: str) -> str:
        own = (variable_name(graph, each.op) if noun == "variable" else None for each in readings)
        names = [f"`{name or written_name(graph, each.op)}`" for name, each in zip(own, readings, strict=True)]
        names = list(dict.fromkeys(names))
        return (
            f"the {noun} {names[0]}"
            if len(names) == 1
            else f"{counted(len(names), noun)} ({listed(names, _LISTED_NAMES)})"
        )

    # A debugger records what goes into a variable, and not the variable.
    if not origin.harmed or (origin.call.harmed is None and any(each.op not in graph.outputs for each in results)):
        reached = "the loss, a result or a variable"
    else:
        reached = " and ".join(named(own, noun) for own, noun in ((results, "result"), (written, "variable")) if own)
    if not origin.reach:
        return "" if origin.harmed else f"From there it reached {reached}."
    return f"From there it spread to {counted(origin.reach, 'tensor')}, and reached {reached}."


def origin_evidence(origin: Origin) -> str:
    graph = origin.call.function.graph
    if origin.source == "lost":
        return f"The oldest bad tensor that is left is that of `{written_name(graph, origin.reading.op)}`."
    sentences = [
        f"`{written_name(graph, given.op)}` was {summary_text(summary)}."
        for given, summary in dict(origin.inputs).items()
        if summary is not None and origin.source in ("made", "unknown")
    ]
    sentences.append(_spread_text(origin))
    if origin.others:
        others = list(dict.fromkeys(f"`{written_name(graph, each.op)}`" for each in origin.others))
        sentences.append(f"{counted(len(others), 'later op')} made more ({listed(others, _LISTED_NAMES)}).")
    return " ".join(filter(None, sentences))


def _infinities(count: int) -> str:
    return "1 infinity" if count == 1 else f"{count:,} infinities"


def _signs(summary: Summary) -> list[str]:
    counts = ((summary.negative, "negative value"), (summary.zeros, "zero"))
    return [counted(count, noun) for count, noun in counts if count]


def _overflow_text(origin: Origin, inputs: dict[str, Summary], may_have_pole: bool) -> str:
    """Says so if the op made an infinity from finite numbers that were too large or too small, and else gives ""."""
    made = origin.reading.summary
    ranged = {name: each for name, each in inputs.items() if each.min is not None and each.max is not None}
    if made.dtype is None or made.dtype not in _LARGEST or not made.infinite:
        return ""
    if may_have_pole and (origin.reading.port == WRITTEN_PORT or any(each.zeros != 0 for each in inputs.values())):
        return ""
    op_type = origin.call.function.graph.ops.type[origin.reading.op]
    # These have a pole elsewhere than at zero, so their inputs' counts cannot rule it out.
    if re.search(r"(?i)log1p|tanh|logit|gamma|erf_?inv|ndtri|entropy", op_type):
        return ""
    overflowed = f"It overflowed {_SPELLED[made.dtype]}, whose largest number is {_LARGEST[made.dtype]}"
    if not ranged:
        return f"{overflowed}."
    # An exponential overflows only upwards.
    size = float if re.search(r"(?i)exp(2|m1)?_?$", op_type) else math.fabs
    extremes = {name: max(each.min or 0, each.max or 0, key=size) for name, each in ranged.items()}
    if may_have_pole:
        ranges = (
            f"{name[0].lower()}{name[1:]} was {'from ' * (each.min != each.max)}{brief_text(each, raw=False)}"
            for name, each in ranged.items()
        )
        return f"{overflowed}: {', and '.join(ranges)}."
    name = max(extremes, key=lambda each: size(extremes[each]))
    return f"{overflowed}: {name[0].lower()}{name[1:]} reached {number_text(extremes[name])}."


def _inputs_text(origin: Origin) -> str:
    """Says what about the op's inputs could explain it. The evidence has all the rest."""
    graph, made = origin.call.function.graph, origin.reading.summary
    inputs = {given: summary for given, summary in origin.inputs if summary is not None}
    may_have_pole = bool(_HAS_POLE.search(graph.ops.type[origin.reading.op]))
    if not inputs:  # For a debugger, they are then the step's arguments.
        return "The batch was finite." if origin.inputs and origin.call.harmed is None else ""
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
    if overflow := _overflow_text(origin, named, may_have_pole):
        return overflow
    causes = (("negative value", "negative", made.nan or 0), ("zero", "zeros", (made.nan or 0) + (made.infinite or 0)))
    for noun, field, spoilt in causes:
        counts = {name: getattr(summary, field) or 0 for name, summary in named.items()}
        # Only where they are as many as the bad results. By broadcasting, each may stand for several.
        matching = [
            name
            for name, summary in named.items()
            if spoilt >= counts[name] > 0 and counts[name] * (made.size or 0) == spoilt * (summary.size or -1)
        ]
        if matching:
            return " ".join(f"{name} held {counted(counts[name], noun)}." for name in matching)
    extremes = [each for summary in named.values() for each in (summary.min, summary.max) if each is not None]
    subject = "Its input was" if len(dict(origin.inputs)) == 1 else "Its recorded inputs were"
    if not extremes:
        return f"{subject} finite."
    return f"{subject} finite, and reached {number_text(max(extremes, key=math.fabs))}."
