/** Lays out the inside of one open item, given the sizes of its children. Positions count from its corner. */
import { components, greatest, groupBy, lists, sum } from "../collections";
import type { Card, Line, Rect, Stub } from "../scene";
import type { Flow } from "../simplify/flow";
import type { PlaceAcross } from "./dot";
import { labelRect } from "./labels";
import { lineOf, lookOf } from "./lines";
import { PART_GAP, pack } from "./pack";
import { type Block, layOutPart, type Part, STUB_HEIGHT } from "./part";
import { BORDER, type Plan, type Port, type Wire } from "./plan";
import { spread } from "./spread";
import { cutStubs, makeStub, STUB_ARROW } from "./stubs";

export type Size = Omit<Block, "margins">;

export interface Frame extends Size {
  corners: [number, number][];
  lines: Line[];
  stubs: Stub[];
}

const PADDING = 16;
const BORDER_GAP = 38;
const STUB_GAP = 8;

function partsOf(flow: Flow, plan: Plan, blocks: Block[], place: PlaceAcross): Part[] {
  const lines = plan.wires.filter((wire) => !wire.cut);
  const neighbours = lists<number>(blocks.length);
  for (const { from, to } of lines.filter((wire) => !wire.port)) {
    neighbours[from].push(to);
    neighbours[to].push(from);
  }
  const linesAt = groupBy(lines, ({ from, to }) => (from === BORDER ? to : from));
  return components(neighbours).map((children) => {
    children.sort((a, b) => a - b);
    const wires = children.flatMap((child) => linesAt.get(child) ?? []);
    return layOutPart(children, wires, { rows: plan.rows, blocks, place, lookOf: (wire) => lookOf(flow, plan, wire) });
  });
}

/** Parts with lines to the border stand side by side, so that nothing is in those lines' way. The rest are packed. */
function arrange(parts: Part[]) {
  const isWired = (part: Part) => [...part.routes.keys()].some((wire) => wire.port);
  const [wired, free] = [parts.filter(isWired), parts.filter((part) => !isWired(part))];
  const wiredHeight = greatest(wired.map((part) => part.height));
  const leftOf = (count: number) => sum(wired.slice(0, count).map((part) => part.width + PART_GAP));
  const packed = pack(free, wiredHeight);
  const corners = [
    ...wired.map((_, at) => [leftOf(at), 0]),
    ...packed.corners.map(([x, y]) => [leftOf(wired.length) + x, y]),
  ];
  const width = Math.max(0, leftOf(wired.length) + (free.length > 0 ? packed.width : -PART_GAP));
  return { parts: [...wired, ...free], corners, width, height: Math.max(wiredHeight, packed.height) };
}

const stubOf = (port: Port) => makeStub("border", port.incoming, port.farName.values(), port.wires);

/** Puts one side's stubs as near as it can to where their lines go. */
function borderStubs(ports: Port[], routes: Map<Wire, number[]>, left: number, middle: number): Map<Port, Stub> {
  const wanted = (port: Port) => {
    const xs = [...routes].flatMap(([wire, points]) => (wire.port === port ? [points.at(port.top ? 0 : -2) ?? 0] : []));
    return xs.length > 0 ? sum(xs) / xs.length : middle;
  };
  const sorted = ports.toSorted((a, b) => wanted(a) - wanted(b));
  const stubs = sorted.map(stubOf);
  const apart = (at: number) => (stubs[at - 1].width + stubs[at].width) / 2 + STUB_GAP;
  const centres = spread(sorted.map(wanted), apart, left + (stubs[0]?.width ?? 0) / 2);
  return new Map(sorted.map((port, at) => [port, { ...stubs[at], x: centres[at] - stubs[at].width / 2 }]));
}

export function layOutFrame(
  flow: Flow,
  plan: Plan,
  frame: { header: Card | null; ports: Port[]; sizes: Size[] },
  place: PlaceAcross,
): Frame {
  const { header, ports, sizes } = frame;
  // An open child names its cut wires on its own border.
  const beside = cutStubs(flow, plan).map((stubs, child) => (sizes[child].pins ? [] : stubs));
  const blocks = sizes.map((size, child): Block => {
    const margin = (incoming: boolean) =>
      sum(beside[child].map((stub) => (stub.incoming === incoming ? stub.width + STUB_ARROW : 0)));
    return { ...size, margins: [margin(true), margin(false)] };
  });
  const content = arrange(partsOf(flow, plan, blocks, place));
  const meets = (end: "from" | "to") => plan.wires.some((wire) => !wire.cut && wire[end] === BORDER);
  const gap = (end: "from" | "to") =>
    meets(end) ? BORDER_GAP + Math.min(50, Math.round(content.width * 0.03)) : PADDING;
  const side = (isTop: boolean) => ports.filter((port) => port.top === isTop);
  const stubsWidth = (isTop: boolean) => sum(side(isTop).map((port) => stubOf(port).width + STUB_GAP));
  const leastWidth = Math.max((header?.width ?? 0) + stubsWidth(true), PADDING + stubsWidth(false));
  const left = Math.max(PADDING, Math.round((leastWidth - content.width) / 2));
  const top = (header?.height ?? 0) + gap("from");
  const bottom = top + content.height;
  const height = bottom + gap("to") + (ports.some((port) => !port.top) ? STUB_HEIGHT / 2 : 0);

  const corners: [number, number][] = [];
  const routes = new Map<Wire, number[]>();
  content.parts.forEach((part, at) => {
    const shift = [left + content.corners[at][0], top + content.corners[at][1]];
    for (const [child, [x, y]] of part.corners) corners[child] = [x + shift[0], y + shift[1]];
    for (const [wire, points] of part.routes) {
      routes.set(
        wire,
        points.map((value, axis) => value + shift[axis % 2]),
      );
    }
  });

  const middle = left + content.width / 2;
  const border = new Map([
    ...borderStubs(side(true), routes, (header?.width ?? 0) + STUB_GAP, middle),
    ...borderStubs(side(false), routes, PADDING, middle),
  ]);
  const pins = new Map<Wire, number>();
  for (const [port, stub] of border) {
    const x = stub.x + stub.width / 2;
    stub.y = (port.top ? 0 : height) - STUB_HEIGHT / 2;
    for (const wire of port.wires) pins.set(wire, x);
    for (const [wire, points] of routes) {
      if (wire.port !== port) continue;
      if (port.top) points.unshift(x, STUB_HEIGHT / 2, x, header?.height ?? 0);
      else points.push(points[points.length - 2], bottom, x, stub.y);
    }
  }

  const stubs = beside.flatMap((own, child) =>
    own.map((stub) => {
      const [x, y] = corners[child];
      return {
        ...stub,
        x: stub.incoming ? x - STUB_ARROW - stub.width : x + sizes[child].width + STUB_ARROW,
        y: y + 6,
      };
    }),
  );
  stubs.push(...border.values());
  const taken: Rect[] = [...stubs, ...sizes.map((size, at) => ({ ...size, x: corners[at][0], y: corners[at][1] }))];
  if (header) taken.push({ ...header, x: 0, y: 0 });
  const lines = [...routes].map(([wire, points]) => lineOf(flow, plan, wire, points, taken));
  const rights = [...stubs, ...lines.flatMap(({ label }) => (label ? [labelRect(label)] : []))].map(
    (rect) => rect.x + rect.width + STUB_GAP,
  );
  const width = Math.ceil(greatest([2 * left + content.width, header?.width ?? 0, ...rights]));
  return { width, height, pins, corners, lines, stubs };
}
