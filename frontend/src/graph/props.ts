import type { Times } from "../data/ops";
import type { Comparison, Measurements, PathTable, Structure } from "../data/wire";

/** An op by index, or a scope of one graph by its place. */
export type Selection = { kind: "op"; op: number } | { kind: "scope"; graph: number; place: string } | null;

/** The part of the view that the graph pane controls. It is plain JSON and goes into the URL. */
export interface GraphView {
  mode: "graph" | "focus";
  /** Keys of the open scopes, groups and stacks; null until the user opens or closes one. */
  open: string[] | null;
  hops: number;
  /** "time", "device", "status", "change", or the name of a measure. */
  colour: string;
  /** Draw the ops that do no work as nodes, not as chips. */
  showAll: boolean;
}

export const DEFAULT_GRAPH_VIEW: GraphView = { mode: "focus", open: null, hops: 1, colour: "time", showAll: false };

export interface GraphPaneProps {
  structure: Structure;
  /** null while the times are still loading. */
  stats: Measurements | null;
  times: Times;
  /** The position in `structure.graphs` to draw. */
  graph: number;
  selection: Selection;
  view: GraphView;
  /** Ops to light up, from a search, a finding or a layer. */
  highlighted: ReadonlySet<number> | null;
  criticalPath: PathTable | null;
  comparison: Comparison | null;
  startWorker(): Worker;
  onSelect(selection: Selection): void;
  onView(change: Partial<GraphView>): void;
  /** Called with the pane's commands once it is mounted. */
  onReady(commands: GraphCommands): void;
}

export interface GraphCommands {
  /** Switches to Graph, opens the scopes around the selection, and brings it into view. */
  reveal(): void;
  fit(): void;
  /** Lights everything upstream or downstream of the selection; a second call turns it off. */
  trace(direction: "upstream" | "downstream"): void;
  /** The drawing as a standalone SVG document. */
  toSvg(): string;
}
