import type { Selection } from "../props";
import type { Flow } from "./flow";
import { groupCrowd } from "./group";
import { type Item, rootItem, splitScope } from "./items";
import { stackCopies } from "./stack";
import { groupStrays } from "./strays";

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
      const all =
        item.kind === "scope"
          ? groupStrays(flow, item, stackCopies(flow, item, splitScope(flow, item)))
          : (item.members ?? []);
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

  /** The keys to open so that a selection is drawn. */
  keysAround(selection: NonNullable<Selection>): string[] {
    const { flow } = this;
    const isScope = selection.kind === "scope";
    const node = isScope
      ? flow.nodes.find((at) => !flow.folded[at] && flow.place[at].startsWith(`${selection.place}/`))
      : flow.shownWith[selection.op];
    const keys: string[] = [];
    for (let item = this.root; node !== undefined; ) {
      const child = this.childrenOf(item).find((candidate) => candidate.nodes.includes(node));
      if (!child || child.kind === "op" || (isScope && child.prefix?.startsWith(`${selection.place}/`))) break;
      keys.push(child.key);
      item = child;
    }
    return keys;
  }
}
