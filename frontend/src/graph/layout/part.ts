/** Lays out children that lines join. Dot places them across; each row is then a band that no line bends in. */
import { greatest, groupBy, range } from "../collections";
import type { PlaceAcross } from "./dot";
import { BORDER, type Wire } from "./plan";
import { pinsOn } from "./spread";

/** The room that a child takes. */
export interface Block {
  width: number;
  height: number;
  /** The room for stubs on its left and right. */
  margins: [number, number];
  /** For an open child: the x at which each wire meets its border. */
  pins?: Map<Wire, number>;
}

export interface Part {
  width: number;
  height: number;
  corners: Map<number, [number, number]>;
  /** x, y pairs, downwards. A wire from or to the border begins at the part's top or ends at its bottom. */
  routes: Map<Wire, number[]>;
}

interface Vertex {
  row: number;
  width: number;
  child?: number;
}

const CARD_SPACING = 14;
const LANE = 3;
/** Stubs lie across a frame's border, so lines end short of it. */
export const STUB_HEIGHT = 18;

export interface WireLook {
  gap: number;
  weight: number;
}

/** Each wire as one vertex in every row that it touches. */
function chainsOf(vertices: Vertex[], wires: Wire[]): Map<Wire, number[]> {
  const vertexOf = new Map(vertices.map(({ child }, at) => [child, at]));
  const last = greatest(vertices.map(({ row }) => row));
  const add = (row: number) => vertices.push({ row, width: LANE }) - 1;
  const borders = new Map(
    [...groupBy(wires, (wire) => wire.port).keys()].map((port) => [port, port ? add(port.top ? -1 : last + 1) : 0]),
  );
  const vertexAt = (wire: Wire, end: number) => (end === BORDER ? borders.get(wire.port) : vertexOf.get(end)) ?? 0;
  return new Map(
    wires.map((wire) => {
      const [from, to] = [vertexAt(wire, wire.from), vertexAt(wire, wire.to)];
      const passed = range(vertices[to].row - vertices[from].row - 1).map((at) => add(vertices[from].row + 1 + at));
      return [wire, [from, ...passed, to]];
    }),
  );
}

export function layOutPart(
  children: number[],
  wires: Wire[],
  context: { rows: number[]; blocks: Block[]; place: PlaceAcross; lookOf(wire: Wire): WireLook },
): Part {
  const { rows, blocks, place, lookOf } = context;
  const first = Math.min(...children.map((child) => rows[child]));
  const vertices = children.map((child): Vertex => {
    const { width, margins } = blocks[child];
    return { child, row: rows[child] - first, width: width + 2 * Math.max(...margins) + CARD_SPACING };
  });
  const rowCount = greatest(vertices.map(({ row }) => row)) + 1;
  const chains = chainsOf(vertices, wires);
  const arcs = [...chains].flatMap(([wire, chain]) =>
    chain.slice(1).map((to, at) => {
      const inLane = at > 0 && at < chain.length - 2;
      return { from: chain[at], to, weight: inLane ? 16 : lookOf(wire).weight };
    }),
  );
  const inside = ({ row }: Vertex) => row >= 0 && row < rowCount;
  const oneColumn = vertices.filter(inside).length === rowCount;
  const widths = vertices.map(({ width }) => width);
  const centres = oneColumn ? widths.map(() => 0) : place(widths, arcs);

  const reach = (at: number, side: 0 | 1) => {
    const block = blocks[vertices[at].child ?? -1];
    return block ? block.width / 2 + block.margins[side] : LANE;
  };
  const drawn = range(vertices.length).filter((at) => inside(vertices[at]));
  const left = Math.min(...drawn.map((at) => centres[at] - reach(at, 0)));
  const xs = centres.map((centre) => Math.round(centre - left));

  // Where each wire is in each row. At a card, wires fan out in the order of where they go.
  const tracks = new Map([...chains].map(([wire, chain]) => [wire, chain.map((at) => xs[at])]));
  const trackOf = (wire: Wire) => tracks.get(wire) ?? [];
  const ends = [["from", 0, 1] as const, ["to", -1, -2] as const];
  for (const open of [true, false]) {
    for (const [end, own, next] of ends) {
      for (const [child, fan] of groupBy(wires, (wire) => wire[end])) {
        if (child === BORDER || open !== Boolean(blocks[child].pins)) continue;
        const { width, pins } = blocks[child];
        const centre = xs[children.indexOf(child)];
        const heading = (wire: Wire) => trackOf(wire).at(next) ?? 0;
        const fanned = pinsOn(centre, width, fan.sort((a, b) => heading(a) - heading(b)).map(heading));
        fan.forEach((wire, at) => {
          trackOf(wire).splice(own, 1, pins ? Math.round(centre - width / 2) + (pins.get(wire) ?? 0) : fanned[at]);
        });
      }
    }
  }

  const overhang = (child: number) => (blocks[child].pins ? STUB_HEIGHT / 2 : 0);
  const gaps = range(rowCount).fill(0);
  for (const [wire, chain] of chains) {
    const track = trackOf(wire);
    chain.slice(0, -1).forEach((vertex, at) => {
      const { row } = vertices[vertex];
      const slant = Math.min(70, Math.abs(track[at + 1] - track[at]) * 0.09);
      if (row >= 0 && row < rowCount - 1) gaps[row] = Math.max(gaps[row], Math.round(lookOf(wire).gap + slant));
    });
  }
  const heights = range(rowCount).fill(0);
  for (const child of children) {
    const row = rows[child] - first;
    heights[row] = Math.max(heights[row], blocks[child].height + 2 * overhang(child));
  }
  const tops = [0];
  for (const row of range(rowCount)) tops.push(tops[row] + heights[row] + gaps[row]);

  const routes = new Map<Wire, number[]>();
  for (const [wire, chain] of chains) {
    const points = chain.flatMap((vertex, at) => {
      const { row, child } = vertices[vertex];
      const x = trackOf(wire)[at];
      if (!inside(vertices[vertex])) return [];
      if (child === undefined) return [x, tops[row], x, tops[row] + heights[row]];
      if (at > 0) return [x, tops[row]];
      return [x, tops[row] + blocks[child].height + 2 * overhang(child), x, tops[row] + heights[row]];
    });
    routes.set(wire, points);
  }
  const corners = children.map((child, at): [number, [number, number]] => [
    child,
    [Math.round(xs[at] - blocks[child].width / 2), tops[rows[child] - first] + overhang(child)],
  ]);
  const width = Math.ceil(greatest(drawn.map((at) => xs[at] + reach(at, 1))));
  return { width, height: tops[rowCount], corners: new Map(corners), routes };
}
