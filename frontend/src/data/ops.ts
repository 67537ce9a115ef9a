/** Questions about ops that the columns of a Structure answer. */
import type { Stats, Structure } from "./wire";

export function opId({ ops, graphs }: Structure, op: number): string {
  return ops.id[op] ?? `${graphs[ops.graph[op]].name}:${ops.name[op]}`;
}

export function opPlace({ ops }: Structure, op: number): string {
  return ops.place[op] ?? ops.name[op];
}

export function opType({ ops, types }: Structure, op: number): string {
  return types[ops.type[op]];
}

/** The op with this id, or -1. */
export function findOp(structure: Structure, id: string): number {
  const { ops } = structure;
  return ops.name.findIndex((name, op) => (op in ops.id || id.endsWith(name)) && opId(structure, op) === id);
}

export function opsWhere(structure: Structure, test: (op: number) => boolean): number[] {
  const found: number[] = [];
  for (let op = 0; op < structure.ops.name.length; op++) if (test(op)) found.push(op);
  return found;
}

/** The ops of a graph under a place; "" is the whole graph. */
export function opsInScope(structure: Structure, graph: number, place: string): number[] {
  const prefix = place && `${place}/`;
  return opsWhere(structure, (op) => structure.ops.graph[op] === graph && opPlace(structure, op).startsWith(prefix));
}

/** Whether the logs gave this graph's ops with their edges. */
export function isOpGraph(structure: Structure, graph: number): boolean {
  const kind = structure.graphs[graph]?.kind;
  return kind === "tensorflow" || kind === "hlo";
}

export function hasOpGraph(structure: Structure): boolean {
  return structure.graphs.some((_, graph) => isOpGraph(structure, graph));
}

/** "net/conv/Relu" as ["net/conv/", "Relu"]. */
export function splitName(name: string): [scope: string, leaf: string] {
  const leaf = name.lastIndexOf("/", name.length - 2) + 1;
  return [name.slice(0, leaf), name.slice(leaf)];
}

/** Stats by op index. All are per step, but `count`. */
export interface Times {
  mean: Float64Array;
  median: Float64Array;
  spread: Float64Array;
  host: Float64Array;
  count: Float64Array;
  /** The sum of all means, which shares are taken of. */
  total: number;
  greatest: number;
}

export function timesByOp(structure: Structure, stats: Stats | null): Times {
  const byOp = (column: number[] | undefined, divisor = 1) => {
    const dense = new Float64Array(structure.ops.name.length);
    stats?.ops.op.forEach((op, at) => {
      dense[op] = (column?.[at] ?? 0) / divisor;
    });
    return dense;
  };
  const means = stats?.ops.mean_us ?? [];
  return {
    mean: byOp(means),
    median: byOp(stats?.ops.median_us),
    spread: byOp(stats?.ops.spread_us),
    host: byOp(stats?.ops.host_us, stats?.steps.length || 1),
    count: byOp(stats?.ops.count),
    total: means.reduce((sum, mean) => sum + mean, 0),
    greatest: means.reduce((most, mean) => Math.max(most, mean), 0),
  };
}

export function sumOver(ops: readonly number[], column: ArrayLike<number>): number {
  return ops.reduce((sum, op) => sum + column[op], 0);
}

export function slowestOf(ops: readonly number[], { mean }: Times): number {
  return ops.reduce((slowest, op) => (mean[op] > mean[slowest] ? op : slowest));
}

export function countBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, number> {
  const counts = new Map<Key, number>();
  for (const key of items.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}
