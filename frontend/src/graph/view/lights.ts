/** What the selection, a trace, a search and the critical path light up. */

import { type OpSet, opSet } from "../../data/opSet";
import { opCount } from "../../data/ops";
import type { Ints, PathTable, Structure } from "../../data/wire";
import { type Direction, reachable } from "../neighbours";
import type { Selection } from "../props";
import { boxShowing, type Ends, indexOfKey, type Scene } from "../scene";

/**
 * `holds`: the selection is inside, or a chip here. `related`: an input or a consumer of the selection is.
 * `traced`: something upstream or downstream of it is. `dimmed`: nothing is.
 */
export type Light = "selected" | "holds" | "related" | "traced" | "dimmed" | "highlighted" | "critical";

/** Each entry lists its lights, separated by spaces. */
export interface Lights {
  boxes: string[];
  lines: string[];
  stubs: string[];
  chip(ops: number[]): string;
  /** The box that shows the selection, or -1. */
  selectedBox: number;
  /** How many ops the trace reached. */
  traced: number;
}

export interface Marks {
  selection: Selection;
  selectedOps: Ints;
  tracing: Direction | null;
  highlighted: OpSet | null;
  criticalPath: PathTable | null;
}

function someLink(ends: Ends, test: (source: number, target: number) => boolean): boolean {
  for (let at = 0; at < ends.length; at += 2) if (test(ends[at], ends[at + 1])) return true;
  return false;
}

/** The box of a scope; else the closed one around it. */
function scopeBox(scene: Scene, place: string, ops: Ints): { box: number; exact: boolean } {
  const own = scene.boxes.findIndex((box) => box.kind === "scope" && box.place === place);
  if (own >= 0) return { box: own, exact: true };
  const box = ops.length > 0 ? boxShowing(scene, ops[0]) : -1;
  for (let at = box; at >= 0; at = scene.boxes[at].parent) {
    const { kind, place: outer, card } = scene.boxes[at];
    // A scope that holds only one other scope is drawn as one with it.
    const merged = `${outer.slice(0, outer.lastIndexOf("/") + 1)}${card.title}/`;
    if (kind === "scope" && place.startsWith(outer) && merged.startsWith(`${place}/`)) return { box: at, exact: true };
  }
  return { box, exact: false };
}

/** The ops of the path, and by op its position from 1, where a folded op shares that of the op before it. */
function alongPath(scene: Scene, path: PathTable | null): { ops: number[]; positions: Int32Array } {
  const [ops, positions] = [[] as number[], new Int32Array(path ? scene.boxOf.length : 0)];
  let position = 1;
  function add(op: number) {
    ops.push(op);
    positions[op] = position;
  }
  for (const { op, members } of path?.ops ?? []) {
    if (scene.shownWith[op] === op) position++;
    add(op);
    members.forEach(add);
  }
  return { ops, positions };
}

export function lightScene(scene: Scene, structure: Structure, graph: number, marks: Marks): Lights {
  const { selection, tracing, highlighted, criticalPath } = marks;
  const inGraph = selection?.kind === "scope" && selection.graph === graph && selection.place !== "";
  const ops = selection?.kind === "scope" && !inGraph ? [] : marks.selectedOps;
  const [chosenOps, chosenLayers] = [opSet(ops), new Set<number>()];
  const isChosen = (node: number) => chosenOps.has(node) || chosenLayers.has(node);
  const traced = tracing && ops.length > 0 ? opSet(reachable(structure, ops, tracing)) : null;
  const onPath = alongPath(scene, criticalPath);

  const lit = scene.boxes.map(() => new Set<Light>());
  const light = (all: Ints, how: Light) => {
    for (let at = 0, last = -1; at < all.length; at++) {
      const box = boxShowing(scene, all[at]);
      if (box !== last) lit[box]?.add(how);
      last = box;
    }
  };
  let selectedBox = -1;
  if (selection?.kind === "op") {
    selectedBox = boxShowing(scene, selection.op);
    const own = scene.boxes[selectedBox]?.kind === "op" && scene.shownWith[selection.op] === selection.op;
    lit[selectedBox]?.add(own ? "selected" : "holds");
  } else if (selection?.kind === "layer" || selection?.kind === "group") {
    const key = selection.kind === "layer" ? `layer|${selection.name}` : selection.key;
    selectedBox = indexOfKey(scene, key);
    lit[selectedBox]?.add("selected");
  } else if (inGraph) {
    const { box, exact } = scopeBox(scene, selection.place, ops);
    selectedBox = box;
    lit[box]?.add(exact ? "selected" : "holds");
    // A configured layer's edges end at a node of the layer's own, after the ops.
    for (let node = opCount(structure); node < scene.boxOf.length; node++) {
      if (exact && scene.boxOf[node] === box) chosenLayers.add(node);
    }
  }
  light(traced?.ops ?? [], "traced");
  // A selection of many that has a box of its own needs no other mark.
  const isMany = selection !== null && selection.kind !== "op" && selection.kind !== "scope";
  light(highlighted?.ops ?? (isMany && selectedBox < 0 ? ops : []), "highlighted");
  light(onPath.ops, "critical");

  const lightLinks = ({ ends }: { ends: Ends }) => {
    const lights: Light[] = [];
    for (let at = 0; at < ends.length; at += 2) {
      if (isChosen(ends[at]) === isChosen(ends[at + 1])) continue;
      const far = boxShowing(scene, isChosen(ends[at]) ? ends[at + 1] : ends[at]);
      if (far !== selectedBox) lit[far]?.add("related");
      lights[0] = "related";
    }
    if (traced) lights.push(someLink(ends, (a, b) => traced.has(a) && traced.has(b)) ? "traced" : "dimmed");
    const follows = (a: number, b: number) =>
      Math.abs((onPath.positions[b] || Number.NaN) - (onPath.positions[a] || Number.NaN)) <= 1;
    if (onPath.ops.length > 0 && someLink(ends, follows)) lights.push("critical");
    return lights.join(" ");
  };
  const [lines, stubs] = [scene.lines.map(lightLinks), scene.stubs.map(lightLinks)];
  // A consumer of a folded op has no line to it, only its chip.
  const chip = (own: number[]) => {
    if (selection?.kind === "op" && own.includes(selection.op)) return "selected";
    return highlighted && own.some((op) => highlighted.has(op)) ? "highlighted" : "";
  };
  const boxes = lit.map((lights, at) => {
    if (traced && lights.size === 0 && !scene.boxes[at].framed) lights.add("dimmed");
    return [...lights].join(" ");
  });
  return { boxes, lines, stubs, chip, selectedBox, traced: traced ? traced.ops.length - ops.length : 0 };
}
