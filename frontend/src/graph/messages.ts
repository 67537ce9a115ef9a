import type { Scene } from "./scene";
import type { Target } from "./simplify/tree";

export interface LayoutRequest {
  id: number;
  open: string[] | null;
  root: string | null;
  showAll: boolean;
  /** Also open what lies around this. */
  reveal: Target | null;
}

export type LayoutReply = { id: number; scene: Scene } | { id: number; error: string };
