/** Graph: the whole model as nested scopes. */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isOpGraph } from "../data/ops";
import { plural } from "../format";
import type { ModeProps } from "./GraphPane";
import { ancestry, boxShowing, cardRect, grown, overlaps, type Scene, sceneRect } from "./scene";
import type { LayoutState } from "./useLayout";
import { usePicture } from "./usePicture";
import { Canvas, type CanvasActions } from "./view/Canvas";
import type { Camera } from "./view/camera";
import { nearestBox } from "./view/cursor";
import { type Crumb, Footer } from "./view/Footer";
import { Legend } from "./view/Legend";

/** The zoom under which a first picture shows a part of the graph, and not all of it too small to read. */
const READABLE = 0.7;

const indexOfKey = (scene: Scene, key: string | null) => scene.boxes.findIndex((box) => box.key === key);

/** Moves the camera with one box, so that it stays where it was on screen: the given one, or one near the middle. */
function holdStill(camera: Camera, before: Scene, after: Scene, key: string | null): boolean {
  const boxes = new Map(after.boxes.map((box) => [box.key, box]));
  const { x, y, width, height } = camera.window;
  const lasts = (box: number) => boxes.has(before.boxes[box].key);
  const old =
    before.boxes[indexOfKey(before, key)] ?? before.boxes[nearestBox(before, x + width / 2, y + height / 2, lasts)];
  const now = old && boxes.get(old.key);
  if (!now) return false;
  camera.jump(camera.shifted(now.x - old.x, now.y - old.y));
  if (!overlaps(cardRect(now), camera.window) && now.key === key) camera.show(cardRect(now));
  return true;
}

/** What Graph remembers while Focus shows. */
export interface Viewpoint {
  scene: Scene | null;
  graphName: string;
}

export function GraphMode(props: ModeProps & { state: LayoutState; viewpoint: Viewpoint }) {
  const { pane, camera, state, viewpoint, onPicture } = props;
  const { layout } = state;
  // While a reloaded graph is laid out, the last picture stays up with the numbers that belong to it.
  const current = layout?.structure === pane.structure;
  const held = useRef(props);
  if (current) held.current = props;
  const { measures, marks } = held.current;
  const usable = layout?.structure === measures.structure ? layout : null;
  const picture = usePicture(usable?.scene ?? null, usable?.graph ?? 0, measures, marks);
  onPicture(picture);

  const [cursorKey, setCursorKey] = useState<string | null>(null);
  const toggled = useRef<string | null>(null);
  const size = camera.size.value;
  const selected = picture?.scene.boxes[picture.lights.selectedBox];

  useLayoutEffect(() => {
    if (!picture || !usable || size.width === 0) return;
    const { scene } = picture;
    const graphName = usable.structure.graphs[usable.graph].name;
    const whole = sceneRect(scene);
    const before = viewpoint.scene;
    if (graphName !== viewpoint.graphName) camera.touched = false;
    if (before !== scene && usable.revealed && selected) {
      camera.touched = true;
      const around = selected.framed ? grown(selected, 12) : whole;
      camera.jump(camera.framing(around, selected.framed ? READABLE : 0.85, cardRect(selected)));
    } else if (!camera.touched || (before && before !== scene && !holdStill(camera, before, scene, toggled.current))) {
      // A grid and a list of layers are read from their start.
      const first = scene.boxes.reduce((top, box) => (box.y < top.y - 20 ? box : top), scene.boxes[0]);
      const start = (isOpGraph(usable.structure, usable.graph) && selected) || first;
      camera.jump(camera.framing(whole, READABLE, start && cardRect(start)));
    }
    Object.assign(viewpoint, { scene, graphName });
    toggled.current = null;
  }, [picture?.scene, size]);

  const { selection } = marks;
  const selectedName = selection?.kind === "op" ? measures.structure.ops.name[selection.op] : selection?.place;
  useLayoutEffect(() => {
    setCursorKey(null);
    if (selected && !overlaps(cardRect(selected), camera.window)) camera.show(cardRect(selected));
  }, [selectedName]);

  if (state.error)
    return (
      <p class="graph-message" role="alert">
        This graph could not be laid out: {state.error}
      </p>
    );
  if (!picture || !usable) return <p class="graph-message waiting">Laying out the graph…</p>;
  const { scene, palette, lights } = picture;
  if (scene.boxes.length === 0) return <p class="graph-message">This graph has no ops.</p>;

  const toggle = (box: number) => {
    const { key, open } = scene.boxes[box];
    const keys = pane.view.open ?? scene.open;
    toggled.current = key;
    camera.touched = true;
    setCursorKey(key);
    pane.onView({ open: keys.filter((other) => other !== key).concat(open ? [] : [key]) });
  };
  const pickOp = (op: number) => current && pane.onSelect({ kind: "op", op });
  const actions: CanvasActions = {
    pickOp,
    moveCursor: (box) => setCursorKey(scene.boxes[box].key),
    pick(box) {
      const { kind, place, key } = scene.boxes[box];
      setCursorKey(key);
      if (kind === "op") pickOp(palette.paints[box].slowestOp);
      else if (kind === "scope") pane.onSelect({ kind, graph: pane.graph, place });
    },
    activate(box) {
      if (scene.boxes[box].open !== null) return toggle(box);
      actions.pick(box);
      if (scene.boxes[box].kind === "op") pane.onView({ mode: "focus" });
    },
    leave(box) {
      const around = ancestry(scene, box).findLast((at) => scene.boxes[at].open);
      if (around !== undefined) toggle(around);
    },
    follow({ ends, incoming }) {
      const far = scene.boxes[boxShowing(scene, ends[incoming ? 0 : 1])];
      if (!far) return;
      camera.touched = true;
      setCursorKey(far.key);
      camera.show(cardRect(far));
    },
  };
  const cursor = indexOfKey(scene, cursorKey) >= 0 ? indexOfKey(scene, cursorKey) : lights.selectedBox;
  const inside = scene.boxes.findIndex((box) => box.parent === cursor);
  const crumbs = ancestry(scene, cursor).map((at): Crumb => {
    const box = scene.boxes[at];
    const go = () => {
      actions.pick(at);
      camera.steer(camera.framing(box));
    };
    return { text: box.card.title, go };
  });
  const graphName = usable.structure.graphs[usable.graph].name;
  return (
    <>
      <div class="graph-stage">
        <Canvas
          {...{ picture, camera, cursor, actions }}
          label={`Graph of ${graphName}. Arrow keys move, Enter opens.`}
        />
        {marks.tracing && marks.selection && (
          <p class="graph-note" role="status">
            {plural(lights.traced, "op")} {marks.tracing}
          </p>
        )}
      </div>
      <Footer crumbs={[{ text: graphName, go: props.fit }, ...crumbs]}>
        <Legend measures={measures} palette={palette} box={inside >= 0 ? inside : cursor} />
      </Footer>
    </>
  );
}
