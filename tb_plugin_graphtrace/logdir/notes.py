"""Says what a report lacks, and how to record it. The tab, the command line and `doctor` share these words."""

from ..analysis.pairing import is_eager_wrapper
from ..model.graph import Graph
from ..model.messages import CALLBACK_LINE, PROFILE_LINE, Note
from ..model.report import Report

_RECORD = "Record it with capture."
_PROFILER_REMEDY = "On a GPU, check that CUPTI is on the library path and that profiling is allowed for this user."


def notes_on(report: Report, has_trace: bool) -> list[Note]:
    line = CALLBACK_LINE if report.keras else PROFILE_LINE
    notes = _missing_graph(report, line)
    if report.timing is not None:
        trace = report.timing.trace
        notes += [
            Note(f"The profiler reported: {error}", remedy=_PROFILER_REMEDY, blocks=True) for error in trace.errors
        ]
        notes += map(Note, trace.notes)
        if not report.timing.groups:
            remedy = "Profile while the model runs, with host_tracer_level at 2 or more."
            notes.append(Note("The trace holds no op, so there are no times.", line, remedy, blocks=True))
    elif not has_trace:
        text = 'No trace was recorded, so there are no times, and the Profile tab says "No profile data was found".'
        notes.append(Note(text, line, _RECORD))
    largest = max((each.graph for each in report.graphs), key=lambda graph: len(graph.ops), default=None)
    if largest is not None:
        notes += _missing_details(largest, report, line)
    return list(dict.fromkeys([*notes, *(note for each in report.graphs for note in each.graph.notes)]))


def _missing_graph(report: Report, line: str) -> list[Note]:
    if report.has_untimed_calls:
        text = "Functions ran, but the profiler timed none of their ops, as with XLA on the CPU in TensorFlow 2.15."
        return [Note(text, remedy="Profile without jit_compile, or with a later TensorFlow.", blocks=True)]
    paired = [each for each in report.graphs if each.why is not None]
    if any(each.graph.kind == "tensorflow" for each in paired) or (report.graphs and report.timing is None):
        return []
    if paired:
        # JAX has no other graph to record.
        if not any(each.graph.name.endswith(".hlo") or each.graph.name.startswith("cluster_") for each in paired):
            return []
        if report.chosen_graph:
            return []
        return [Note("No TensorFlow graph matches this trace, so this is the HLO that XLA compiled.", line, _RECORD)]
    if report.timing is None:
        return [Note("No op graph was logged, so these are the layers of the Keras config.", line, _RECORD)] * bool(
            report.keras
        )
    if not any(row.op is None and row.category == "model" for row in report.rows):
        eager = any(row.category == "eager" for row in report.rows)
        text = "These ops ran eagerly, so there is no graph, and each row is one op type."
        return [Note(text, PROFILE_LINE, "Wrap the step in tf.function.")] * eager
    drawn = (
        "the Keras layers, with the trace's ops inside them"
        if report.keras
        else "the trace's names, as a tree of scopes"
    )
    logged = [graph for graph in report.other_graphs if graph.kind == "tensorflow" and not is_eager_wrapper(graph)]
    if logged:
        text = (
            f"The logged graph and this trace do not belong together: they share too few op names. Shown are {drawn}."
        )
        return [Note(text, line, "Record both in one go, or pair the trace with its own model file.", blocks=True)]
    return [Note(f"No op graph was logged, so ops have no known inputs. Shown are {drawn}.", line, _RECORD)]


def _missing_details(graph: Graph, report: Report, line: str) -> list[Note]:
    if graph.kind == "hlo" or graph.captured or graph.origin in ("signature", "MetaGraphDef"):
        return []
    missing = []
    if not graph.has_shapes and not (report.timing and report.timing.trace.outputs):
        missing.append("most tensor shapes")
    if any(op.role == "variable" and op.facts.label() is None for op in graph.ops):
        missing.append("the names of captured variables")
    return [Note(f"The logged graph lacks {' and '.join(missing)}.", line, "Record them with capture.")] * bool(missing)
