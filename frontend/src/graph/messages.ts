import type { Scene } from "./scene";
import type { FlowSource } from "./simplify/source";
import type { Target } from "./simplify/tree";

export interface LayoutRequest {
  id: number;
  /** Sent only when it changes. */
  source: FlowSource | null;
  open: string[] | null;
  root: string | null;
  showAll: boolean;
  /** Also open what lies around this. */
  reveal: Target | null;
}

export type LayoutReply = { id: number; scene: Scene } | { id: number; error: string };
