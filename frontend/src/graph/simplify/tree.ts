import { liesIn } from "../../data/ops";
import type { Flow } from "./flow";
import { groupCrowd } from "./group";
import { type Item, rootItem, splitScope } from "./items";
import { gatherLeftovers } from "./leftovers";
import { stackCopies } from "./stack";
import { groupStrays } from "./strays";

/** An op, or a scope by its place. */
export type Target = { op: number } | { place: string };

/** A graph with no more drawn ops than this opens whole. */
const SMALL_GRAPH = 16;
/** A scope with this share of the ops only wraps the graph. */
const WRAPPER_SHARE = 0.85;

/** Says what each item opens into, and remembers it. */
export class Tree {
  readonly root: Item;
  private readonly known = new Map<Item, Item[]>();

  constructor(readonly flow: Flow) {
    this.root = rootItem(flow);
  }

  childrenOf(item: Item): Item[] {
    let children = this.known.get(item);
    if (!children) {
      const { flow } = this;
      let all = item.members ?? [];
      if (item.kind === "scope") {
        all = gatherLeftovers(flow, item, splitScope(flow, item));
        all = groupStrays(flow, item, stackCopies(flow, item, all));
      }
      children = groupCrowd(flow, item, all);
      this.known.set(item, children);
    }
    return children;
  }

  /** A layer with no ops is a scope with nothing to open. */
  canOpen(item: Item): boolean {
    return item.kind !== "op" && !(item.layer && item.nodes.length === 1);
  }

  /** The keys to open for a first picture. They do not depend on times, which arrive later. */
  firstOpen(): string[] {
    const { flow } = this;
    const drawn = (item: Item) => item.nodes.filter((node) => !flow.folded[node]).length;
    const total = drawn(this.root);
    const layers = (item: Item) => item.nodes.filter(flow.layerOf).length;
    const opens = (item: Item) => {
      if (item.kind !== "scope") return false;
      // The first layer is the model itself.
      if (item.layer) return item.layer === flow.source.info.layers[0];
      return layers(item) > 0 || total <= SMALL_GRAPH || drawn(item) >= total * WRAPPER_SHARE;
    };
    const open = [this.root];
    for (const item of open) open.push(...this.childrenOf(item).filter(opens));
    return open.slice(1).map((item) => item.key);
  }

  /** The keys to open so that an op is drawn, or a scope is drawn open. */
  keysAround(target: Target): string[] {
    const { flow } = this;
    const place = "place" in target ? target.place : null;
    const inScope = place === null ? [] : flow.nodes.filter((at) => liesIn(flow.place[at], place));
    // A scope of nothing but folded ops is where their chips are.
    const wanted = "op" in target ? target.op : (inScope.find((at) => !flow.folded[at]) ?? inScope[0]);
    const node = flow.shownWith[wanted];
    const keys: string[] = [];
    for (let item = this.root; node !== undefined; ) {
      const child = this.childrenOf(item).find((candidate) => candidate.nodes.includes(node));
      if (!child || !this.canOpen(child)) break;
      keys.push(child.key);
      if (place !== null && child.prefix?.startsWith(`${place}/`)) break;
      item = child;
    }
    return keys;
  }
}
