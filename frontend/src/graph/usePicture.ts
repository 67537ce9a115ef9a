import { useMemo } from "preact/hooks";
import { colouringMeasure, dark } from "../colours";
import { isWhole } from "../data/measures";
import { useJob } from "../ui/hooks";
import type { Scene } from "./scene";
import type { Picture } from "./view/Drawing";
import { lightScene, type Marks } from "./view/lights";
import { paintScene, type Shading } from "./view/paint";

/** Paints and lights a scene, each only when what it rests on changes. The last stays while a large one is painted. */
export function usePicture(scene: Scene | null, graph: number, shading: Shading, marks: Marks): Picture | null {
  const measure = colouringMeasure(shading.times, shading.colour);
  const hasValues = !measure || isWhole(measure);
  const painted = useJob(() => scene && paint(scene, shading), [scene, shading, dark.value, hasValues]);
  const lights = useMemo(
    () => painted && lightScene(painted.scene, painted.shading.structure, graph, marks),
    [painted?.scene, graph, marks],
  );
  return useMemo(() => painted && lights && { ...painted, lights }, [painted, lights]);
}

function* paint(scene: Scene, shading: Shading) {
  return { scene, shading, palette: yield* paintScene(scene, shading) };
}
