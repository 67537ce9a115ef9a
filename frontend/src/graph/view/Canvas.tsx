/** A picture that pans, zooms and answers the pointer and the keyboard. */
import { useComputed } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { cardRect, grown, type Rect, type Stub } from "../scene";
import { FONT_FAMILY } from "../text";
import { describeBox } from "./Card";
import type { Camera } from "./camera";
import { boxTowards, type Heading, nearestBox } from "./cursor";
import { Drawing, type Picture } from "./Drawing";
import { Minimap, ScrollMark } from "./Minimap";

export interface CanvasActions {
  pick(box: number): void;
  /** A double click, or Enter. */
  activate(box: number): void;
  pickOp(op: number): void;
  follow?(stub: Stub): void;
  /** Shift and Enter, or a double click with Shift. */
  enter?(box: number): void;
  /** Backspace. */
  leave?(box: number): void;
  moveCursor(box: number): void;
}

interface CanvasProps {
  picture: Picture;
  camera: Camera;
  label: string;
  /** The box that the keys act on, or -1. */
  cursor: number;
  actions: CanvasActions;
}

const HEADINGS: Record<string, Heading> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
export const ZOOM_STEP = 1.4;
const ZOOM_KEYS: Record<string, number> = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };

/** Draws a margin around the screen, in steps, so that most frames of a pan or a zoom change only a transform. */
function InView({ picture, camera }: Pick<CanvasProps, "picture" | "camera">) {
  const stepped = useComputed(() => {
    const { x, y, width, height } = camera.window;
    const zoom = 2 ** (Math.round(Math.log2(camera.transform.value.k) * 3) / 3);
    const step = 200 / zoom;
    const [left, top] = [Math.floor(x / step - 0.3), Math.floor(y / step - 0.3)];
    const [right, bottom] = [Math.ceil((x + width) / step + 0.3), Math.ceil((y + height) / step + 0.3)];
    return JSON.stringify({
      zoom,
      x: left * step,
      y: top * step,
      width: (right - left) * step,
      height: (bottom - top) * step,
    });
  }).value;
  const window: Rect & { zoom: number } = useMemo(() => JSON.parse(stepped), [stepped]);
  return <Drawing picture={picture} window={window} zoom={window.zoom} />;
}

function dataAt(event: Event, name: string): number | null {
  const value = (event.target as Element).closest(`[data-${name}]`)?.getAttribute(`data-${name}`);
  return value === undefined || value === null ? null : Number(value);
}

export function Canvas({ picture, camera, label, cursor, actions }: CanvasProps) {
  const { scene, palette } = picture;
  const svg = useRef<SVGSVGElement>(null);
  const clicked = useRef(scene);
  const transform = useComputed(() => camera.transform.value.toString());
  useLayoutEffect(() => (svg.current ? camera.attach(svg.current) : undefined), [camera]);

  const onClick = (event: MouseEvent) => {
    const [box, chip, stub] = ["box", "chip", "stub"].map((name) => dataAt(event, name));
    if (event.detail > 1) return;
    clicked.current = scene;
    if (chip !== null) actions.pickOp(chip);
    else if (stub !== null) actions.follow?.(scene.stubs[stub]);
    else if (box !== null) (dataAt(event, "toggle") === null ? actions.pick : actions.activate)(box);
  };
  const onDoubleClick = (event: MouseEvent) => {
    // The first click may have changed what lies under the second.
    if (event.detail > 1 && clicked.current !== scene) return;
    const box = dataAt(event, "box");
    if (box !== null && dataAt(event, "toggle") === null) ((event.shiftKey && actions.enter) || actions.activate)(box);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const heading = HEADINGS[event.key];
    const { x, y, width, height } = camera.window;
    if (heading && event.shiftKey) camera.steer(camera.shifted((heading[0] * width) / 3, (heading[1] * height) / 3));
    else if (heading) {
      const next = cursor < 0 ? nearestBox(scene, x + width / 2, y + height / 2) : boxTowards(scene, cursor, heading);
      if (next >= 0) {
        actions.moveCursor(next);
        camera.show(cardRect(scene.boxes[next]));
      }
    } else if (event.key in ZOOM_KEYS) camera.steer(camera.zoomed(ZOOM_KEYS[event.key]));
    else if (event.key === "Enter" && cursor >= 0) ((event.shiftKey && actions.enter) || actions.activate)(cursor);
    else if (event.key === " " && cursor >= 0) actions.pick(cursor);
    else if (event.key === "Backspace" && cursor >= 0) actions.leave?.(cursor);
    else return;
    event.preventDefault();
  };

  const at = scene.boxes[cursor];
  return (
    <>
      <div
        class="graph-canvas"
        role="application"
        aria-label={label}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: an application takes the keys itself
        tabIndex={0}
        onKeyDown={onKeyDown}
        onClick={onClick}
        onDblClick={onDoubleClick}
      >
        <svg ref={svg} class="graph-drawing" font-family={FONT_FAMILY} aria-hidden="true">
          <g transform={transform}>
            <InView picture={picture} camera={camera} />
            {at && <rect class="graph-cursor" {...grown(cardRect(at), 6)} rx={10} />}
          </g>
        </svg>
        <div class="graph-spoken" aria-live="polite">
          {at && describeBox(at, palette.paints[cursor])}
        </div>
      </div>
      {scene.boxes[0]?.card.isRow ? <ScrollMark camera={camera} /> : <Minimap picture={picture} camera={camera} />}
    </>
  );
}
