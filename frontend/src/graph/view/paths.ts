import type { Line, Rect } from "../scene";

const ARROW = 7;

/** Straight where a route keeps its x, and an S-curve where it changes it. */
export function routePath(points: number[]): string {
  let path = `M${points[0]} ${points[1]}`;
  for (let at = 2; at < points.length; at += 2) {
    const [x0, y0, x1, y1] = points.slice(at - 2, at + 2);
    const middle = (y0 + y1) / 2;
    path += x0 === x1 ? `V${y1}` : `C${x0} ${middle} ${x1} ${middle} ${x1} ${y1}`;
  }
  return path;
}

/** A line's stroke, which stops short so that it meets its arrowhead upright, and that arrowhead. */
export function arrowPaths({ points }: Line): { stroke: string; head: string } {
  const [x, y] = points.slice(-2);
  const back = y > points[1] ? -ARROW : ARROW;
  const short = points.map((value, at) => (at % 2 === 1 && value === y ? y + back : value));
  return { stroke: routePath(short), head: `M${x} ${y}l-3.5 ${back}h7z` };
}

export const rectPath = ({ x, y, width, height }: Rect) => `M${x} ${y}h${width}v${height}h${-width}z`;
