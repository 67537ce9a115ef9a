import { hasOpGraph } from "../data/ops";
import type { Measurements } from "../data/wire";
import { DeviceTimes } from "../details/DeviceTimes";
import { formatCount, formatDuration, formatPercent, plural } from "../format";
import type { ReportState } from "../state/report";
import { useStore } from "../state/store";
import { Hint } from "../ui/Hint";
import { Icon } from "../ui/Icon";
import { ProgressBar } from "./States";
import { StepBars } from "./StepBars";

/** Below this, the times on the graph miss enough of the step to mislead. */
const WELL_MATCHED = 0.9;

function Figures({ report, stats }: { report: ReportState; stats: Measurements }) {
  const { steps, steps_found_by, side } = report.structure;
  const used = new Set(stats.steps);
  const warmUp = steps.filter((step, at) => step.warm_up && !used.has(at)).length;
  const { total_us, matched_us, guessed_us } = stats[side];
  const outsideCounts = report.steps.value === "all";
  return (
    <>
      <Hint
        label={
          <>
            <b class="headline">{formatDuration(stats.median_step_us ?? 0)}</b> per step
          </>
        }
      >
        <p>The median wall time of the chosen steps, from a step's start to the end of its last kernel.</p>
      </Hint>
      <Hint
        label={used.size + warmUp < steps.length ? `${used.size} of ${steps.length} steps` : plural(used.size, "step")}
      >
        <p>Every time on this page is a mean over these steps. Click or drag the bars to choose others.</p>
        <p>{steps_found_by}</p>
        {warmUp === 0 && <p>{stats.warm_up_note}</p>}
      </Hint>
      {warmUp > 0 && (
        <Hint label={`${formatCount(warmUp)} warm-up left out`}>
          <p>{stats.warm_up_note ?? "Leading steps that traced, compiled or took over twice the median."}</p>
        </Hint>
      )}
      <Hint label={`${formatDuration(report.times.value.total)} of ${side} op time`}>
        <p>
          The ops' own time per step, summed over all {side === "host" ? "threads" : "streams"}, so it can exceed the
          wall time. Shares are of this figure.
        </p>
        <DeviceTimes report={report} stats={stats} />
      </Hint>
      {total_us > 0 && (
        <Hint
          warn={matched_us < total_us * WELL_MATCHED}
          label={`${formatPercent(matched_us / total_us)} of op time on the graph`}
        >
          <p>
            The share of {side} op time that belongs to an op of a logged graph. The rest is in the table too, marked
            "off graph".
          </p>
          {guessed_us > 0 && <p>{formatPercent(guessed_us / total_us)} rests on a guess, and is marked as such.</p>}
        </Hint>
      )}
      {stats.outside_us > total_us / 100 && (
        <Hint label={`${formatDuration(stats.outside_us)} outside steps`}>
          <p>
            Op time in this trace that lies in no step.{" "}
            {outsideCounts ? "It is counted here." : 'It is left out here; the choice "All" counts it.'}
          </p>
        </Hint>
      )}
    </>
  );
}

function Content({ report }: { report: ReportState }) {
  const store = useStore();
  const progress = store.loader.progress.value;
  const stats = report.stats.data.value;
  const { graphs, ops } = report.structure;
  if (progress) return <ProgressBar progress={progress} />;
  if (!report.timed) {
    const count = ops.graph.filter((graph) => graph === report.graph.value).length;
    const layers = graphs[report.graph.value].layers.length;
    return (
      <div class="figures">
        <b class="headline">{count === 0 && layers > 0 ? plural(layers, "layer") : plural(count, "op")}</b>
        <span class="muted">No trace, so no times</span>
      </div>
    );
  }
  return (
    <>
      <div class="figures">{stats && <Figures report={report} stats={stats} />}</div>
      <button
        type="button"
        class="button"
        aria-pressed={store.view.value.critical}
        disabled={!hasOpGraph(report.structure) && !report.critical.value}
        title={
          hasOpGraph(report.structure)
            ? "The longest chain of dependent ops in a typical step (C)"
            : "This needs an op graph, and none was logged."
        }
        onClick={() => store.toggleCriticalPath()}
      >
        <Icon name="path" /> Critical path
      </button>
      <StepBars report={report} />
    </>
  );
}

export function Summary({ report }: { report: ReportState }) {
  return (
    <section class="summary" aria-label="Summary">
      <Content report={report} />
    </section>
  );
}
