/** Far out, where cards are plain boxes, the largest keep their names at a size that can be read. */
import { overlaps, type Rect, type Scene } from "../scene";
import { fitText, textWidth } from "../text";
import type { Lights } from "./lights";
import type { Palette } from "./paint";

const MOST_NAMES = 24;
/** On screen. */
const [FONT_SIZE, HEIGHT, WIDEST] = [12, 17, 190];

interface Props {
  picture: { scene: Scene; palette: Palette; lights: Lights };
  boxes: number[];
  zoom: number;
}

export function FarNames({ picture, boxes, zoom }: Props) {
  const { scene, palette, lights } = picture;
  const area = (at: number) => scene.boxes[at].width * scene.boxes[at].height;
  const isSelected = (at: number) => Number(at === lights.selectedBox);
  // The costliest first, and with no times the widest and highest.
  const ranked = boxes.toSorted(
    (a, b) => isSelected(b) - isSelected(a) || palette.paints[b].us - palette.paints[a].us || area(b) - area(a),
  );
  const named: (Rect & { at: number; text: string })[] = [];
  for (const at of ranked.slice(0, 20 * MOST_NAMES)) {
    const { x, y, card, framed } = scene.boxes[at];
    const text = fitText(card.title, "figure", WIDEST);
    const [width, height] = [(textWidth(text, "figure") + 8) / zoom, HEIGHT / zoom];
    const rect = framed
      ? { x, y, width, height }
      : { x: x + (card.width - width) / 2, y: y + (card.height - height) / 2, width, height };
    if (named.length < MOST_NAMES && !named.some((other) => overlaps(rect, other))) named.push({ ...rect, at, text });
  }
  return named.map(({ at, text, ...rect }) => (
    <g key={at} class="gk-name">
      <rect {...rect} rx={3 / zoom} fill={palette.paints[at].fill} />
      <text
        x={rect.x + rect.width / 2}
        y={rect.y + 12.5 / zoom}
        font-size={FONT_SIZE / zoom}
        fill={palette.paints[at].ink}
      >
        {text}
      </text>
    </g>
  ));
}
