import type { Selection } from "./props";
import type { Scene } from "./scene";
import type { FlowSource } from "./simplify/source";

export interface LayoutRequest {
  id: number;
  /** Sent only when it changes. */
  source: FlowSource | null;
  open: string[] | null;
  showAll: boolean;
  /** Also open what lies around this. */
  reveal: Selection;
}

export type LayoutReply = { id: number; scene: Scene } | { id: number; error: string };
