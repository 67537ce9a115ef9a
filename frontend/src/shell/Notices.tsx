import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { problemsAround } from "../data/problems";
import { REMEDIES } from "../data/wire";
import type { ReportState } from "../state/report";
import { useStore } from "../state/store";
import { Paste } from "../ui/Copy";
import { Icon, IconButton } from "../ui/Icon";

interface Notice {
  level: "problem" | "note";
  text: string;
  extra?: ComponentChildren;
}

/** More than this would crowd out the report, so the rest wait behind a link. */
const SHOWN_AT_FIRST = 2;

/** Several lines wait behind a link, so that a note takes one line of the screen. */
function Code({ code }: { code: string }) {
  const [shown, setShown] = useState(!code.includes("\n"));
  if (shown) return <Paste code={code} />;
  return (
    <button type="button" class="link" onClick={() => setShown(true)}>
      Show the code
    </button>
  );
}

function useNotices(report: ReportState): Notice[] {
  const store = useStore();
  const { error, index, newTrace } = store.loader;
  const { structure } = report;
  const { stats, comparison, findings, budget, deferredShapes, graphMeasures, replayMeasures, measureSets } = report;
  const asked = [
    stats,
    comparison,
    findings,
    budget,
    deferredShapes,
    graphMeasures,
    replayMeasures,
    ...measureSets.value,
  ];
  const failures = [error, report.textsError, ...asked.map((each) => each.error)].map(({ value }) => value);
  const problems = [...structure.problems, ...(index.value ? problemsAround(index.value, structure.run) : [])];
  // A preview lacks its trace only for now, so its notes would be wrong.
  const notes = report.preview ? [] : structure.notes;
  const notices: Notice[] = [
    ...failures.filter((text) => text !== null).map((text): Notice => ({ level: "problem", text })),
    ...problems.map(
      ({ path, message, cause }): Notice => ({
        level: cause === "unfinished" ? "note" : "problem",
        text: `${message.includes(path) ? "" : `${path}: `}${message.replace(/\.$/, "")}. ${REMEDIES[cause]}`,
      }),
    ),
    ...notes.map(
      ({ text, remedy, paste }): Notice => ({
        level: "note",
        text: `${text} ${remedy}`.trim(),
        extra: paste && <Code code={paste} />,
      }),
    ),
  ];
  const newer = newTrace.value;
  if (newer !== null && newer !== structure.trace) {
    const extra = (
      <button type="button" class="link" onClick={() => store.openTrace(newer)}>
        Open it
      </button>
    );
    notices.unshift({ level: "note", text: `A new trace has arrived: ${newer}.`, extra });
  }
  return [...new Map(notices.map((notice) => [notice.text, notice])).values()];
}

/** What went wrong, and what the logs lack. */
export function Notices({ report }: { report: ReportState }) {
  const [dismissed, setDismissed] = useState<string[]>([]);
  const [showAll, setShowAll] = useState(false);
  const notices = useNotices(report).filter(({ text }) => !dismissed.includes(text));
  const hidden = showAll ? 0 : Math.max(0, notices.length - SHOWN_AT_FIRST);
  if (notices.length === 0) return null;
  return (
    <ul class="notices" aria-label="Notices">
      {notices.slice(0, notices.length - hidden).map(({ level, text, extra }, at) => (
        <li key={text} class={level}>
          <Icon name={level === "problem" ? "alert" : "info"} />
          <div class="notice-body">
            <span role={level === "problem" ? "alert" : undefined}>{text}</span>
            {extra}
          </div>
          {hidden > 0 && at === SHOWN_AT_FIRST - 1 && (
            <button type="button" class="link" onClick={() => setShowAll(true)}>
              {hidden} more
            </button>
          )}
          <IconButton icon="close" label="Dismiss" onClick={() => setDismissed([...dismissed, text])} />
        </li>
      ))}
    </ul>
  );
}
