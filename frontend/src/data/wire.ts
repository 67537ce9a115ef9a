/**
 * The payloads that tb_plugin_graphtrace/views writes. Times are microseconds.
 *
 * An "op index" is a position in `Structure.ops`. It holds for one Structure only: whatever outlives
 * a reload (the URL, the selection) uses the op's id.
 */

/** Which report to show. What is left out takes its default. */
export interface Query {
  run: string;
  /** A name from `RunInfo.traces`; "" asks for the graph with no trace. Default: the newest. */
  trace?: string;
  host?: string;
  /** A name from `Structure.other_graphs`. Default: the graphs that took part in the trace. */
  graph?: string;
  /** A name from `Index.models`: a model file to pair with the trace. */
  model?: string;
}

/** "steady", "all", "N", or "A:B" (B excluded). Steps count from 0 within the trace. */
export type StepChoice = string;

export interface Problem {
  path: string;
  message: string;
}

/** Something that the logs lack, with the line of code that records it (or null). */
export interface Note {
  text: string;
  paste: string | null;
}

export interface Index {
  logdir: string;
  /** `empty`: known to hold no graph, trace or model. */
  runs: { name: string; empty: boolean }[];
  /** The run with the newest trace, else one with a graph; null when there is nothing to show. */
  default_run: string | null;
  models: string[];
  /** Whether the Profile plugin is loaded in this TensorBoard. */
  has_profile_plugin: boolean;
  problems: Problem[];
}

export interface TraceInfo {
  name: string;
  kind: "profile" | "run_metadata" | "timeline";
  hosts: string[];
  /** `<directory>/<profile>` relative to the logdir, as the Profile plugin names it; null for other kinds. */
  profile_run: string | null;
}

export interface RunInfo {
  name: string;
  /** Newest first. */
  traces: TraceInfo[];
  /** Changes whenever the files behind this run's graphs or traces do. */
  version: string;
}

export type Status = "ran" | "fused" | "input" | "unused" | "not_taken" | "optimized_away" | "not_recorded";
export type Match = "exact" | "rewritten" | "guess";
export type Side = "host" | "device";

/** One layer of a Keras config. It is a scope, drawn even when no op lies in it. */
export interface KerasLayer {
  place: string;
  type: string;
  shape: string | null;
  /** Positions in the same list. */
  inputs: number[];
}

export interface GraphInfo {
  name: string;
  /**
   * tensorflow and hlo have edges between ops. layers has edges between Keras layers only, and scopes
   * has none; these two hold the rows that are in no logged op graph.
   */
  kind: "tensorflow" | "hlo" | "layers" | "scopes";
  /** Small enough to keep out of the way in the picker. */
  helper: boolean;
  layers: KerasLayer[];
}

/** Columns with one entry per op. */
export interface OpColumns {
  name: string[];
  /** The id is `${graphs[graph[i]].name}:${name[i]}` unless it is listed here. */
  id: Record<string, string>;
  /** Positions in `Structure.types`. */
  type: number[];
  /** Positions in `Structure.graphs`. Every op is in exactly one. */
  graph: number[];
  /** Where to draw the op, as scopes and a leaf joined by "/". It is the name unless listed here. */
  place: Record<string, string>;
  /** What kind of input chip the op can be folded into; "" for an op that works. */
  role: ("" | "constant" | "variable" | "read" | "placeholder" | "identity" | "noop")[];
  /** A constant's value or a variable's name, short enough for a chip. */
  label: Record<string, string>;
  /** More text that search finds the op by: the Profile tab's spellings, variable names, source lines. */
  aliases: Record<string, string[]>;
  /** null when there is no trace. */
  status: (Status | null)[];
  match: (Match | null)[];
  /** An op index, or -1. */
  fused_into: number[];
  /** Positions in `Structure.devices`: where most of its time went, else where it was placed; or -1. */
  device: number[];
}

/** Columns with one entry per edge, ordered by consumer, then by argument. */
export interface EdgeColumns {
  source: number[];
  target: number[];
  /** The producer's output; -1 for a control edge. */
  port: number[];
  /** Positions in `Structure.tensors`, or -1 where the logs have neither dtype nor shape. */
  tensor: number[];
}

export interface StepInfo {
  start_us: number;
  wall_us: number;
  warm_up: boolean;
  /** The step's number or tag in the log. */
  label: string;
}

/** All that does not depend on the choice of steps. */
export interface Structure {
  run: string;
  trace: string | null;
  host: string | null;
  /** Which time ranks the ops: device if the trace has any. */
  side: Side;
  /** Most time first. */
  graphs: GraphInfo[];
  /** Logged graphs that are not in this report; `Query.graph` opens one. */
  other_graphs: { name: string; ops: number; helper: boolean }[];
  types: string[];
  devices: string[];
  /** Such as { dtype: "f32", shape: "?×13×13×16" }. A scalar's shape is "scalar". */
  tensors: { dtype: string | null; shape: string | null }[];
  ops: OpColumns;
  edges: EdgeColumns;
  steps: StepInfo[];
  /** How the steps were found, as a sentence. */
  steps_found_by: string | null;
  notes: Note[];
  problems: Problem[];
}

export interface Totals {
  total_us: number;
  matched_us: number;
  /** The part of matched_us that rests on a guess. */
  guessed_us: number;
}

export interface Stats {
  /** The steps that the choice came to. */
  steps: number[];
  /** Wall time; null when there is no trace. */
  median_step_us: number | null;
  /** Why warm-up was or was not left out, as a sentence; null if there is none. */
  warm_up_note: string | null;
  /** Op time outside every step, on `Structure.side`. Only the choice "all" includes it. */
  outside_us: number;
  host: Totals;
  device: Totals;
  devices: { name: string; side: Side; total_us: number }[];
  /** Columns, slowest first, for the ops that ran in these steps. All other ops have zeros. */
  ops: {
    op: number[];
    count: number[];
    /** Summed over the steps. */
    host_us: number[];
    /** Per step, on `Structure.side`. The spread is the interquartile range. */
    mean_us: number[];
    median_us: number[];
    spread_us: number[];
  };
}

export interface OpDetails {
  op: number;
  /** Why it has its status; null when there is no trace. */
  reason: string | null;
  /** In argument order; null when no graph says. `op` is -1 for a producer that is not in the graph. */
  inputs: { op: number; name: string; port: number; dtype: string | null; shape: string | null }[] | null;
  control_inputs: number[];
  consumers: number[];
  outputs: { dtype: string | null; shape: string | null; bytes: number | null }[];
  /** What ran for this op in the chosen steps, spelled as in the trace. */
  kernels: { name: string; side: Side; device: string; match: Match | null; count: number; total_us: number }[];
  /** The ops that ran inside this op's kernel. */
  fused: number[];
  /** The nearest ops upstream that have time, for the timeline's arrows. */
  timed_producers: number[];
  /** One entry per step of the trace, on `Structure.side`. */
  step_us: number[];
  /** Large tensors are summarised. */
  attrs: Record<string, string>;
  /** For a variable or a read or write of one. */
  variable: { name: string | null; access: "read" | "written" | "read and written" | "unused" } | null;
  /** The Python name of a captured constant. */
  captured_as: string | null;
  /** `library`: no frame of the user's was found, so this is the library's. */
  source: { file: string; line: number; library: boolean } | null;
}

/** Slices that overlap [from_us, to_us]; all times count from the start of the trace. */
export interface Timeline {
  from_us: number;
  to_us: number;
  /** The length of the whole trace. */
  trace_us: number;
  /** Ordered for display. `group` is the host or device; `lanes` is one more than the greatest depth. */
  tracks: { name: string; group: string; side: Side; lanes: number }[];
  labels: string[];
  /** Columns, ordered by start. */
  slices: {
    track: number[];
    depth: number[];
    start_us: number[];
    duration_us: number[];
    /** An op index, or -1 for what is no op: a step marker, a function call, a launch. */
    op: number[];
    /** Positions in `labels`: the trace's own spelling. */
    label: number[];
    /** Over 1 where short neighbours were merged into one slice, which shows the longest of them. */
    merged: number[];
  };
  /** How many events the window holds. More than there are slices means that the drawing is thinned. */
  events: number;
}

/** A time range, or (the default) the typical step of the choice. */
export type TimeWindow = { from_us: number; to_us: number } | "typical";

export type Phase = "forward" | "backward" | "optimizer" | "input" | "other";

/** Means per step. */
export interface Layers {
  layers: { name: string; forward_us: number; backward_us: number; optimizer_us: number; ops: number[] }[];
  phases: Record<Phase, number>;
}

export interface CriticalPath {
  /** The typical step that was measured; null, with a note, when there is no path to give. */
  step: number | null;
  note: string | null;
  /** step_us = length_us + input_wait_us + rest_us */
  step_us: number;
  length_us: number;
  input_wait_us: number;
  rest_us: number;
  /** In order. A loop is one link, whose `members` are the ops that ran in it. */
  ops: { op: number; name: string; time_us: number; members: number[] }[];
  /** Columns: how much longer each op that ran could take before the chain grows. */
  slack: { op: number[]; slack_us: number[] };
}

export interface Finding {
  kind: string;
  text: string;
  evidence: string;
  ops: number[];
}

export type Verdict = "faster" | "slower" | "same" | "added" | "removed";

/** The report on screen is "after"; the one chosen in "Compare with" is "before". Means per step. */
export interface Comparison {
  before_step_us: number;
  after_step_us: number;
  warnings: string[];
  /** Largest real change first. `op` is an op index in the report on screen, or -1 if removed. */
  ops: { op: number; name: string; type: string; before_us: number; after_us: number; verdict: Verdict }[];
}

export interface Diagnosis {
  path: string;
  /** A problem keeps something from showing; advice only says how to see more. */
  level: "problem" | "advice";
  message: string;
  remedy: string;
  paste: string | null;
}

/** What one run's files hold: `graphtrace inspect` and `graphtrace doctor`. */
export interface Files {
  name: string;
  files: { path: string; kind: string; bytes: number }[];
  contents: { kind: string; tag: string; count: number; first_step: number; last_step: number; bytes: number }[];
  graphs: { name: string; ops: number; helper: boolean; file: string; origin: string }[];
  traces: {
    name: string;
    kind: string;
    files: string[];
    readable: boolean;
    paired: { graph: string; why: string }[];
  }[];
  diagnoses: Diagnosis[];
}

export interface TagValues {
  tag: string;
  values: { step: number; wall_time: number; value: number | string }[];
}
