import { inkOn, partColour } from "../colours";
import type { BudgetPart } from "../data/wire";
import { formatDuration, formatPercent } from "../format";
import { sum } from "../graph/collections";
import type { ReportState } from "../state/report";
import { useStore } from "../state/store";

/** A part with less than this has no room for words. */
const LABELLED_SHARE = 0.15;

const shareOf = (part: BudgetPart, parts: BudgetPart[]) => part.us / sum(parts.map(({ us }) => us));

/** Every part with its colour, since a narrow one has no words in the bar. */
function Legend({ parts, current }: { parts: BudgetPart[]; current: BudgetPart }) {
  return (
    <ul class="tooltip-list" aria-label="Time per iteration">
      {parts.map((part) => (
        <li key={part.name} aria-current={part === current}>
          <span class="swatch" style={{ background: partColour(part.name) }} />
          <span>{part.title}</span>
          <span class="aside">
            {formatDuration(part.us)}, {formatPercent(shareOf(part, parts))}
          </span>
        </li>
      ))}
    </ul>
  );
}

function Segment({ report, part, parts }: { report: ReportState; part: BudgetPart; parts: BudgetPart[] }) {
  const share = shareOf(part, parts);
  const store = useStore();
  const lit = report.litPart.value;
  const background = partColour(part.name);
  const text = `${part.title} ${formatPercent(share)}`;
  function toggle() {
    report.litPart.value = lit === part.name ? null : part.name;
    report.openPart.value = part.causes.length > 0 ? report.litPart.value : null;
    report.memoryAt.value = null;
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
          <b>{part.title}</b>: {part.about}
        </p>
        <Legend parts={parts} current={part} />
        <p class="muted">Click to light it in the timeline{part.causes.length > 0 && ", and to see its causes"}</p>
      </div>
    </div>
  );
}

/** The bar that divides the mean iteration into its parts. It holds its place while it loads. */
export function BudgetBar({ report }: { report: ReportState }) {
  const parts = report.budget.data.value?.filter((part) => part.us > 0) ?? [];
  return (
    <fieldset class="budget" aria-label="Budget of an iteration">
      {parts.map((part) => (
        <Segment key={part.name} report={report} part={part} parts={parts} />
      ))}
    </fieldset>
  );
}
