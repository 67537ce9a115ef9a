"""The evidence that a step runs op by op, for the rules of the frameworks that are meant to compile it."""

import ast
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from ...join.nesting import nearest
from ...model.code import Stack
from ...model.columns import mask_of
from ...model.intervals import Intervals, union
from ...model.ops import Frame, Source
from ...model.samples import STEP_THREAD
from ...model.trace import Kind
from ...model.units import PS_PER_US, counted
from ..waits import input_waits
from .rewriting import callee, calls_in, expression, parsed
from .rule import Candidate, Context, Finding, Fix
from .spans import computing, own_calls, sampled_stacks, spans_of

SYMPTOMS = ("host_overhead", "idle_device", "tiny_ops", "short_steps", "sync", "dominant_op", "dominant_layer")
_LEAST_CALLS, _LEAST_PROGRAMS = 20, 8
_LEAST_SHARE = 0.2
# After a longer gap between two ops, Python was doing something else.
_LONGEST_GAP_PS = 10_000 * PS_PER_US
_LONG_GAP_PS = 1000 * PS_PER_US  # Only the samples can say whether the framework or the user took this long.
_SHARED = 0.98  # of the time, for a frame to count as the caller of all the ops
_LEAST_SIGHTINGS = 12  # Fewer may all fall on one line of a function by chance.
_ONLY_PASS_ON = {"float", "int", "print", "append", "update", "asarray", "array", "item", "tolist"}
PYTHON_RUNS_ONCE = "Python in it then runs only once, so printing and reading values on the host must move out."


class Compiler(NamedTuple):
    """The way in which a framework compiles a function."""

    decorator: str
    one_op: Kind  # the kind of event in which it dispatches a single op
    waits: Collection[str]  # its functions that only wait for results, or fetch them


class OpByOp(NamedTuple):
    """Counts and times are per iteration."""

    calls: int
    spans: Intervals  # from the first to the last of each run of calls
    work: float  # the part of those in which an op computes
    overhead: float  # the rest, less the time of `asides`
    asides: Mapping[Stack, float]  # the time of the user's own Python between two calls, such as making a batch


def op_by_op(context: Context, *one_op: Kind) -> OpByOp | None:
    """`one_op` are the kinds of event in which the steps' thread may dispatch a single op."""
    timing, calls = context.study.timing, own_calls(context, Kind.EAGER_OP, Kind.CALL)
    trace = timing.trace
    calls = np.setdiff1d(calls, nearest(timing.parent, mask_of(calls, len(timing.parent)), calls))
    calls = calls[np.argsort(trace.start[calls])]
    start, end = trace.start[calls], trace.end[calls]
    step = np.searchsorted(timing.steps.opened, start, "right")
    counts = np.bincount(step[np.isin(trace.kind[calls], one_op)], minlength=len(timing.steps) + 1)[1:]
    count = round(float(np.median(counts[context.budget.iterations.step])))
    if count < _LEAST_CALLS:
        return None
    goes_on = (start[1:] - end[:-1] < _LONGEST_GAP_PS) & (step[1:] == step[:-1])
    spans = union(start, np.append(np.where(goes_on, start[1:], end[:-1]), end[-1]))
    spans -= spans_of(context, input_waits(context.study).event)
    kernels = computing(context)
    if not context.on_device and (is_op := trace.kind[calls] == Kind.EAGER_OP).any():
        # Such an event holds both the dispatch and the op. Most ops are so small that it is all dispatch.
        usual = int(np.median((end - start)[is_op]))
        kernels |= union(start[is_op] + usual, end[is_op])
    work = context.time_in(spans & kernels)
    is_long, is_users = start[1:] - end[:-1] > _LONG_GAP_PS, context.study.report.code.is_users
    gaps = (union(end[:-1][is_long], start[1:][is_long]) & spans & context.window) - kernels
    asides = {stack: time for stack, time in sampled_stacks(context, gaps) if is_users(stack[-1].file)}
    overhead = context.time_in(spans) - work - context.per_iteration(sum(asides.values()))
    # Where calls return at once, dispatching hides behind the work. Many different programs still show it.
    programs = len(np.unique(trace.label[calls[trace.kind[calls] == Kind.CALL]]))
    is_hidden = Kind.CALL in one_op and programs >= _LEAST_PROGRAMS and 2 * (overhead + work) > context.iteration
    is_costly = overhead >= _LEAST_SHARE * context.iteration
    return OpByOp(count, spans, work, overhead, asides) if is_costly or is_hidden else None


def not_compiled(context: Context, dispatch: OpByOp, text: str, fix: Fix | None) -> Candidate | None:
    overhead = dispatch.overhead
    evidence = f"Dispatching its {counted(dispatch.calls, 'op')}, an iteration spends {context.of_iteration(overhead)}."
    predicted = context.as_compiled(overhead, max(dispatch.work, context.time_in(computing(context))), was_eager=True)
    finding, own_python = Finding("not_compiled", text, evidence, [], fix=fix), sum(dispatch.asides.values())
    return context.with_gain(finding, overhead, predicted, "Compiled", least=context.per_iteration(own_python))


def runs_op_by_op(
    context: Context, compiler: Compiler, switch: str, switch_text: str, switch_off: str
) -> Candidate | None:
    """Blames the setting `switch` if that is on, and otherwise the function that `compiler` should compile."""
    if (dispatch := op_by_op(context, compiler.one_op)) is None:
        return None
    if setting := context.settings.only(switch):
        return not_compiled(context, dispatch, switch_text, Fix(switch_off, setting.line, PYTHON_RUNS_ONCE))
    return not_compiled(context, dispatch, *_compile_the_caller(context, dispatch, compiler))


def _compile_the_caller(context: Context, dispatch: OpByOp, compiler: Compiler) -> tuple[str, Fix]:
    """Names the innermost function of the user's that makes nearly all the calls."""
    stacks, sightings = _seen_within(context, dispatch, compiler)
    shared, function = _shared_frames(context, stacks)
    if sightings < _LEAST_SIGHTINGS and len(shared) > 1:
        defined = (at for at in range(1, len(shared)) if shared[at][:2] in context.settings.definitions)
        if (outermost := next(defined, None)) is not None:
            shared, function = shared[:outermost], shared[outermost]
    line = Source(shared[-1].file, shared[-1].line) if shared else None
    tree, name = parsed(context.statement_at(line)), compiler.decorator
    call = _first_callable(tree, compiler) if tree else None
    if function is None and len(shared) > 1 and (call is None or (tree and isinstance(tree.body[0], ast.Return))):
        function = shared[-1]
    if function and (first := context.settings.definitions.get((function.file, function.function))):
        place = Source(function.file, first)
        text = f"{function.function} ({place.short_text}) runs op by op. Compile it with {name}."
        return text, Fix(f"@{name}  # above def {function.function}", place, PYTHON_RUNS_ONCE)
    if line is None and stacks:  # Several lines of the loop make the calls, so the costliest stands for its body.
        line = context.study.report.code.users_line(max(stacks, key=lambda each: each[1])[0][:1])
    where = f" at {line.short_text}" if line else ""
    text = f"The step runs op by op{where}. Compile it with {name}."
    if tree and call:
        return text, _compiled_call(tree, call, name, line)
    return text, Fix(f"@{name}\ndef step(…):  # the ops of the loop's body", line, PYTHON_RUNS_ONCE)


def _compiled_call(tree: ast.Module, call: ast.Call, decorator: str, line: Source | None) -> Fix:
    """What the statement assigns becomes an argument, or `state = state.update(…)` would keep the first state."""
    names = [each for each in ast.walk(tree) if isinstance(each, ast.Name)]
    assigned = {each.id for each in names if isinstance(each.ctx, ast.Store)}
    used = dict.fromkeys(each.id for each in ast.walk(call.func) if isinstance(each, ast.Name))
    function, caveat = ast.unparse(call.func), PYTHON_RUNS_ONCE
    if passed := [name for name in used if name in assigned]:
        function = f"lambda {', '.join(passed)}, *args, **kwargs: {function}(*args, **kwargs)"
        call.args = [*map(expression, passed), *call.args]
    elif not isinstance(call.func, ast.Name):
        caveat += f" If the loop replaces an object in {function}, pass that as an argument, or the first is kept."
    call.func = ast.Name("compiled")
    return Fix(f"compiled = {decorator}({function})  # once, before the loop\n{ast.unparse(tree)}", line, caveat)


def _first_callable(tree: ast.AST, compiler: Compiler) -> ast.Call | None:
    """The outermost call that computes, unless it is given a function, which cannot be an argument once compiled."""
    call = next((each for each in calls_in(tree) if callee(each) not in {*_ONLY_PASS_ON, *compiler.waits}), None)
    return None if call is None or any(isinstance(each, ast.Lambda) for each in call.args) else call


def _shared_frames(context: Context, stacks: list[tuple[Stack, float]]) -> tuple[Stack, Frame | None]:
    """The user's frames under which nearly all of the time is spent, and the function that the last one calls."""
    is_users, shared = context.study.report.code.is_users, list[Frame]()
    # A line of the loop with no frame below it is most likely calling what is compiled already.
    deeper = [(stack, time) for stack, time in stacks if len(stack) > 1]
    stacks = deeper if 2 * sum(time for _, time in deeper) > sum(time for _, time in stacks) else stacks
    while True:
        frames, functions = Counter[Frame](), Counter[Frame]()
        for stack, time in stacks:
            if len(stack) > len(shared) and list(stack[: len(shared)]) == shared:
                frames[stack[len(shared)]] += int(time)
                functions[stack[len(shared)]._replace(line=0)] += int(time)
        least = _SHARED * frames.total()
        frame = next((each for each, time in frames.items() if time >= least and is_users(each.file)), None)
        if frame is None:
            inner = (each for each, time in functions.items() if time >= least and is_users(each.file))
            # The outermost function holds the loop itself.
            return tuple(shared), next(inner, None) if shared else None
        shared.append(frame)


def _seen_within(context: Context, dispatch: OpByOp, compiler: Compiler) -> tuple[list[tuple[Stack, float]], int]:
    """Gives the stacks that were seen making the calls, with their times, and how often any was."""
    samples, spans = context.study.report.samples, dispatch.spans & context.window
    stacks = [(stack, time) for stack, time in sampled_stacks(context, spans) if stack not in dispatch.asides]
    if samples is None:
        return stacks, 0
    # A short step's only sample stands for all of it, though it may have fallen on a line beside the calls.
    is_within = (samples.thread == STEP_THREAD) & (spans.length_within(samples.start, samples.start + 1) > 0)
    seen = [samples.stacks[each] for each in samples.stack[is_within].tolist()]
    # The sampler may get its turn only once the thread has gone on to wait for the results.
    seen = [stack for stack in seen if not any(frame.function in compiler.waits for frame in stack)]
    calling = set(seen)
    return [(stack, time) for stack, time in stacks if stack in calling] or stacks, len(seen)
