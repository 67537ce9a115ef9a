import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { History } from "../state/address";
import type { ReportState } from "../state/report";
import { useStore } from "../state/store";
import { clamp } from "../ui/drag";
import { scopeKey } from "./groupings";
import type { TableModel } from "./model";
import type { Row } from "./row";

const keyOf = (row: Row) => row.group?.key ?? (row.op < 0 ? `removed ${row.name}` : null);

/** The table's current row, which is the shared selection wherever a row can be selected. */
export function useCursor(report: ReportState, model: TableModel) {
  const store = useStore();
  const rows = model.rows.value;
  const selection = report.selection.value;
  // A type, a layer or a removed op is no selection, but the keyboard must be able to rest on it.
  const [resting, setResting] = useState<{ key: string | null; since: typeof selection } | null>(null);

  const at = useMemo(() => {
    const rested = resting?.since === selection ? rows.findIndex((row) => keyOf(row) === resting.key) : -1;
    if (rested >= 0 || !selection) return rested;
    if (selection.kind === "op") return rows.findIndex((row) => row.op === selection.op);
    return rows.findIndex((row) => row.group?.key === scopeKey(selection.graph, selection.place));
  }, [rows, selection, resting]);

  function choose(row: Row, history?: History) {
    const target = row.op >= 0 ? ({ kind: "op", op: row.op } as const) : row.group?.selection;
    const lit = report.spotlight.value;
    if (target) {
      setResting(null);
      // The lit group stays lit while its own ops are looked at, but the details are then about them.
      if (lit && !lit.filters)
        report.spotlight.value = lit.ops.includes(row.op) ? { ...lit, subject: undefined } : null;
      store.select(target, history);
      return;
    }
    setResting({ key: keyOf(row), since: selection });
    if (!row.group || lit?.filters) return;
    report.spotlight.value = {
      label: row.group.subject?.name || row.name,
      ops: row.group.ops,
      filters: false,
      subject: row.group.subject,
    };
  }

  function moveTo(position: number) {
    const row = rows[clamp(position, 0, rows.length - 1)];
    if (row) choose(row, "replace");
  }

  function reveal(row: Row) {
    if (row.op >= 0 || row.group?.selection) store.reveal();
  }

  function onKeyDown(event: KeyboardEvent, pageRows: number) {
    const row: Row | undefined = rows[at];
    const { key } = event;
    const by = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: pageRows,
      PageUp: -pageRows,
      Home: -rows.length,
      End: rows.length,
    }[key];
    if (by !== undefined) moveTo(at + by);
    else if (key === "Enter" && row) reveal(row);
    else if (key === "ArrowRight" && row?.group) model.setOpen(row.group, true);
    else if (key === "ArrowLeft" && row?.group && model.isOpen(row.group)) model.setOpen(row.group, false);
    else if (key === "ArrowLeft" && row?.depth)
      moveTo(rows.findLastIndex(({ depth }, up) => up < at && depth < row.depth));
    else return;
    event.preventDefault();
  }

  /** Goes round at either end. */
  function step(by: 1 | -1) {
    moveTo(by > 0 ? (at + 1) % rows.length : (at > 0 ? at : rows.length) - 1);
  }

  useLayoutEffect(() => {
    store.commands.table = { step, toCsv: model.toCsv };
  });

  return { at, resting, choose, reveal, onKeyDown };
}
