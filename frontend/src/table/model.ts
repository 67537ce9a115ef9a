import { computed, signal } from "@preact/signals";
import { shortName, shortTags } from "../data/names";
import { greatest, sum } from "../graph/collections";
import type { ReportState } from "../state/report";
import { type Column, columnsFor, LARGEST_REAL_CHANGE } from "./columns";
import { toCsv } from "./csv";
import { topRows } from "./groupings";
import { listRows, type Order } from "./listing";
import type { Group, Row } from "./row";

const SAMPLED_NAMES = 5;

/** What the user has done to the table. It outlives a report, so that a reload keeps it. */
export function tableChoices() {
  return {
    toggled: signal<ReadonlyMap<string, boolean>>(new Map()),
  };
}

export function tableModel(
  report: ReportState,
  { toggled }: ReturnType<typeof tableChoices>,
  onSort: (sort: string | null) => void,
) {
  const columns = computed(() => columnsFor(report));
  const everyColumn = computed(() => [...columns.value.essential, ...columns.value.further]);

  const order = computed((): Order | null => {
    const kind = report.table.value;
    const find = (id: string | undefined) => everyColumn.value.find((column) => column.id === id);
    const chosen = report.sort.value;
    const column = find(chosen?.replace(/^-/, ""));
    if (chosen && column) return { column, descending: chosen.startsWith("-") };
    // A path, a list of changes and a graph with no times each come in an order of their own.
    if (find("change_us")) return kind === "ops" ? null : { column: LARGEST_REAL_CHANGE, descending: true };
    const usual = find("mean_us") ?? find("ops");
    return usual ? { column: usual, descending: true } : null;
  });

  const isOpen = ({ key, opens }: Group) => toggled.value.get(key) ?? opens ?? false;
  const top = computed(() => topRows(report));
  const rows = computed(() => listRows(top.value, order.value, isOpen));

  /** A row of a tree shows only the last part of its name. */
  function fullName({ op, group, name }: Row): string {
    if (op >= 0) return report.structure.ops.name[op];
    if (group?.selection?.kind === "layer" || group?.selection?.kind === "line") return group.selection.name;
    return group?.selection?.kind === "scope" ? group.selection.place : name;
  }

  return {
    columns,
    order,
    rows,
    greatest: computed(() => top.value.reduce((most, row) => Math.max(most, row.mean), report.times.value.greatest)),
    /** The length of the names at the top of the table. It stays the same under any order or filter. */
    nameLength: computed(() => {
      const { structure } = report;
      const slowest = report.stats.data.value?.ran.slice(0, SAMPLED_NAMES) ?? [];
      const sample = slowest.length > 0 ? slowest : [...structure.ops.name.keys()];
      const lengths = sample.map((op) => [shortName(structure, op), ...shortTags(structure, op)].join("  ").length);
      return slowest.length > 0 ? greatest(lengths) : sum(lengths) / (lengths.length || 1);
    }),
    isOpen,
    setOpen(group: Group, open: boolean) {
      if (isOpen(group) !== open) toggled.value = new Map(toggled.value).set(group.key, open);
    },
    /** One way, then the other, then back to the table's own order. */
    sortBy(column: Column) {
      const first = column.format !== undefined;
      const current = order.value?.column.id === column.id ? order.value.descending : null;
      const descending = current === null ? first : !first;
      onSort(current === !first ? null : `${descending ? "-" : ""}${column.id}`);
    },
    toCsv() {
      const [, ...others] = [...everyColumn.value, ...columns.value.dataOnly];
      const { graphs, ops } = report.structure;
      const graphOf = (row: Row) => graphs[ops.graph[row.op]]?.name;
      // An open group is spelled out by its members, and with both a sum would count twice.
      const lines = rows.value
        .filter(({ group }) => !group || !isOpen(group))
        .map((row) => [fullName(row), graphOf(row), ...others.map((column) => column.value(row))]);
      return toCsv([["name", "graph", ...others.map((column) => column.id)], ...lines]);
    },
  };
}

export type TableModel = ReturnType<typeof tableModel>;
