import { each, type Job, upTo } from "../jobs";

/** Adds a value to the list that a map holds for a key. */
export function append<Key, Value>(map: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = map.get(key);
  if (list) list.push(value);
  else map.set(key, [value]);
}

export function groupBy<Key, Value>(values: Iterable<Value>, keyOf: (value: Value) => Key): Map<Key, Value[]> {
  const groups = new Map<Key, Value[]>();
  for (const value of values) append(groups, keyOf(value), value);
  return groups;
}

/** A plain loop is much faster than Array.from. */
export function range(count: number): number[] {
  const numbers: number[] = [];
  for (let at = 0; at < count; at++) numbers.push(at);
  return numbers;
}

let counted = new Int32Array(0);

/** The numbers from `first` up to `end`, as a view that must not be changed. */
export function counting(first: number, end: number): Int32Array {
  if (counted.length < end) {
    counted = new Int32Array(Math.max(end, 2 * counted.length));
    for (let at = 0; at < counted.length; at++) counted[at] = at;
  }
  return counted.subarray(first, end);
}

export interface Index {
  /** The positions that hold a key, or any key from it up to `end`. */
  (key: number, end?: number): Int32Array;
  /** The same with no view to make: a key's positions lie from its start up to the next key's. */
  starts: Int32Array;
  positions: Int32Array;
}

/** Keys are below `count`, or negative for none. */
export function* indexBy(keys: ArrayLike<number>, count: number): Job<Index> {
  const starts = new Int32Array(count + 1);
  yield* each(keys, (key) => key >= 0 && starts[key + 1]++);
  yield* upTo(count, (key) => {
    starts[key + 1] += starts[key];
  });
  const [next, positions] = [starts.slice(), new Int32Array(starts[count])];
  yield* each(keys, (key, at) => {
    if (key >= 0) positions[next[key]++] = at;
  });
  const index = (key: number, end = key + 1) => positions.subarray(starts[key], starts[end]);
  return Object.assign(index, { starts, positions });
}

/** Views that follow one another in one buffer are joined with no copy. */
export function joined(parts: Int32Array[]): Int32Array {
  const [first, length] = [parts[0], sum(parts.map((part) => part.length))];
  const follows = (part: Int32Array, before: Int32Array) =>
    part.buffer === before.buffer && part.byteOffset === before.byteOffset + before.byteLength;
  if (first && parts.slice(1).every((part, at) => follows(part, parts[at])))
    return new Int32Array(first.buffer, first.byteOffset, length);
  const whole = new Int32Array(length);
  let filled = 0;
  for (const part of parts) {
    whole.set(part, filled);
    filled += part.length;
  }
  return whole;
}

export const lists = <Value>(count: number) => Array.from({ length: count }, (): Value[] => []);

export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** The greatest value, or 0. Unlike a spread into Math.max, it takes a list of any length. */
export const greatest = (values: number[]) => values.reduce((most, value) => Math.max(most, value), 0);

/** The connected parts of an undirected graph, without the nodes that `skip` names. */
export function components(neighbours: number[][], skip: (node: number) => boolean = () => false): number[][] {
  const seen = new Uint8Array(neighbours.length);
  const parts: number[][] = [];
  for (let first = 0; first < neighbours.length; first++) {
    if (seen[first] || skip(first)) continue;
    seen[first] = 1;
    const part = [first];
    for (const node of part) {
      for (const next of neighbours[node]) {
        if (seen[next] || skip(next)) continue;
        seen[next] = 1;
        part.push(next);
      }
    }
    parts.push(part);
  }
  return parts;
}

/** Some nodes and all that they lead to. */
export function closure(from: number[], next: (node: number) => Iterable<number>): Set<number> {
  const reached = new Set(from);
  for (const node of reached) for (const other of next(node)) reached.add(other);
  return reached;
}
