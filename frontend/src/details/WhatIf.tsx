import { useEffect, useState } from "preact/hooks";
import { opCount } from "../data/ops";
import type { Subject } from "../data/query";
import type { WhatIfCurve } from "../data/wire";
import { formatDuration } from "../format";
import { MANY_OPS } from "../jobs";
import type { ReportState } from "../state/report";
import { messageOf } from "../state/resource";
import { useStore } from "../state/store";

/** The wait before a replay is asked for, so that a key held down in the table asks for none. */
const REST_MS = { few: 50, many: 300 };
const FIRST_FACTOR = 0.5;

function useCurve(report: ReportState, subject: Subject): WhatIfCurve | string | null {
  const { source } = useStore();
  const [answer, setAnswer] = useState<WhatIfCurve | string | null>(null);
  const steps = report.shownSteps.value;
  useEffect(() => {
    let latest = true;
    const settle = (settled: WhatIfCurve | string | null) => latest && setAnswer(settled);
    const ask = () => source.whatIf(report.query, steps, subject).then(settle, (failure) => settle(messageOf(failure)));
    const timer = setTimeout(ask, REST_MS[opCount(report.structure) > MANY_OPS ? "many" : "few"]);
    return () => {
      latest = false;
      clearTimeout(timer);
    };
  }, [report, steps, JSON.stringify(subject)]);
  return answer;
}

function predictedText(curve: WhatIfCurve, stop: number): string {
  const figures = curve.ranges_us[stop].length > 0 ? curve.ranges_us[stop] : [curve.predicted_us[stop]];
  return figures.map((each) => formatDuration(each)).join(" to ");
}

function Slider({ report, subject, title }: Props) {
  const curve = useCurve(report, subject);
  const [factor, setFactor] = useState(FIRST_FACTOR);
  if (typeof curve === "string") return <p class="failure">{curve}</p>;
  if (curve && curve.predicted_us.length === 0) return <p class="muted">{curve.note}</p>;
  const stop = curve?.factors.indexOf(factor) ?? 0;
  // The header's iteration is the profiled one, so another figure here must say which clock it is on.
  const stats = report.stats.data.value;
  const isUnprofiled = Boolean(stats?.unprofiled_iteration_us) && curve?.measured_us !== stats?.iteration_us;
  const percent = `${Math.round(factor * 100)}%`;
  return (
    <section class="what-if" aria-label="What if">
      <label>
        <span class="clip" title={title}>
          If {title} took
        </span>
        <input
          type="range"
          max={curve ? curve.factors.length - 1 : 4}
          value={curve ? stop : 1}
          disabled={!curve}
          aria-valuetext={percent}
          onInput={({ currentTarget }) => curve && setFactor(curve.factors[currentTarget.valueAsNumber])}
        />
        <span class="factor">{percent}</span>
      </label>
      <output>
        {curve ? (
          <>
            {formatDuration(curve.measured_us ?? 0)} → <b>{predictedText(curve, stop)}</b> per iteration
            {isUnprofiled && " with no profiler"}, predicted
          </>
        ) : (
          <span class="muted">Predicting…</span>
        )}
      </output>
      {curve?.note && <p class="muted">{curve.note}</p>}
    </section>
  );
}

interface Props {
  report: ReportState;
  subject: Subject;
  /** Follows "If". */
  title: string;
}

/** What an iteration would take if some ops took another time. An exported page has no server to ask. */
export function WhatIf(props: Props) {
  return useStore().source.frozen ? null : <Slider {...props} />;
}
