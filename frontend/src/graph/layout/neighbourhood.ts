/** Chooses what Focus draws: one row of ops for each hop, above and below the op in the middle. */
import type { Structure } from "../../data/wire";
import { groupBy } from "../collections";
import { type Direction, stepping } from "../neighbours";

export interface Neighbour {
  /** -1 stands for those left out. */
  op: number;
  leftOut: number;
  /** The op one hop nearer to the middle that brought this one in. */
  via: number;
}

export interface Side {
  rows: Neighbour[][];
  /** Positions in `Structure.edges`: all between one row and the next. */
  edges: number[];
}

const MOST_FIRST_HOP = { upstream: 12, downstream: 8 };
const MOST_FURTHER = 3;
const MOST_IN_ROW = 18;
/** What "more" opens into. The details pane lists any number. */
const MOST_EXPANDED = 120;

/** `shown` holds the ops that are drawn already, and gains those of this side. */
export function sideOf(
  structure: Structure,
  middle: number,
  direction: Direction,
  choice: { hops: number; expanded: ReadonlySet<string>; shown: Set<number> },
): Side {
  const { edgesAt, far } = stepping(structure, direction);
  const { hops, expanded, shown } = choice;
  const isControl = (edge: number) => Number(structure.edges.port[edge] < 0);
  const side: Side = { rows: [], edges: [] };
  let near = [middle];
  while (side.rows.length < hops && near.length > 0) {
    const row: Neighbour[] = [];
    for (const via of near) {
      const edges = [...edgesAt(via)].sort((a, b) => isControl(a) - isControl(b));
      const fresh = [...groupBy(edges, (edge) => far[edge]).keys()].filter((op) => !shown.has(op));
      const usual = via === middle ? MOST_FIRST_HOP[direction] : row.length < MOST_IN_ROW ? MOST_FURTHER : 0;
      const most = expanded.has(moreKey(direction, via)) ? MOST_EXPANDED : usual;
      // One more op takes no more room than a note that it is left out.
      const taken = fresh.length <= most + 1 ? fresh : fresh.slice(0, most);
      for (const op of taken) {
        shown.add(op);
        row.push({ op, via, leftOut: 0 });
      }
      if (taken.length < fresh.length) row.push({ op: -1, via, leftOut: fresh.length - taken.length });
    }
    const inRow = new Set(row.map(({ op }) => op));
    side.edges.push(...near.flatMap((via) => [...edgesAt(via)].filter((edge) => inRow.has(far[edge]))));
    if (row.length > 0) side.rows.push(row);
    near = [...inRow].filter((op) => op >= 0);
  }
  return side;
}

export const moreKey = (direction: Direction, via: number) => `more|${direction}|${via}`;
