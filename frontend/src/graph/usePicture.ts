import { useMemo } from "preact/hooks";
import { dark } from "../colours";
import type { Scene } from "./scene";
import type { Picture } from "./view/Drawing";
import { lightScene, type Marks } from "./view/lights";
import { paintScene, type Shading } from "./view/paint";

/** Paints and lights a scene, each only when what it rests on changes. */
export function usePicture(scene: Scene | null, graph: number, shading: Shading, marks: Marks): Picture | null {
  const palette = useMemo(() => scene && paintScene(scene, shading), [scene, shading, dark.value]);
  const lights = useMemo(() => scene && lightScene(scene, shading.structure, graph, marks), [scene, graph, marks]);
  return useMemo(() => scene && palette && lights && { scene, palette, lights, shading }, [scene, palette, lights]);
}
