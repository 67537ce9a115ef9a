import type { Box } from "../scene";

/** A row of the Model view. */
export interface Entry {
  kind: Box["kind"];
  key: string;
  title: string;
  subtitle: string;
  /** A node's name. An op has none here. */
  place: string;
  /** Positions in `Structure.model`: all that it holds. */
  nodes: Int32Array;
  /** All that it holds. Past the ops come those that only a compared report has. */
  ops: Int32Array;
  frame?: string;
  /** Whether it holds layers, and not only ops. */
  nests: boolean;
  /** For a group, how many rows it stands for. */
  count?: number;
  children?(): Entry[];
  /** The ops whose names must be here before its children are asked for. */
  listed?: Int32Array;
}
