/** Gathers what would crowd a picture and say little: each kind becomes one card. */
import { groupBy, sum } from "../collections";
import type { Flow } from "./flow";
import { type Item, inOrder, makeGroup } from "./items";

/** Of its scope's time. Only where no edges place the cards, since times must not move an op graph. */
const SPECK_SHARE = 0.01;
const FEWEST = 2;

export function gatherLeftovers(flow: Flow, scope: Item, items: Item[]): Item[] {
  const { ops, meanUs } = flow.source;
  const timeOf = (item: Item) => sum(item.nodes.map((node) => meanUs?.[node] ?? 0));
  const least = SPECK_SHARE * timeOf(scope);

  function kindOf(item: Item): string | null {
    const drawn = item.nodes.filter((node) => !flow.folded[node]);
    if (drawn.every(flow.isRemoved)) return "removed ops";
    if (drawn.every((node) => ops.role[node] === "constant") && !flow.showAll) return "constants";
    if (drawn.some((node) => ops.status[node] === "unused") && drawn.every((node) => isIdle(flow, node)))
      return "unused ops";
    return meanUs && !drawn.some(flow.layerOf) && timeOf(item) < least ? "small ops" : null;
  }

  const kinds = [...groupBy(items, kindOf)];
  if (kinds.length === 1) return items;
  const gathered = kinds.flatMap(([title, members]) => {
    if (title === null || members.length < FEWEST) return members;
    return makeGroup(flow, { kind: "group", key: `${scope.key}|${title}`, title, place: scope.place }, members);
  });
  return inOrder(gathered);
}

/** A variable is an input even if only unused ops meet it. */
const isIdle = ({ source }: Flow, node: number) => ["unused", "input"].includes(source.ops.status[node] ?? "");
