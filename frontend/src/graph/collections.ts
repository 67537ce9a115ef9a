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
