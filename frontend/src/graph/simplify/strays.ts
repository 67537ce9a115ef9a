/**
 * A training step's top level is a few large scopes among dozens of unscoped ops that count and average metrics.
 * Each connected run of those becomes one group, so that the picture shows the model.
 */
import { closure, components, groupBy, sum } from "../collections";
import type { Flow } from "./flow";
import { type Item, inOrder, joinsAmong, makeGroup } from "./items";

const MOST_STRAYS = 16;
/** Ops are strays only where configured layers stand beside them, or scopes that hold this many times more. */
const OUTNUMBERED_BY = 3;
const SMALLEST_GROUP = 4;

export function groupStrays(flow: Flow, scope: Item, items: Item[]): Item[] {
  const isStray = (item: Item) => item.kind === "op" || item.kind === "stack";
  const strays = items.filter(isStray);
  const size = (some: Item[]) => sum(some.map((item) => item.nodes.length));
  const minor = items.some((item) => item.layer) || size(items) - size(strays) >= OUTNUMBERED_BY * size(strays);
  if (strays.length <= MOST_STRAYS || !minor) return items;

  const [producers, consumers] = joinsAmong(flow, items);
  const scopes = [...items.keys()].filter((at) => !isStray(items[at]));
  const [before, after] = [producers, consumers].map((next) => closure(scopes, (at) => next[at]));
  const neighbours = items.map((_, at) => producers[at].concat(consumers[at]));
  // One group for what feeds the scopes and what they feed would turn the picture into a cycle.
  const alike = (a: number, b: number) =>
    before.has(a) === before.has(b) && (!before.has(a) || after.has(a) === after.has(b));
  const runs = components(
    neighbours.map((others, at) => others.filter((other) => alike(at, other))),
    (at) => !isStray(items[at]),
  );
  // A run that leads nowhere else can share a group with the others like it, and no edge gets longer.
  const isApart = (run: number[]) => new Set([...run, ...run.flatMap((at) => neighbours[at])]).size === run.length;
  const sets = groupBy(runs, (run) => (isApart(run) ? null : run));
  const grouped = [...sets].flatMap(([run, together]) => {
    const members = inOrder(together.flat().map((at) => items[at]));
    if (members.length < SMALLEST_GROUP) return members;
    const title = run ? `${members[0].title} … ${members[members.length - 1].title}` : "other ops";
    return makeGroup(flow, { kind: "group", key: `${scope.key}|${title}`, title, place: scope.place }, members);
  });
  return inOrder(items.filter((item) => !isStray(item)).concat(grouped));
}
