import type { Column, Value } from "./columns";
import type { Group, Row } from "./row";

export interface Order {
  column: Column;
  descending: boolean;
}

/** Rows with no value go last, whichever way the rest are ordered. */
function sorted(rows: Row[], order: Order | null): Row[] {
  if (!order) return rows;
  const sign = order.descending ? -1 : 1;
  const key = (value: Value) => (typeof value === "string" ? value.toLowerCase() : value);
  return rows
    .map((row) => ({ row, key: key(order.column.value(row)) }))
    .sort(({ key: one }, { key: other }) => {
      if (one === other) return 0;
      if (one === undefined || other === undefined) return one === undefined ? 1 : -1;
      return one < other ? -sign : sign;
    })
    .map(({ row }) => row);
}

/** The rows in the order shown, with those of each open group after it. */
export function listRows(top: Row[], order: Order | null, isOpen: (group: Group) => boolean): Row[] {
  const listed: Row[] = [];
  const waiting = sorted(top, order).toReversed();
  for (let row = waiting.pop(); row; row = waiting.pop()) {
    listed.push(row);
    if (!row.group || !isOpen(row.group)) continue;
    for (const child of sorted(row.group.children(), order).toReversed()) {
      child.depth = row.depth + 1;
      waiting.push(child);
    }
  }
  return listed;
}
