import type { Line, Rect } from "../scene";

const ARROW = 7;
const CORNER = 5;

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

/** Straight stretches with rounded corners. */
function squarePaths(points: number[]): { stroke: string; head: string } {
  const corners = points.flatMap((x, at) => (at % 2 === 0 ? [[x, points[at + 1]]] : []));
  /** The point a little way from one corner towards another. */
  const towards = ([x, y]: number[], [toX, toY]: number[], by: number) => {
    const part = Math.min(0.5, by / (Math.abs(toX - x) + Math.abs(toY - y) || 1));
    return [x + (toX - x) * part, y + (toY - y) * part];
  };
  const turns = corners.slice(1, -1).map((corner, at) => {
    return `L${towards(corner, corners[at], CORNER)}Q${corner} ${towards(corner, corners[at + 2], CORNER)}`;
  });
  const [before, tip] = corners.slice(-2);
  const [dx, dy] = [0, 1].map((axis) => Math.sign(before[axis] - tip[axis]));
  const base = [tip[0] + dx * ARROW, tip[1] + dy * ARROW];
  const head = `M${tip}L${base[0] + 3.5 * dy} ${base[1] + 3.5 * dx}L${base[0] - 3.5 * dy} ${base[1] - 3.5 * dx}z`;
  return { stroke: `M${corners[0]}${turns.join("")}L${base}`, head };
}

/** A line's stroke, which stops short so that it meets its arrowhead upright, and that arrowhead. */
export function arrowPaths({ points, square }: Line): { stroke: string; head: string } {
  if (square) return squarePaths(points);
  const [x, y] = points.slice(-2);
  const back = y > points[1] ? -ARROW : ARROW;
  const short = points.map((value, at) => (at % 2 === 1 && value === y ? y + back : value));
  return { stroke: routePath(short), head: `M${x} ${y}l-3.5 ${back}h7z` };
}

export const rectPath = ({ x, y, width, height }: Rect) => `M${x} ${y}h${width}v${height}h${-width}z`;
