import { STATUS_LABELS } from "../colours";
import { formatChange, formatCount, formatDuration, formatPercent } from "../format";
import type { Report } from "../state/report";
import type { Row } from "./row";

export type Value = number | string | undefined;

export interface Column {
  /** Also its heading in CSV. */
  id: string;
  title: string;
  about: string;
  /** In pixels. The name takes what is left, and keeps this much before a further column may show. */
  width: number;
  value(row: Row): Value;
  /** Absent for a column of text. */
  format?(value: number): string;
}

const NAME: Column = { id: "name", title: "Name", about: "Name", width: 260, value: (row) => row.name };

const time = (id: string, title: string, about: string, value: Column["value"], width = 64): Column => ({
  id,
  title,
  about,
  width,
  value,
  format: formatDuration,
});

function allColumns(report: Report) {
  const { structure } = report;
  const times = report.times.value;
  const slack = report.slack.value;
  const ifRan = (column: Float64Array) => (row: Row) =>
    row.op >= 0 && times.count[row.op] ? column[row.op] : undefined;
  const status = (row: Row) => structure.ops.status[row.op] && STATUS_LABELS[structure.ops.status[row.op] ?? "ran"];
  const whole = report.table.value === "path" ? (report.criticalPath.data.value?.length_us ?? 0) : times.total;
  return {
    mean: time("mean_us", "Per step", `Mean ${structure.side} time per step`, (row) => row.mean, 68),
    total: time("mean_us", "Total", "Forward, backward and optimizer, per step", (row) => row.mean, 58),
    link: time("time_us", "Time", "Its time in the measured step", (row) => (row.depth ? undefined : row.mean)),
    host: time("host_us", "Host", "Mean host time per step, apart from device time", (row) => row.host),
    median: time("median_us", "Median", "Median time per step", ifRan(times.median)),
    spread: time("spread_us", "Spread", "Interquartile range of the time per step", ifRan(times.spread)),
    slack: time("slack_us", "Slack", "How much longer it could take before the critical path grows", (row) =>
      slack.get(row.op),
    ),
    before: time("before_us", "Before", "Mean per step in the compared trace", (row) => row.before),
    forward: time("forward_us", "Forward", "Forward pass, per step", (row) => row.forward, 60),
    backward: time("backward_us", "Backward", "Backward pass, per step", (row) => row.backward, 68),
    optimizer: time("optimizer_us", "Optimizer", "Updates of its variables, per step", (row) => row.optimizer, 68),
    change: {
      ...time(
        "change_us",
        "Change",
        "Coloured where it is beyond the step-to-step spread",
        (row) => (row.before === undefined ? undefined : row.mean - row.before),
        74,
      ),
      format: formatChange,
    },
    share: {
      id: "share",
      title: "Share",
      about: report.table.value === "path" ? "Share of the critical path" : `Share of all ${structure.side} op time`,
      width: 58,
      value: (row) =>
        whole > 0 && row.mean > 0 && !(report.table.peek() === "path" && row.depth) ? row.mean / whole : undefined,
      format: formatPercent,
    },
    runs: {
      id: "count",
      title: "Runs",
      about: "Runs in the chosen steps",
      width: 56,
      value: ifRan(times.count),
      format: formatCount,
    },
    size: {
      id: "ops",
      title: "Ops",
      about: "Number of ops",
      width: 52,
      value: (row) => row.group?.ops.length,
      format: formatCount,
    },
    type: { id: "type", title: "Type", about: "Op type", width: 120, value: (row) => row.type },
    status: {
      id: "status",
      title: "Status",
      about: "Whether it ran",
      width: 96,
      value: (row) => status(row) ?? undefined,
    },
    verdict: { id: "verdict", title: "Verdict", about: "How it changed", width: 64, value: (row) => row.verdict },
  } satisfies Record<string, Column>;
}

export interface Columns {
  essential: Column[];
  /** Shown in this order as room allows. CSV has them all. */
  further: Column[];
}

export function columnsFor(report: Report): Columns {
  const all = allColumns(report);
  const kind = report.table.value;
  const size = kind === "ops" ? [] : [all.size];
  const host = report.structure.side === "device" && report.stats.data.value?.host.total_us ? [all.host] : [];
  const slack = report.slack.value.size > 0 && kind === "ops" ? [all.slack] : [];
  const perOp = [all.type, all.median, all.spread, all.runs, all.status];
  if (!report.timed) return { essential: [NAME, ...(kind === "ops" ? [all.type] : size)], further: [] };
  if (kind === "path") return { essential: [NAME, all.link, all.share], further: [all.type] };
  if (kind === "layers") {
    return {
      essential: [{ ...NAME, width: 170 }, all.total, all.forward, all.backward],
      further: [all.optimizer, all.share, all.size],
    };
  }
  if (report.comparison.data.value) {
    const essential = [NAME, all.mean, all.change];
    return { essential, further: [all.before, all.verdict, ...slack, ...size, all.share, ...host, ...perOp] };
  }
  return { essential: [NAME, ...size, all.mean, ...slack, all.share], further: [...host, ...perOp] };
}

export function columnsThatFit({ essential, further }: Columns, width: number): Column[] {
  let room = essential.reduce((left, column) => left - column.width, width);
  return [
    ...essential,
    ...further.filter((column) => {
      room -= column.width;
      return room >= 0;
    }),
  ];
}
