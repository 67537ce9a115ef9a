/** How a wire is drawn: its label, its style, and the room that these need. */
import { plural } from "../../format";
import { boundsOf, type Line, type Rect } from "../scene";
import type { Flow, Link } from "../simplify/flow";
import { placeLabel } from "./labels";
import type { WireLook } from "./part";
import type { Plan, Wire } from "./plan";
import { endsOf } from "./stubs";

function fusedInto(flow: Flow, { links }: Wire): number {
  const { fused_into } = flow.source.ops;
  const kernelOf = (op: number) => (fused_into[op] >= 0 ? fused_into[op] : op);
  const kernel = kernelOf(links[0].source);
  return links.every(({ source, target }) => kernelOf(source) === kernel && kernelOf(target) === kernel) ? kernel : -1;
}

/** A shape or a count. In a stack, where each line stands for its counterparts, only a shape that all share. */
function whatFlows(links: Link[], inStack: boolean): string {
  const data = links.filter((link) => !link.control);
  const shape = data[0]?.shape ?? "";
  if (inStack) return data.every((link) => link.shape === shape) ? shape : "";
  const tensors = new Set(data.map(({ source, port }) => `${source}:${port}`)).size;
  return tensors > 1 ? plural(tensors, "tensor") : shape;
}

function labelOf(flow: Flow, plan: Plan, wire: Wire): string {
  const inStack = plan.children[0].kind === "op" && plan.children[0].nodes.length > 1;
  const text = fusedInto(flow, wire) >= 0 ? "" : whatFlows(wire.links, inStack);
  const outside = wire.port?.wires.flatMap(({ links }) => links);
  // The line on the other side of the border says it already.
  return outside && whatFlows(outside, false) === text ? "" : text;
}

const isControl = (wire: Wire) => wire.links.every((link) => link.control);

export function lookOf(flow: Flow, plan: Plan, wire: Wire): WireLook {
  if (fusedInto(flow, wire) >= 0) return { gap: 16, weight: 24 };
  return { gap: labelOf(flow, plan, wire) ? 38 : 26, weight: isControl(wire) ? 1 : 4 };
}

export function lineOf(flow: Flow, plan: Plan, wire: Wire, downwards: number[], taken: Rect[]): Line {
  const pairs = downwards.flatMap((x, at) => (at % 2 === 0 ? [[x, downwards[at + 1]]] : []));
  const moving = pairs.filter(([x, y], at) => at === 0 || x !== pairs[at - 1][0] || y !== pairs[at - 1][1]);
  const points = (wire.upward ? moving.reverse() : moving).flat();
  return {
    ...boundsOf(points),
    points,
    ends: endsOf(wire.links),
    control: isControl(wire),
    fusedInto: fusedInto(flow, wire),
    label: placeLabel(labelOf(flow, plan, wire), points, taken),
  };
}
