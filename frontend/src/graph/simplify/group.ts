/** Groups the children of a crowded scope: by name prefix where the names follow the edges, else by range. */
import { groupBy, range } from "../collections";
import type { Flow } from "./flow";
import { eachLinkBetween, type Item, indexNodes, inOrder, makeGroup } from "./items";

export const MOST_CHILDREN = 150;
const SMALLEST_RANGE = 30;

/** The first words of a name, with the separator after them. */
const PREFIXES = [1, 2, 3, 4, 5].map((words) => new RegExp(`^(?:[^_.\\-/]*[_.\\-/]){${words}}`));

function byPrefix(flow: Flow, parent: Item, items: Item[]): Item[] | null {
  const pairs: [number, number][] = [];
  eachLinkBetween(flow, indexNodes(flow, items), (from, to) => pairs.push([from, to]));
  const ideal = Math.min(MOST_CHILDREN, 2.5 * Math.sqrt(items.length));
  const candidates = PREFIXES.flatMap((pattern) => {
    const prefixes = items.map(({ title }) => title.match(pattern)?.[0] ?? title);
    const groups = groupBy(items.keys(), (at) => prefixes[at]);
    // "conv2d_*" beside "batch_normalization_*" would tie the whole model into one knot.
    const inside = pairs.filter(([from, to]) => prefixes[from] === prefixes[to]).length;
    const splits = [...groups.values()].every((group) => group.length < items.length * 0.8);
    return splits && groups.size <= MOST_CHILDREN && inside >= pairs.length * 0.4 ? [groups] : [];
  });
  const distance = (groups: Map<string, number[]>) => Math.abs(Math.log(groups.size / ideal));
  const [best] = candidates.sort((a, b) => distance(a) - distance(b));
  if (!best) return null;
  return [...best].map(([prefix, group]) => {
    const members = group.map((at) => items[at]);
    const parts = { kind: "group", key: `${parent.key}|${prefix}*`, title: `${prefix}*`, place: parent.place } as const;
    return members.length === 1 ? members[0] : makeGroup(flow, parts, members);
  });
}

function byRange(flow: Flow, parent: Item, items: Item[]): Item[] {
  const most = Math.max(SMALLEST_RANGE, Math.sqrt(items.length), items.length / MOST_CHILDREN);
  const count = Math.ceil(items.length / Math.ceil(most));
  const start = (at: number) => Math.floor((at * items.length) / count);
  return range(count).map((at) => {
    const members = items.slice(start(at), start(at + 1));
    const title = `${members[0].title} … ${members[members.length - 1].title}`;
    return makeGroup(flow, { kind: "group", key: `${parent.key}|${at}`, title, place: parent.place }, members);
  });
}

/** `items` must be in order, which makes a range a topological one. */
export function groupCrowd(flow: Flow, parent: Item, items: Item[]): Item[] {
  if (items.length <= MOST_CHILDREN) return items;
  return inOrder(byPrefix(flow, parent, items) ?? byRange(flow, parent, items));
}
