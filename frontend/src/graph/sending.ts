/** Sends a graph to the worker in pieces: to copy a million names at once would stall the page. */
import { type Job, pass } from "../jobs";
import type { FlowSource } from "./simplify/source";

const OPS_AT_ONCE = 16_384;
const LISTS = ["name", "role", "status"] as const;
const SPARSE = ["place", "label", "short_leaf"] as const;

type OpTexts = Pick<FlowSource["ops"], (typeof LISTS)[number] | (typeof SPARSE)[number]>;

/** A graph is sent only when it changes: first without its texts, and then those. */
export type SourcePiece = { begin: FlowSource } | { texts: OpTexts };

const noTexts = (): OpTexts => ({ name: [], role: [], status: [], place: {}, label: {}, short_leaf: {} });

export function* send(source: FlowSource, post: (piece: SourcePiece) => void): Job<void> {
  const { ops } = source;
  yield* pass(ops.name.length, () => post({ begin: { ...source, ops: { ...ops, ...noTexts() } } }));
  for (let first = 0; first < ops.name.length; first += OPS_AT_ONCE) {
    if (ops.name.length > OPS_AT_ONCE) yield;
    const end = Math.min(ops.name.length, first + OPS_AT_ONCE);
    const texts = Object.assign(noTexts(), ...LISTS.map((column) => ({ [column]: ops[column].slice(first, end) })));
    for (const column of SPARSE) {
      for (let op = first; op < end; op++) if (op in ops[column]) texts[column][op] = ops[column][op];
    }
    post({ texts });
  }
}

export function addTexts({ ops }: FlowSource, texts: OpTexts): void {
  for (const column of LISTS) (ops[column] as unknown[]).push(...texts[column]);
  for (const column of SPARSE) Object.assign(ops[column], texts[column]);
}
