import { greatest, sum } from "../collections";
import type { Rect } from "../scene";

type Size = Pick<Rect, "width" | "height">;

export const PART_GAP = 20;
/** Panes are wider than they are high. */
const ASPECT = 1.4;

/** Each goes in turn to the highest place that is free, and there to the left: rows, where sizes are alike. */
function fill(sizes: Size[], room: number): Rect[] {
  const placed: Rect[] = [];
  const lefts = new Set([0]);
  for (const { width, height } of sizes) {
    let best = { x: 0, y: Number.POSITIVE_INFINITY };
    for (const x of lefts) {
      if (x > 0 && x + width > room) continue;
      let y = 0;
      for (const other of placed) {
        const above = other.x < x + width + PART_GAP && x < other.x + other.width + PART_GAP;
        if (above) y = Math.max(y, other.y + other.height + PART_GAP);
      }
      if (y < best.y || (y === best.y && x < best.x)) best = { x, y };
    }
    placed.push({ ...best, width, height });
    lefts.add(best.x + width + PART_GAP);
  }
  return placed;
}

/** Packs into about a pane's shape, or narrower where there is height to use anyway. */
export function pack(sizes: Size[], freeHeight = 0): Size & { corners: [number, number][] } {
  const area = sum(sizes.map(({ width, height }) => (width + PART_GAP) * (height + PART_GAP)));
  const tallest = Math.max(freeHeight, greatest(sizes.map(({ height }) => height)));
  const widest = greatest(sizes.map(({ width }) => width));
  const room = Math.min(Math.sqrt(area * ASPECT), area / (tallest + PART_GAP)) + Math.min(widest, 250) * 0.6;
  const placed = fill(sizes, Math.max(widest, room));
  return {
    width: greatest(placed.map(({ x, width }) => x + width)),
    height: greatest(placed.map(({ y, height }) => y + height)),
    corners: placed.map(({ x, y }) => [x, y]),
  };
}
