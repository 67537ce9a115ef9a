/** Questions about ops that the columns of a Structure answer. */
import { measuresByOp, type OpMeasure } from "./measures";
import type { Measurements, Structure, TensorRow } from "./wire";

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

/** An op with a scope's very name, such as a loop, is part of it. Every place lies in "". */
export function liesIn(place: string, scope: string): boolean {
  return scope === "" || (place.startsWith(scope) && (place.length === scope.length || place[scope.length] === "/"));
}

/** The ops of a graph in a scope. */
export function opsInScope(structure: Structure, graph: number, place: string): number[] {
  return opsWhere(structure, (op) => structure.ops.graph[op] === graph && liesIn(opPlace(structure, op), place));
}

/** Whether the logs gave this graph's ops with their edges. */
export function isOpGraph(structure: Structure, graph: number): boolean {
  return structure.graphs[graph]?.kind === "ops";
}

export function hasOpGraph(structure: Structure): boolean {
  return structure.graphs.some((_, graph) => isOpGraph(structure, graph));
}

/** "net/conv/Relu" as ["net/conv/", "Relu"]. */
export function splitName(name: string): [scope: string, leaf: string] {
  const leaf = name.lastIndexOf("/", name.length - 2) + 1;
  return [name.slice(0, leaf), name.slice(leaf)];
}

/** By op index, the measures that the tab builds its sentences on, with 0 for what did not run. */
export interface Times {
  mean: Float64Array;
  median: Float64Array;
  spread: Float64Array;
  host: Float64Array;
  count: Float64Array;
  /** The sum of all means, which shares are taken of. */
  total: number;
  greatest: number;
  /** All that these logs can fill, the ones above too. */
  measures: OpMeasure[];
  /** What the tensors held in the chosen call, if that is recorded. */
  held?: ReadonlyMap<number, TensorRow[]>;
}

export function timesByOp(structure: Structure, stats: Measurements | null): Times {
  const opCount = structure.ops.name.length;
  const measures = stats ? measuresByOp(opCount, stats.ran.concat(stats.others), stats.measures) : [];
  const named = (name: string) => measures.find((measure) => measure.name === name);
  const byOp = (name: string) => named(name)?.values.map((value) => value || 0) ?? new Float64Array(opCount);
  const mean = byOp("mean_us");
  return {
    mean,
    median: byOp("median_us"),
    spread: byOp("spread_us"),
    host: byOp("host_mean_us"),
    count: byOp("count"),
    total: mean.reduce((sum, us) => sum + us, 0),
    greatest: named("mean_us")?.greatest ?? 0,
    measures,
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
