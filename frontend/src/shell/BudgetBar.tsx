import { inkOn, partColour } from "../colours";
import type { BudgetPart } from "../data/wire";
import { formatDuration, formatPercent } from "../format";
import type { ReportState } from "../state/report";
import { useStore } from "../state/store";

/** A part with less than this has no room for words. */
const LABELLED_SHARE = 0.15;

function Segment({ report, part, share }: { report: ReportState; part: BudgetPart; share: number }) {
  const store = useStore();
  const lit = report.litPart.value;
  const background = partColour(part.name);
  const text = `${part.title} ${formatPercent(share)}`;
  function toggle() {
    report.litPart.value = lit === part.name ? null : part.name;
    store.panes.timeline.set({ collapsed: false });
  }
  return (
    <div class="hint" style={{ flex: `${share} 0 6px` }}>
      <button
        type="button"
        aria-label={text}
        aria-pressed={lit === part.name}
        style={{ background, color: inkOn(background) }}
        onClick={toggle}
      >
        {share >= LABELLED_SHARE && (
          <>
            <span class="clip">{part.title}</span> {formatPercent(share)}
          </>
        )}
      </button>
      <div class="tooltip" role="tooltip">
        <p>
          <b>
            {part.title}: {formatDuration(part.us)}, {formatPercent(share)}
          </b>
        </p>
        <p>{part.about}</p>
        <p class="muted">Click to light it in the timeline</p>
      </div>
    </div>
  );
}

/** Where a typical iteration's wall time goes. It holds its place while it loads. */
export function BudgetBar({ report }: { report: ReportState }) {
  const parts = report.budget.data.value?.parts.filter((part) => part.us > 0) ?? [];
  const total = parts.reduce((sum, part) => sum + part.us, 0);
  return (
    <fieldset class="budget" aria-label="Budget of an iteration">
      {parts.map((part) => (
        <Segment key={part.name} report={report} part={part} share={part.us / total} />
      ))}
    </fieldset>
  );
}
