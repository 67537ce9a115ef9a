import { groupBy } from "../collections";
import type { Ends, Stub } from "../scene";
import type { Flow, Link } from "../simplify/flow";
import { fitText, textWidth } from "../text";
import { STUB_HEIGHT } from "./part";
import { farNames, flowsInto, type Plan, type Wire } from "./plan";

const WIDEST_TEXT = 128;
const MOST_NAMES_IN_HINT = 12;
/** The length of the arrow between a card and the stub beside it. */
export const STUB_ARROW = 14;

export function endsOf(links: Link[]): Ends {
  const ends = new Int32Array(links.length * 2);
  links.forEach(({ source, target }, at) => {
    ends[at * 2] = source;
    ends[at * 2 + 1] = target;
  });
  return ends;
}

/** A stub that has a size but no position yet. */
export function makeStub(kind: Stub["kind"], incoming: boolean, far: Iterable<string>, wires: Wire[]): Stub {
  const names = [...new Set(far)];
  const more = names.length > 1 ? ` +${names.length - 1}` : "";
  const text = fitText(names[0], "small", WIDEST_TEXT - textWidth(more, "small")) + more;
  const listed = names.slice(0, MOST_NAMES_IN_HINT).join(", ") + (names.length > MOST_NAMES_IN_HINT ? ", …" : "");
  const size = { x: 0, y: 0, width: textWidth(text, "small") + 14, height: STUB_HEIGHT };
  const ends = endsOf(wires.flatMap((wire) => wire.links));
  return { ...size, kind, incoming, text, ends, hint: `${incoming ? "From" : "To"} ${listed}` };
}

/** For each child, the stubs of its cut wires: at most one for what comes in and one for what goes out. */
export function cutStubs(flow: Flow, { children, wires }: Plan): Stub[][] {
  const cut = wires.filter((wire) => wire.cut).sort((a, b) => b.links.length - a.links.length);
  const [above, below] = [groupBy(cut, (wire) => wire.to), groupBy(cut, (wire) => wire.from)];
  return children.map((_, child) => {
    const own = [...(above.get(child) ?? []), ...(below.get(child) ?? [])];
    return [...groupBy(own, (wire) => flowsInto(wire, child))].map(([incoming, side]) => {
      const names = side.flatMap((wire) => [...farNames(flow, children, wire, child).values()]);
      return makeStub("cut", incoming, names, side);
    });
  });
}
