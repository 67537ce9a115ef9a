/** The one place that talks to Graphviz. It is given numbers only, never a name. */
import type { Viz } from "@viz-js/viz";
import type { Arc } from "./rank";

/** Orders and spaces nodes whose arcs each go down one row, and returns their centres' x. */
export type PlaceAcross = (widths: number[], arcs: (Arc & { weight: number })[]) => number[];

const POINTS_PER_INCH = 72;
const MOST_REMEMBERED = 2000;
const SETTINGS = `graph[splines=none,nodesep=0.14,mclimit=0.6,nslimit=4];node[shape=box,fixedsize=true,label="",height=0.1];`;

export function placeWithDot(viz: Viz): PlaceAcross {
  // Layers repeat, and opening one scope leaves most of the others as they were.
  const known = new Map<string, number[]>();
  return (widths, arcs) => {
    const nodes = widths.map((width, node) => `${node}[width=${(width / POINTS_PER_INCH).toFixed(3)}];`);
    const edges = arcs.map(({ from, to, weight }) => `${from}->${to}[weight=${weight}];`);
    const graph = `digraph{${SETTINGS}${nodes.join("")}${edges.join("")}}`;
    let centres = known.get(graph);
    if (!centres) {
      centres = [];
      for (const [, node, x] of viz.renderString(graph, { format: "plain" }).matchAll(/^node (\d+) (\S+)/gm)) {
        centres[Number(node)] = Math.round(Number(x) * POINTS_PER_INCH);
      }
      if (known.size >= MOST_REMEMBERED) known.clear();
      known.set(graph, centres);
    }
    return centres;
  };
}
