import { heatColour, inkOn, STATUS_LABELS, verdictColour } from "../colours";
import { isOpGraph } from "../data/ops";
import type { Report } from "../state/report";
import { Icon } from "../ui/Icon";
import { Name } from "../ui/Name";
import type { Column } from "./columns";
import type { Row } from "./row";

const INDENT = 12;
const DEEPEST_INDENT = 10;

/** What a reader must know before trusting the row's time. */
function caveat({ structure }: Report, row: Row): string | null {
  if (row.verdict === "added" || row.verdict === "removed") return row.verdict;
  if (row.op < 0) return null;
  const status = structure.ops.status[row.op];
  if (status && status !== "ran") return STATUS_LABELS[status];
  if (structure.ops.match[row.op] === "guess") return "guess";
  const offGraph = !isOpGraph(structure, structure.ops.graph[row.op]);
  return offGraph && structure.graphs.some((_, graph) => isOpGraph(structure, graph)) ? "off graph" : null;
}

interface NameCellProps {
  report: Report;
  row: Row;
  open: boolean;
}

export function NameCell({ report, row, open }: NameCellProps) {
  const tag = caveat(report, row);
  const indent = Math.min(row.depth, DEEPEST_INDENT) * INDENT;
  const critical = report.criticalOps.value.has(row.op);
  return (
    <td class={critical ? "name-cell critical" : "name-cell"} style={{ paddingLeft: `${8 + indent}px` }}>
      {report.table.value !== "ops" && (
        <span class="twisty">{row.group && <Icon name={open ? "down" : "right"} />}</span>
      )}
      <Name name={row.name} />
      {tag && <span class="tag">{tag}</span>}
    </td>
  );
}

export function Cell({ report, row, column }: { report: Report; row: Row; column: Column }) {
  const value = column.value(row);
  if (typeof value !== "number" || !column.format) {
    return (
      <td class="clip muted" title={value?.toString()}>
        {value}
      </td>
    );
  }
  const text = value === 0 && column.id !== "slack_us" ? "–" : column.format(value);
  if (column.id === "share") {
    const background = heatColour(row.mean, report.times.value.greatest);
    return (
      <td class="number share">
        {text}
        <span style={{ width: `${Math.min(1, value) * 100}%`, background }} />
      </td>
    );
  }
  if (column.id === "change_us" && row.verdict && row.verdict !== "same") {
    const background = verdictColour(row.verdict);
    return (
      <td class="number" title={row.verdict}>
        <mark style={{ background, color: inkOn(background) }}>{text}</mark>
      </td>
    );
  }
  return <td class={value === 0 || column.id === "change_us" ? "number muted" : "number"}>{text}</td>;
}
