import type { Structure } from "../data/wire";
import { closure } from "./collections";

export type Direction = "upstream" | "downstream";

/** An op's edges in one direction, as positions in `Structure.edges`. Inputs are in argument order. */
export type EdgesAt = (op: number) => Int32Array;

function indexBy(ends: number[], count: number): EdgesAt {
  const starts = new Int32Array(count + 1);
  for (const op of ends) starts[op + 1]++;
  for (let op = 0; op < count; op++) starts[op + 1] += starts[op];
  const next = starts.slice();
  const edges = new Int32Array(ends.length);
  ends.forEach((op, edge) => {
    edges[next[op]++] = edge;
  });
  return (op) => edges.subarray(starts[op], starts[op + 1]);
}

const known = new WeakMap<Structure, Record<Direction, { edgesAt: EdgesAt; far: number[] }>>();

/** How to step from an op: its edges, and by edge the op at the far end. */
export function stepping(structure: Structure, direction: Direction) {
  const { source, target } = structure.edges;
  const count = structure.ops.name.length;
  const both = known.get(structure) ?? {
    upstream: { edgesAt: indexBy(target, count), far: source },
    downstream: { edgesAt: indexBy(source, count), far: target },
  };
  known.set(structure, both);
  return both[direction];
}

/** Some ops and everything upstream or downstream of them. */
export function reachable(structure: Structure, from: number[], direction: Direction): Set<number> {
  const { edgesAt, far } = stepping(structure, direction);
  return closure(from, (op) => edgesAt(op).map((edge) => far[edge]));
}
