import { useMemo } from "preact/hooks";
import { dark } from "../colours";
import type { Scene } from "./scene";
import type { Picture } from "./view/Drawing";
import { lightScene, type Marks } from "./view/lights";
import { type Measures, paintScene } from "./view/paint";

/** Paints and lights a scene, each only when what it rests on changes. */
export function usePicture(scene: Scene | null, graph: number, measures: Measures, marks: Marks): Picture | null {
  const palette = useMemo(() => scene && paintScene(scene, measures), [scene, measures, dark.value]);
  const lights = useMemo(() => scene && lightScene(scene, measures.structure, graph, marks), [scene, graph, marks]);
  return useMemo(() => scene && palette && lights && { scene, palette, lights }, [scene, palette, lights]);
}
