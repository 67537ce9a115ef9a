import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { History } from "../state/address";
import type { ReportState } from "../state/report";
import { useStore } from "../state/store";
import { clamp } from "../ui/drag";
import type { TableModel } from "./model";
import type { Row } from "./row";

const keyOf = (row: Row) => row.group?.key ?? (row.op < 0 ? `removed ${row.name}` : null);

/** The table's current row, which is the shared selection wherever a row can be selected. */
export function useCursor(report: ReportState, model: TableModel) {
  const store = useStore();
  const rows = model.rows.value;
  const selection = report.selection.value;
  // A graph, a loop or a removed op is no selection, but the keyboard must be able to rest on it.
  const [resting, setResting] = useState<{ key: string | null; since: typeof selection } | null>(null);

  const at = useMemo(() => {
    const rested = resting?.since === selection ? rows.positionOf((row) => keyOf(row) === resting.key) : -1;
    if (rested >= 0 || !selection) return rested;
    if (selection.kind === "op") return rows.positionOfOp(selection.op);
    const spelled = JSON.stringify(selection);
    return rows.positionOf(({ group }) => group && JSON.stringify(group.selection) === spelled);
  }, [rows, selection, resting]);

  function choose(row: Row, history?: History) {
    const target = row.op >= 0 ? ({ kind: "op", op: row.op } as const) : row.group?.selection;
    setResting(target ? null : { key: keyOf(row), since: selection });
    if (target) store.select(target, history);
  }

  function moveTo(position: number) {
    const row = rows.at(clamp(position, 0, rows.length - 1));
    if (row) choose(row, "replace");
  }

  function reveal(row: Row) {
    if (row.op >= 0 || row.group?.selection) store.reveal();
  }

  function onKeyDown(event: KeyboardEvent, pageRows: number) {
    const row = rows.at(at);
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
    else if (key === "ArrowLeft" && row?.depth) moveTo(rows.positionAround(at));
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
