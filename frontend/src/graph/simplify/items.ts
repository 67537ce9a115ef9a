/** The tree of what can be drawn. A scope is split only when it is opened. */
import { liesIn } from "../../data/ops";
import type { DrawnFrame, DrawnLayer } from "../../data/wire";
import { append, lists, sum } from "../collections";
import { leafOf } from "../text";
import type { Flow, Link } from "./flow";

export interface Item {
  kind: "op" | "scope" | "group" | "stack";
  key: string;
  title: string;
  place: string;
  /** All that it holds, folded ops too. An op in a closed stack holds its counterpart in each member. */
  nodes: number[];
  /** Folded ops beside an op, whose time goes wherever the op is grouped. */
  loose: number[];
  /** Siblings are drawn in this order, as far as their edges allow. */
  order: number;
  /** For a scope: what the places inside it begin with. */
  prefix?: string;
  layer?: DrawnLayer;
  frame?: DrawnFrame;
  /** What a group or a stack opens into. */
  members?: Item[];
  /** The ops of one member, which a closed stack shows. */
  template?: Item[];
}

/** Below the negative of any time, so that layers come before what is ordered by time. */
const LAYERS_FIRST = -1e12;

function orderOf(flow: Flow, nodes: number[]): number {
  const { meanUs } = flow.source;
  const placed = nodes.filter((node) => (meanUs ? flow.layerOf(node) : !flow.folded[node]));
  if (meanUs && placed.length === 0) return -sum(nodes.map((node) => meanUs[node] ?? 0));
  return sum(placed.map((node) => flow.position[node])) / Math.max(1, placed.length) + (meanUs ? LAYERS_FIRST : 0);
}

export function makeItem(flow: Flow, parts: Omit<Item, "loose" | "order">): Item {
  return { ...parts, loose: [], order: orderOf(flow, parts.nodes) };
}

export function makeGroup(flow: Flow, parts: Pick<Item, "kind" | "key" | "title" | "place">, members: Item[]): Item {
  return makeItem(flow, { ...parts, members, nodes: members.flatMap((item) => item.nodes.concat(item.loose)) });
}

export const inOrder = (items: Item[]) => items.toSorted((a, b) => a.order - b.order);

export const rootItem = (flow: Flow) =>
  makeItem(flow, { kind: "scope", key: "", title: "", place: "", prefix: "", nodes: flow.nodes });

/** Scopes that hold only one other scope are drawn as one: "outer/net". */
function sharedPrefix(flow: Flow, drawn: number[], least: string): string {
  const first = flow.place[drawn[0]];
  let prefix = first.slice(0, first.lastIndexOf("/") + 1);
  for (const node of drawn) {
    while (prefix.length > least.length && !flow.place[node].startsWith(prefix)) {
      prefix = prefix.slice(0, prefix.lastIndexOf("/", prefix.length - 2) + 1);
    }
  }
  return prefix.length > least.length ? prefix : least;
}

function scopeItem(flow: Flow, place: string, outer: string, nodes: number[], drawn: number[]): Item {
  const shared = sharedPrefix(flow, drawn, `${place}/`);
  // A loop or a branch keeps a frame of its own.
  const frames = flow.source.info.frames.filter(
    (each) => liesIn(each.place, place) && shared.startsWith(`${each.place}/`),
  );
  const frame = frames.sort((a, b) => a.place.length - b.place.length)[0];
  const prefix = frame ? `${frame.place}/` : shared;
  const layer = flow.layerOf(drawn.find((node) => flow.layerOf(node) && flow.place[node] === prefix) ?? 0);
  const title = prefix.slice(outer.length, -1) || "/";
  return makeItem(flow, { kind: "scope", key: place || "/", title, place, prefix, nodes, layer, frame });
}

/** The ops and scopes directly inside a scope. */
export function splitScope(flow: Flow, scope: Item): Item[] {
  const prefix = scope.prefix ?? "";
  const byChild = new Map<string, number[]>();
  const ops: number[] = [];
  for (const node of scope.nodes) {
    const place = flow.place[node];
    const slash = place.indexOf("/", prefix.length);
    if (place.length > prefix.length && place.startsWith(prefix)) {
      append(byChild, slash < 0 ? place : place.slice(0, slash), node);
    } else if (!flow.layerOf(node)) ops.push(node);
  }

  const isOperand = (op: number) => Boolean(flow.source.ops.role[op]);
  const items: Item[] = [];
  for (const [place, nodes] of byChild) {
    const drawn = nodes.filter((node) => !flow.folded[node]);
    const below = drawn.filter((node) => flow.place[node] !== place);
    // An op's own constants, such as "mul/y", make no scope of "mul".
    const onlyOperands = (below.length < drawn.length || flow.source.meanUs) && below.every(isOperand);
    // A compiler names an instruction under the op that it came from, which is often all that the scope holds.
    const isFrame = flow.source.info.frames.some((frame) => liesIn(frame.place, place));
    const alone = flow.source.info.compiled && drawn.length === 1 && !isFrame;
    if (below.length > 0 && !onlyOperands && !alone) items.push(scopeItem(flow, place, prefix, nodes, drawn));
    else for (const node of nodes) ops.push(node);
  }

  const itemOf = new Map<number, Item>();
  const keys = new Set<string>();
  for (const op of ops.filter((node) => !flow.folded[node])) {
    const place = flow.place[op];
    const key = keys.has(`op|${place}`) ? `op|${place}|${op}` : `op|${place}`;
    const item = makeItem(flow, {
      kind: "op",
      key,
      title: flow.source.ops.short_leaf[op] ?? (place.slice(prefix.length) || leafOf(place)),
      place,
      nodes: [op],
    });
    keys.add(key);
    itemOf.set(op, item);
    items.push(item);
  }
  for (const op of ops) if (flow.folded[op]) itemOf.get(flow.shownWith[op])?.loose.push(op);
  return inOrder(items);
}

/** Each drawn node's position among some items. */
export function indexNodes(flow: Flow, items: Item[]): Map<number, number> {
  const indexOf = new Map<number, number>();
  items.forEach((item, at) => {
    for (const node of item.nodes) if (!flow.folded[node]) indexOf.set(node, at);
  });
  return indexOf;
}

/** Visits the links from one item to another. */
export function eachLinkBetween(
  flow: Flow,
  indexOf: Map<number, number>,
  visit: (from: number, to: number, link: Link) => void,
): void {
  for (const [node, to] of indexOf) {
    for (const link of flow.inputs[node]) {
      const from = indexOf.get(link.source);
      if (from !== undefined && from !== to) visit(from, to, link);
    }
  }
}

/** For each of some items, those that feed it and those that it feeds, once for each link. */
export function joinsAmong(flow: Flow, items: Item[]): [producers: number[][], consumers: number[][]] {
  const [producers, consumers] = [lists<number>(items.length), lists<number>(items.length)];
  eachLinkBetween(flow, indexNodes(flow, items), (from, to) => {
    producers[to].push(from);
    consumers[from].push(to);
  });
  return [producers, consumers];
}
