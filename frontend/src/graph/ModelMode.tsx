/** Model: the layers with the data between them, each with its forward and backward time. */
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { nodeNamed } from "../data/model";
import type { ModeProps } from "./mode";
import { Entries } from "./model/entries";
import type { Entry } from "./model/entry";
import { modelScene } from "./model/layout";
import { firstOpen, keysAround } from "./model/opening";
import { ancestry, cardRect, indexOfKey, sceneRect } from "./scene";
import { ghostsOf } from "./simplify/source";
import { usePicking } from "./usePicking";
import { usePicture } from "./usePicture";
import { Canvas, type CanvasActions } from "./view/Canvas";
import { Footer } from "./view/Footer";
import { Legend } from "./view/Legend";

export function ModelMode({ pane, camera, shading, marks, fit, onPicture }: ModeProps) {
  const { structure, comparison, selection, view } = pane;
  const ghosts = useMemo(() => ghostsOf(comparison), [comparison]);
  const { top } = useMemo(() => new Entries(structure, ghosts), [structure, ghosts]);
  const open = useMemo(() => view.unfolded ?? firstOpen(structure, top), [view.unfolded, top]);
  const room = camera.size.value;
  const scene = useMemo(() => modelScene(structure, top, { open, ghosts: ghosts.length, room }), [top, open, room]);
  const picture = usePicture(scene, pane.graph, shading, marks);
  onPicture(picture);
  const pick = usePicking(pane, picture);
  const [cursorKey, setCursorKey] = useState<string | null>(null);
  const [opened, setOpened] = useState<string | null>(null);

  // A layer that is chosen elsewhere comes out of its groups. An op stays in its layer.
  const layer = selection?.kind === "layer" ? nodeNamed(structure, selection.name) : -1;
  useLayoutEffect(() => {
    const is = ({ kind, nodes }: Entry) => kind !== "group" && nodes[0] === layer;
    const closed = keysAround(top, ({ nodes }) => nodes.includes(layer), is).filter((key) => !open.includes(key));
    if (closed.length > 0) pane.onView({ unfolded: [...open, ...closed] }, "replace");
  }, [layer]);

  const selected = scene.boxes[picture?.lights.selectedBox ?? -1];
  useLayoutEffect(() => {
    camera.bounds = sceneRect(scene);
    if (room.width === 0) return;
    const wanted = scene.boxes[indexOfKey(scene, opened)] ?? (selected && cardRect(selected));
    camera.scrollTo(wanted, !camera.touched);
  }, [scene, selected?.key]);
  useLayoutEffect(() => {
    setCursorKey(null);
    setOpened(null);
  }, [JSON.stringify(selection)]);
  if (!picture) return null;

  function toggle(box: number) {
    const { key, open: isOpen } = scene.boxes[box];
    setCursorKey(key);
    setOpened(key);
    pane.onView({ unfolded: open.filter((other) => other !== key).concat(isOpen ? [] : [key]) });
  }
  const actions: CanvasActions = {
    pick,
    pickOp: (op) => pane.onSelect({ kind: "op", op }),
    moveCursor: (box) => setCursorKey(scene.boxes[box].key),
    activate(box) {
      if (scene.boxes[box].open !== null) return toggle(box);
      pick(box);
      if (scene.boxes[box].kind === "op") pane.onView({ mode: "focus" });
    },
    leave(box) {
      const around = ancestry(scene, box).findLast((at) => scene.boxes[at].open);
      if (around !== undefined) toggle(around);
    },
  };
  const cursor = indexOfKey(scene, cursorKey) >= 0 ? indexOfKey(scene, cursorKey) : picture.lights.selectedBox;
  const crumbs = ancestry(scene, cursor).map((at) => ({ text: scene.boxes[at].card.title, go: () => pick(at) }));
  const hasEdges = structure.model.some(({ inputs }) => inputs.length > 0);
  const whole = { text: hasEdges ? "Whole model" : "In the order in which it ran: no edges were logged", go: fit };
  return (
    <>
      <div class="graph-stage">
        <Canvas {...{ picture, camera, cursor, actions }} label="The model's layers. Arrow keys move, Enter opens." />
      </div>
      <Footer crumbs={[whole, ...crumbs]}>
        <Legend picture={picture} box={-1} />
      </Footer>
    </>
  );
}
