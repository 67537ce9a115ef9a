import type { Query, StepChoice, TimeWindow } from "./query";
import type {
  Comparison,
  Finding,
  Index,
  LayerTable,
  Measurements,
  OpDetails,
  PathTable,
  Progress,
  RunFiles,
  RunInfo,
  Structure,
  TagValue,
  Timeline,
} from "./wire";

/** All that the frontend knows comes through here. A failure rejects with a message fit to show. */
export interface DataSource {
  /** True in an exported page, which holds one trace, one choice of steps and one step's timeline. */
  readonly frozen: boolean;
  index(): Promise<Index>;
  run(name: string): Promise<RunInfo>;
  structure(query: Query, onProgress?: (progress: Progress) => void): Promise<Structure>;
  stats(query: Query, steps: StepChoice): Promise<Measurements>;
  op(query: Query, steps: StepChoice, op: number): Promise<OpDetails>;
  timeline(query: Query, steps: StepChoice, window: TimeWindow): Promise<Timeline>;
  layers(query: Query, steps: StepChoice): Promise<LayerTable>;
  criticalPath(query: Query, steps: StepChoice): Promise<PathTable>;
  findings(query: Query, steps: StepChoice): Promise<Finding[]>;
  compare(query: Query, steps: StepChoice, before: Query): Promise<Comparison>;
  files(run: string): Promise<RunFiles>;
  tagValues(run: string, tag: string): Promise<TagValue[]>;
  exportFile(query: Query, steps: StepChoice, to: "html" | "perfetto"): Promise<Blob>;
  /** Starts the layout worker, which a server gives by URL and an exported page from a Blob. */
  startWorker(): Worker;
}
