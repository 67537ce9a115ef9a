/** Puts the children of one scope on rows. */
import { closure, lists, range } from "../collections";

export interface Arc {
  from: number;
  to: number;
}

/**
 * Scopes can depend on each other both ways. Returns the arcs to draw upwards: those that run against the nodes'
 * order and would close a cycle.
 */
export function upwardArcs<A extends Arc>(count: number, arcs: A[]): Set<A> {
  const below = lists<number>(count);
  for (const { from, to } of arcs) if (from < to) below[from].push(to);
  const upward = new Set<A>();
  for (const arc of arcs.filter(({ from, to }) => from > to)) {
    if (closure([arc.to], (node) => below[node]).has(arc.from)) upward.add(arc);
    else below[arc.from].push(arc.to);
  }
  return upward;
}

/** Rows for acyclic arcs, from 0. An end of -1 is the scope's border, above or below every row. */
export function rowsOf(count: number, arcs: Arc[]): number[] {
  const below = lists<number>(count);
  const waiting = new Int32Array(count);
  const downwardPull = new Int32Array(count);
  for (const { from, to } of arcs) {
    if (from >= 0) downwardPull[from]++;
    if (to >= 0) downwardPull[to]--;
    if (from < 0 || to < 0) continue;
    below[from].push(to);
    waiting[to]++;
  }
  const rows = range(count).fill(0);
  const order = range(count).filter((node) => waiting[node] === 0);
  for (const node of order) {
    for (const next of below[node]) {
      rows[next] = Math.max(rows[next], rows[node] + 1);
      if (--waiting[next] === 0) order.push(next);
    }
  }
  // Sink each node towards its consumers where that shortens its edges. At a tie, what the border feeds stays high.
  const fed = closure(
    arcs.flatMap(({ from, to }) => (from < 0 ? [to] : [])),
    (node) => below[node],
  );
  for (const node of order.reverse()) {
    const sinks = below[node].length > 0 && downwardPull[node] >= Number(fed.has(node));
    if (sinks) rows[node] = Math.min(...below[node].map((at) => rows[at])) - 1;
  }
  return rows;
}
