import { formatDuration } from "../format";
import type { ReportState } from "../state/report";
import { Pending } from "../ui/Message";
import { List } from "./parts";
import { Sheet } from "./Sheet";

/** What lies behind the part of the budget that was clicked. */
export function PartSheet({ report }: { report: ReportState }) {
  const part = report.budget.data.value?.find(({ name }) => name === report.openPart.value);
  const close = () => {
    report.openPart.value = null;
  };
  if (!part) return <Pending of={report.budget} />;
  return (
    <Sheet title={`Budget: ${part.title}`} onClose={close}>
      <p class="op-time">
        <b>{formatDuration(part.us)}</b> per iteration
      </p>
      {part.causes.map(({ title, rows }) => (
        <List key={title} title={title} items={rows}>
          {({ title, about, us }) => (
            <>
              <span class="two-lines">
                {title}
                <span class="muted cause-about">{about}</span>
              </span>
              <span class="aside">{formatDuration(us)}</span>
            </>
          )}
        </List>
      ))}
    </Sheet>
  );
}
