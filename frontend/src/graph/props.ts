import type { ComponentChildren } from "preact";
import type { OpSet } from "../data/opSet";
import type { Times } from "../data/ops";
import type { Comparison, Ints, Measurements, PathTable, Shapes, Structure } from "../data/wire";

/** An op by index, a scope of one graph by its place, a node of the model, a type or a line by name, or a drawn group. */
export type Selection =
  | { kind: "op"; op: number }
  | { kind: "scope"; graph: number; place: string }
  | { kind: "layer"; name: string }
  | { kind: "type"; name: string }
  | { kind: "line"; name: string }
  | { kind: "group"; key: string }
  | null;

/** What a picture has gathered into one card. */
export interface DrawnGroup {
  key: string;
  title: string;
  ops: Ints;
}

export const MODES = ["model", "graph", "focus", "source", "efficiency"] as const;

/** The part of the view that the graph pane controls. It is plain JSON and goes into the URL. */
export interface GraphView {
  mode: (typeof MODES)[number];
  /** Keys of the open scopes, groups and stacks; null until the user opens or closes one. */
  open: string[] | null;
  /** The key of the scope that Graph has entered, which is then all that it draws. */
  root: string | null;
  /** As `open`, for the rows of Model. */
  unfolded: string[] | null;
  hops: number;
  /** "time", "device", "status", "change", or the name of a measure. */
  colour: string;
  /** Draw the ops that do no work as nodes, not as chips. */
  showAll: boolean;
}

export const DEFAULT_GRAPH_VIEW: GraphView = {
  mode: "focus",
  open: null,
  root: null,
  unfolded: null,
  hops: 1,
  colour: "time",
  showAll: false,
};

export interface GraphPaneProps {
  structure: Structure;
  /** null while they are on their way. */
  shapes: Shapes | null;
  /** null while the times are still loading. */
  stats: Measurements | null;
  times: Times;
  /** The position in `structure.graphs` to draw. */
  graph: number;
  selection: Selection;
  selectedOps: Ints;
  /** The selected ops; with no selection, those of the graph. */
  describedOps: Ints;
  view: GraphView;
  /** Those that these logs can fill. */
  modes: GraphView["mode"][];
  /** What the mode "source" shows. */
  children: ComponentChildren;
  maximised: boolean;
  /** Ops to light up, from a search, a finding, or a selection of many. */
  highlighted: OpSet | null;
  criticalPath: PathTable | null;
  comparison: Comparison | null;
  startWorker(): Worker;
  onSelect(selection: Selection): void;
  onGroup(group: DrawnGroup): void;
  onView(change: Partial<GraphView>, history?: "push" | "replace"): void;
  onMaximise(): void;
  /** Called with the pane's commands once it is mounted. */
  onReady(commands: GraphCommands): void;
}

export interface GraphCommands {
  /** Switches to Graph, opens the scopes around the selection, and brings it into view. */
  reveal(): void;
  fit(): void;
  /** Makes the scope around the selection the root of Graph. */
  enter(): void;
  /** Lights everything upstream or downstream of the selection; a second call turns it off. */
  trace(direction: "upstream" | "downstream"): void;
  /** The drawing as a standalone SVG document. */
  toSvg(): string;
}
