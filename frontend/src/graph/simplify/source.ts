import { isOpGraph, timesByOp } from "../../data/ops";
import type { EdgeColumns, GraphInfo, Measurements, OpColumns, Structure } from "../../data/wire";

/** What the worker needs of a Structure to draw one of its graphs. */
export interface FlowSource {
  graph: number;
  info: GraphInfo;
  ops: Pick<OpColumns, "name" | "place" | "type" | "graph" | "role" | "label" | "fused_into">;
  types: string[];
  tensors: Structure["tensors"];
  edges: EdgeColumns;
  /** Whether cards need room for a time or another figure. */
  timed: boolean;
  /** By op. Given where no edges order the ops, so that the slowest can come first. */
  meanUs: Float64Array | null;
}

export function sourceOf(
  structure: Structure,
  graph: number,
  stats: Measurements | null,
  hasMeasures: boolean,
): FlowSource {
  const { name, place, type, role, label, fused_into } = structure.ops;
  const info = structure.graphs[graph];
  return {
    graph,
    info,
    ops: { name, place, type, role, label, fused_into, graph: structure.ops.graph },
    types: structure.types,
    tensors: structure.tensors,
    edges: structure.edges,
    timed: hasMeasures,
    meanUs: isOpGraph(structure, graph) ? null : timesByOp(structure, stats).mean,
  };
}
