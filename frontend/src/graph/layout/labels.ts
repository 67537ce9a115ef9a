import { type Line, overlaps, type Rect } from "../scene";
import { fitText, textWidth } from "../text";

const HEIGHT = 13;
const WIDEST = 150;

export const labelRect = ({ text, x, y }: NonNullable<Line["label"]>): Rect => {
  const width = textWidth(text, "small") + 6;
  return { x: x - width / 2, y: y - HEIGHT / 2, width, height: HEIGHT };
};

/** The point at `t` on the S-curve between two consecutive points of a route. */
function along(points: number[], segment: number, t: number): { x: number; y: number } {
  const [x0, y0, x1, y1] = points.slice(segment * 2);
  const down = 1.5 * t * (1 - t) + t ** 3;
  return { x: Math.round(x0 + (x1 - x0) * t * t * (3 - 2 * t)), y: Math.round(y0 + (y1 - y0) * down) };
}

/**
 * Puts a text on a route where it covers nothing in `taken`, and adds it there. With no such place it gets none; the
 * details pane has every shape.
 */
export function placeLabel(whole: string, points: number[], taken: Rect[], stops = [0.46, 0.2, 0.7]): Line["label"] {
  if (!whole) return null;
  const text = fitText(whole, "small", WIDEST);
  for (let segment = 0; segment < points.length / 2 - 1; segment++) {
    if (Math.abs(points[segment * 2 + 3] - points[segment * 2 + 1]) < 2 * HEIGHT) continue;
    for (const t of stops) {
      const label = { text, ...along(points, segment, t) };
      const rect = labelRect(label);
      if (taken.some((other) => overlaps(rect, other))) continue;
      taken.push(rect);
      return label;
    }
  }
  return null;
}
