import { useEffect, useMemo, useRef } from "preact/hooks";
import { NEEDS_SERVER } from "../data/frozen";
import type { StepInfo } from "../data/wire";
import { formatCount, formatDuration, plural } from "../format";
import { OpLegend } from "../graph/OpLegend";
import { HideButton } from "../shell/Dock";
import type { ReportState } from "../state/report";
import { useStore } from "../state/store";
import { sameQuery } from "../state/view";
import { IconButton } from "../ui/Icon";
import { Message } from "../ui/Message";
import { MemoryTrack } from "./MemoryTrack";
import { type TimelineModel, timelineModel } from "./model";
import { PythonTrack } from "./PythonTrack";
import { drawnIn } from "./slices";
import { isThinned, lengthOf, type Span } from "./span";
import { Tracks } from "./Tracks";

/** A step that only touches the edge of the view is not what the view is about. */
const NOTICEABLE = 0.1;

function describeSteps(steps: StepInfo[], view: Span): string {
  const shows = ({ start_us, wall_us }: StepInfo) =>
    Math.min(view.to, start_us + wall_us) - Math.max(view.from, start_us) >
    NOTICEABLE * Math.min(wall_us, lengthOf(view));
  const [first, last] = [steps.findIndex(shows), steps.findLastIndex(shows)];
  if (first < 0) return "Outside the steps";
  if (first !== last) return `Steps ${steps[first].label} to ${steps[last].label}`;
  return `Step ${steps[first].label}${steps[first].warm_up ? ", warm-up" : ""}`;
}

function Caption({ report, model }: { report: ReportState; model: TimelineModel }) {
  const [data, view, error] = [model.data.value, model.view.value, model.error.value];
  const isChosen = useStore().view.value.op !== null;
  if (!data) return null;
  const unseen = report.selection.value && model.selected.value.length === 0;
  const drawn = isThinned(data) ? drawnIn(data.slices, view) : null;
  const thinned = drawn && drawn.events > drawn.slices ? drawn : null;
  const part = report.budget.data.value?.find(({ name }) => name === report.litPart.value);
  const clearPart = () => {
    report.litPart.value = null;
  };
  const idle = model.idleTracks.value.length;
  const toggleIdle = () => {
    model.showsIdle.value = !model.showsIdle.value;
  };
  return (
    <>
      <span class="muted timeline-view">
        {describeSteps(report.structure.steps, view)} · {formatDuration(lengthOf(view))} in view
        {unseen && ` · the selection ${thinned ? "is merged into other slices, if it ran here" : "has no slice here"}`}
      </span>
      {model.elsewhere.value && (
        <button type="button" class="link" onClick={model.zoomToSelection}>
          Go to where it ran
        </button>
      )}
      {isChosen && model.sinceLaunch.value && (
        <button type="button" class="link" onClick={model.showLaunch}>
          Go to its launch
        </button>
      )}
      {idle > 0 && (
        <button type="button" class="link" aria-pressed={model.showsIdle.value} onClick={toggleIdle}>
          {model.showsIdle.value ? "Fold" : "Show"} {plural(idle, "idle thread")}
        </button>
      )}
      {part && (
        <button type="button" class="link" title="Stop lighting it" onClick={clearPart}>
          Lit: {part.title}
          {model.litSpans.value?.thinned && ", the longest stretches"} ×
        </button>
      )}
      {thinned && (
        <span
          class="warn clip"
          title="Short neighbours are drawn as one. Zoom in to part them. Totals count every event."
        >
          Thinned: {formatCount(thinned.events)} events drawn as {formatCount(thinned.slices)} slices
        </span>
      )}
      {error && <span class="failure clip">{error}</span>}
    </>
  );
}

function Timed({ report }: { report: ReportState }) {
  const { source, commands } = useStore();
  const last = useRef<{ report: ReportState; model: TimelineModel } | null>(null);
  const model = useMemo(() => {
    const reloaded = last.current && sameQuery(last.current.report.query, report.query) ? last.current.model : null;
    return timelineModel(source, report, reloaded?.data.peek() ? reloaded.view.peek() : null);
  }, [source, report]);
  last.current = { report, model };
  useEffect(() => model.dispose, [model]);
  const [data, error] = [model.data.value, model.error.value];
  return (
    <>
      <div class="bar timeline-bar">
        <h2>Timeline</h2>
        <Caption report={report} model={model} />
        <span class="spacer" />
        <OpLegend report={report} />
        <IconButton icon="minus" label="Zoom the timeline out (S)" onClick={() => commands.timeline?.zoom(2)} />
        <IconButton icon="plus" label="Zoom the timeline in (W)" onClick={() => commands.timeline?.zoom(0.5)} />
        <button
          type="button"
          class="button quiet"
          title="Zoom to the selection (Z)"
          disabled={report.selection.value === null}
          onClick={model.zoomToSelection}
        >
          Selection
        </button>
        <button type="button" class="button quiet" title="Back to the typical iteration (0)" onClick={model.reset}>
          Typical iteration
        </button>
        <button
          type="button"
          class="button quiet"
          disabled={source.frozen}
          title={source.frozen ? NEEDS_SERVER : undefined}
          onClick={model.showAll}
        >
          Whole trace
        </button>
        <HideButton pane="timeline" />
      </div>
      {data ? <Tracks report={report} model={model} data={data} /> : error && <Message>{error}</Message>}
      <PythonTrack report={report} model={model} />
      <MemoryTrack report={report} model={model} />
    </>
  );
}

export function TimelinePane({ report }: { report: ReportState }) {
  return report.timed ? <Timed report={report} /> : <Message>The timeline follows when the trace is read.</Message>;
}
