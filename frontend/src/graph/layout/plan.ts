/** Decides which edges inside one open item are lines and which are stubs. It does not depend on what else is open. */

import { append, greatest, groupBy, lists, sum } from "../collections";
import type { Flow, Link } from "../simplify/flow";
import { eachLinkBetween, type Item, indexNodes } from "../simplify/items";
import { leafOf } from "../text";
import { type Arc, rowsOf, upwardArcs } from "./rank";

export const BORDER = -1;

/** The links between two children, or between a child and a port. It runs down from `from` to `to`. */
export interface Wire extends Arc {
  /** The data flows from `to` to `from`. */
  upward: boolean;
  links: Link[];
  port?: Port;
  /** Drawn as a stub at each end. */
  cut: boolean;
}

/** Where edges cross a child's border. */
export interface Port {
  /** What lies at the far end of each edge. */
  farName: Map<Link, string>;
  top: boolean;
  incoming: boolean;
  /** The wires outside that end here. */
  wires: Wire[];
}

export interface Plan {
  children: Item[];
  rows: number[];
  wires: Wire[];
  childPorts: Port[][];
}

const LONGEST_SPAN = 20;
/** The rows that lines pass through are what makes dot slow and a picture tangled. */
const MOST_ROWS_PASSED = 300;
const MOST_NEIGHBOURS = 10;
const MOST_PORTS = 4;
const MOST_BORDER_LINES = 12;

function innerWires(flow: Flow, count: number, indexOf: Map<number, number>): Wire[] {
  const pairs = new Map<number, Link[]>();
  eachLinkBetween(flow, indexOf, (from, to, link) => append(pairs, from * count + to, link));
  const wires = [...pairs].map(([pair, links]): Wire => {
    return { from: Math.floor(pair / count), to: pair % count, links, upward: false, cut: false };
  });
  for (const wire of upwardArcs(count, wires)) Object.assign(wire, { from: wire.to, to: wire.from, upward: true });
  return wires;
}

function borderWires(port: Port, indexOf: Map<number, number>): Wire[] {
  const links = port.wires.flatMap((wire) => wire.links);
  const byChild = groupBy(links, (link) => indexOf.get(port.incoming ? link.target : link.source));
  return [...byChild].flatMap(([child, own]) => {
    // A layer's edge belongs to none of its ops.
    if (child === undefined) return [];
    const [from, to] = port.top ? [BORDER, child] : [child, BORDER];
    return [{ from, to, links: own, port, upward: port.top !== port.incoming, cut: false }];
  });
}

/** A node that feeds or gathers dozens of others would stretch them into one endless row. */
function cutHubs(wires: Wire[]): void {
  for (const end of ["from", "to"] as const) {
    for (const fan of groupBy(wires, (wire) => (wire[end] === BORDER ? wire.port : wire[end])).values()) {
      if (fan.length > MOST_NEIGHBOURS) for (const wire of fan) wire.cut = true;
    }
  }
}

function cutLongWires(wires: Wire[], rows: number[]): void {
  const last = greatest(rows);
  const span = ({ from, to }: Wire) => (to === BORDER ? last + 1 : rows[to]) - (from === BORDER ? -1 : rows[from]);
  // Every layer feeds the gradients: lines from all of them to the border would bury the layers' own edges.
  for (const [port, fan] of groupBy(wires, (wire) => wire.port)) {
    if (port && fan.length > 2) for (const wire of fan) wire.cut ||= span(wire) > 2;
  }
  const lines = wires.filter((wire) => !wire.cut).sort((a, b) => span(b) - span(a));
  let passed = sum(lines.map((wire) => span(wire) - 1));
  for (const wire of lines) {
    if (span(wire) <= LONGEST_SPAN && passed <= MOST_ROWS_PASSED) break;
    wire.cut = true;
    passed -= span(wire) - 1;
  }
  for (const end of ["from", "to"] as const) {
    const atBorder = lines.filter((wire) => !wire.cut && wire[end] === BORDER);
    for (const wire of atBorder.slice(0, -MOST_BORDER_LINES)) wire.cut = true;
  }
}

/** One port for each wire at a child, but the lesser ones share a port where there are many. */
function mergePorts(ports: Port[]): Port[] {
  const weight = (port: Port) => port.wires[0].links.length + (port.wires[0].cut ? 0 : 1e6);
  return [...groupBy(ports, (port) => `${port.top} ${port.incoming}`).values()].flatMap((side) => {
    if (side.length <= MOST_PORTS) return side;
    const rest = side.sort((a, b) => weight(b) - weight(a)).splice(MOST_PORTS - 1);
    const farName = new Map(rest.flatMap((port) => [...port.farName]));
    return [...side, { ...rest[0], farName, wires: rest.flatMap((port) => port.wires) }];
  });
}

/** For each edge of a wire, what lies at its other end from a child. */
export function farNames(flow: Flow, children: Item[], wire: Wire, child: number): Map<Link, string> {
  const far = children[wire.from === child ? wire.to : wire.from];
  const nameOf = (link: Link) => {
    if (wire.port) return wire.port.farName.get(link) ?? "";
    if (far.kind === "op" || far.kind === "scope") return far.title;
    // A group is titled by ops that this edge may never reach.
    const place = flow.place[flowsInto(wire, child) ? link.source : link.target];
    return place.slice(far.place ? far.place.length + 1 : 0).split("/")[0] || leafOf(place);
  };
  return new Map(wire.links.map((link) => [link, nameOf(link)]));
}

export const flowsInto = (wire: Wire, child: number) => (wire.to === child) !== wire.upward;

export function planOf(flow: Flow, children: Item[], ports: Port[]): Plan {
  const indexOf = indexNodes(flow, children);
  const wires = innerWires(flow, children.length, indexOf).concat(ports.flatMap((port) => borderWires(port, indexOf)));
  const lines = () => wires.filter((wire) => !wire.cut);
  cutHubs(wires);
  const rows = rowsOf(children.length, lines());
  cutLongWires(wires, rows);

  const childPorts = lists<Port>(children.length);
  for (const wire of wires) {
    for (const child of [wire.from, wire.to].filter((end) => end !== BORDER)) {
      const incoming = flowsInto(wire, child);
      const top = wire.cut ? incoming : wire.to === child;
      childPorts[child].push({ farName: farNames(flow, children, wire, child), top, incoming, wires: [wire] });
    }
  }
  return { children, rows, wires, childPorts: childPorts.map(mergePorts) };
}
