import { shortName } from "../data/names";
import { opType, sumOver } from "../data/ops";
import type { ChangeRow, RemovedRow, Verdict } from "../data/wire";
import { groupBy } from "../graph/collections";
import type { Selection } from "../graph/props";
import type { ReportState } from "../state/report";

/** An op that only the compared report has. */
export type Removed = ChangeRow & RemovedRow;

/** Several ops under one row: a scope, a type, a layer or a loop. */
export interface Group {
  key: string;
  ops: number[];
  removed?: Removed[];
  /** Whether it is open until the user says otherwise. */
  opens?: boolean;
  /** What a reader must know about it. */
  tag?: string;
  /** What a click selects. With null the keyboard only rests on it. */
  selection: Selection;
  children(): Row[];
}

/** Times are means per step; what does not apply to a row is left out. */
export interface Row {
  name: string;
  /** -1 for a group, and for an op that only the compared report has. */
  op: number;
  group?: Group;
  type?: string;
  /** The text of a line. */
  code?: string;
  /** Set when the rows are listed. */
  depth: number;
  mean: number;
  /** By name, where the server has added its measures up. */
  totals?: Record<string, number | null>;
  before?: number;
  verdict?: Verdict;
  forward?: number;
  backward?: number;
  optimizer?: number;
}

/** What a table lists: the ops that pass its filters, and likewise those that only the compared report has. */
export interface Listed {
  ops: number[];
  removed: Removed[];
}

/** Splits both kinds of op by one key. */
export function split<Key>(
  { ops, removed }: Listed,
  ofOp: (op: number) => Key,
  ofRemoved: (op: Removed) => Key,
): [Key, Listed][] {
  const [own, others] = [groupBy(ops, ofOp), groupBy(removed, ofRemoved)];
  const keys = new Set([...own.keys(), ...others.keys()]);
  return [...keys].map((key) => [key, { ops: own.get(key) ?? [], removed: others.get(key) ?? [] }]);
}

/** Makes rows from the report as it is now. Signals are read once here, not once for each of 100,000 rows. */
export function rowMaker(report: ReportState, narrowed: boolean) {
  const { structure } = report;
  const times = report.times.value;
  const changes = report.changes.value;
  const comparison = report.comparison.data.value;

  function op(op: number, name = shortName(structure, op)): Row {
    const change = changes.get(op);
    const type = opType(structure, op);
    return { name, op, type, depth: 0, mean: times.mean[op], before: change?.before_us, verdict: change?.verdict };
  }

  function group(name: string, group: Group): Row {
    const row = { name, op: -1, group, depth: 0, mean: sumOver(group.ops, times.mean) };
    if (!comparison) return row;
    const all = [...group.ops.map((op) => changes.get(op)), ...(group.removed ?? [])];
    const before = all.reduce((sum, change) => sum + (change?.before_us ?? 0), 0);
    // The server has judged whole groups, which says nothing about a part of one.
    return { ...row, before, verdict: narrowed ? undefined : (comparison.verdicts[group.key] ?? "same") };
  }

  function removed({ name, type, before_us, verdict }: Removed): Row {
    return { name, op: -1, type, depth: 0, mean: 0, before: before_us, verdict };
  }

  return { op, group, removed, time: (ops: number[]) => sumOver(ops, times.mean) };
}

export type RowMaker = ReturnType<typeof rowMaker>;
