import type { Query, StepChoice, Subject, TimeWindow, WantedTexts } from "./query";
import type {
  BudgetPart,
  CallValues,
  Comparison,
  FileSource,
  Floats,
  HostTable,
  Index,
  KernelRow,
  LayerTable,
  MeasureColumn,
  Measurements,
  MemoryCurve,
  MemoryMoment,
  OpDetails,
  OpTexts,
  PartSpans,
  PathTable,
  Progress,
  PythonStretch,
  Roofline,
  RunFiles,
  RunInfo,
  Shapes,
  ShownFinding,
  StepBars,
  StepDifference,
  Structure,
  TagValue,
  Timeline,
  WhatIfCurve,
} from "./wire";

/** How a caller follows a long request, and gives it up. */
export interface Waiting {
  onProgress?(progress: Progress): void;
  /** Says that the answer is no longer wanted. */
  signal?: AbortSignal;
}

/** What an exported page opens on. */
export interface ShownPage {
  view: Record<string, string>;
  before?: Query;
}

/** All that the frontend knows comes through here. A failure rejects with a message fit to show. */
export interface DataSource {
  /** True in an exported page, which holds one trace, one choice of steps and one iteration's timeline. */
  readonly frozen: boolean;
  /** How many requests so far got no proper answer, so that asking again may help. */
  lostRequests(): number;
  index(): Promise<Index>;
  /** With a model to pair it with, the version follows that too. */
  run(name: string, model?: string): Promise<RunInfo>;
  structure(query: Query, waiting?: Waiting): Promise<Structure>;
  /** The same for a query with no trace, or null if it would take too long to be worth showing meanwhile. */
  preview(query: Query, signal: AbortSignal): Promise<Structure | null>;
  stats(query: Query, steps: StepChoice): Promise<Measurements>;
  /** The next four requests give what the payloads of a large report leave out. */
  texts(query: Query, wanted: WantedTexts): Promise<OpTexts>;
  shapes(query: Query): Promise<Shapes>;
  /** The measures that need the graph's shapes, such as FLOPs. */
  graphMeasures(query: Query, steps: StepChoice): Promise<MeasureColumn[]>;
  measureValues(query: Query, steps: StepChoice, names: string[], ops?: number[]): Promise<Floats[]>;
  /** The measures that need a replay of the trace, such as the gain. */
  replayMeasures(query: Query, steps: StepChoice): Promise<MeasureColumn[]>;
  budget(query: Query, steps: StepChoice): Promise<BudgetPart[]>;
  stepBars(query: Query): Promise<StepBars | null>;
  /** How a step differs from those around it; null if it has no iteration or no neighbour. */
  step(query: Query, step: number): Promise<StepDifference | null>;
  pythonLane(query: Query, steps: StepChoice, window: Exclude<TimeWindow, "typical">): Promise<PythonStretch[] | null>;
  kernels(query: Query, steps: StepChoice): Promise<KernelRow[]>;
  partSpans(query: Query, steps: StepChoice, window: Exclude<TimeWindow, "typical">): Promise<PartSpans[]>;
  whatIf(query: Query, steps: StepChoice, subject: Subject): Promise<WhatIfCurve>;
  op(query: Query, steps: StepChoice, op: number): Promise<OpDetails>;
  timeline(query: Query, steps: StepChoice, window: TimeWindow): Promise<Timeline>;
  layers(query: Query, steps: StepChoice): Promise<LayerTable>;
  /** `file` is a position in `Structure.files`. */
  sourceFile(query: Query, file: number): Promise<FileSource>;
  criticalPath(query: Query, steps: StepChoice): Promise<PathTable>;
  findings(query: Query, steps: StepChoice): Promise<ShownFinding[]>;
  values(query: Query, call: number | null): Promise<CallValues | null>;
  roofline(query: Query, steps: StepChoice, peakFlops?: number, peakBandwidth?: number): Promise<Roofline | null>;
  memoryCurve(query: Query, steps: StepChoice, window: Exclude<TimeWindow, "typical">): Promise<MemoryCurve | null>;
  /** With no time, at the peak. */
  memory(query: Query, steps: StepChoice, at_us?: number): Promise<MemoryMoment | null>;
  hosts(query: Query, steps: StepChoice, waiting?: Waiting): Promise<HostTable>;
  compare(query: Query, steps: StepChoice, before: Query, signal?: AbortSignal): Promise<Comparison>;
  files(run: string, signal?: AbortSignal): Promise<RunFiles>;
  tagValues(run: string, tag: string): Promise<TagValue[]>;
  exportFile(query: Query, steps: StepChoice, to: "html" | "perfetto", page?: ShownPage): Promise<Blob>;
  /** Starts the layout worker, which a server gives by URL and an exported page from a Blob. */
  startWorker(): Worker;
}
