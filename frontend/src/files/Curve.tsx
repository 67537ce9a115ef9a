import { scaleLinear } from "d3-scale";
import type { TagValue } from "../data/wire";
import { formatCount, plural } from "../format";

interface Point {
  step: number;
  /** null for NaN and the infinities. */
  value: number | null;
}

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [420, 150, 52, 8, 20];
/** JSON has no number for these, so they come as text. */
const NOT_FINITE = ["nan", "inf", "-inf"];

export function pointsOf(values: TagValue[]): Point[] {
  return values.flatMap(({ step, value }): Point[] => {
    if (typeof value === "number") return [{ step, value }];
    return NOT_FINITE.includes(value) ? [{ step, value: null }] : [];
  });
}

function range(values: number[]): number[] {
  if (values.length === 0) return [0, 1];
  return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
}

/** The line breaks at each value that is not finite, and a red bar stands there. */
export function Curve({ points }: { points: Point[] }) {
  const finite = points.flatMap(({ value }) => value ?? []);
  const bad = points.filter(({ value }) => value === null);
  const x = scaleLinear(range(points.map(({ step }) => step)), [LEFT, WIDTH - 16]);
  const y = scaleLinear(range(finite), [HEIGHT - BOTTOM, TOP]).nice(3);
  const line = points.map(({ step, value }, at) => {
    if (value === null) return "";
    // "h0" makes a dot of a value that has no finite neighbour.
    return typeof points[at - 1]?.value === "number" ? `L${x(step)},${y(value)}` : `M${x(step)},${y(value)}h0`;
  });
  const bars = bad.map(({ step }) => `M${x(step)},${TOP}V${HEIGHT - BOTTOM}`);
  return (
    <figure class="curve">
      <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label="The values by step">
        {(finite.length > 0 ? y.ticks(3) : []).map((tick) => (
          <g key={tick} transform={`translate(0 ${y(tick)})`}>
            <line x1={LEFT} x2={WIDTH} />
            <text x={LEFT - 6} dy="0.35em" text-anchor="end">
              {y.tickFormat(3, "~g")(tick)}
            </text>
          </g>
        ))}
        {x
          .ticks(5)
          .filter(Number.isInteger)
          .map((tick) => (
            <text key={tick} x={x(tick)} y={HEIGHT - 4} text-anchor="middle">
              {tick}
            </text>
          ))}
        <path class="not-finite" d={bars.join("")} />
        <path class="finite" d={line.join("")} />
      </svg>
      {bad.length > 0 && (
        <figcaption>
          NaN or infinite at {formatCount(bad.length)} of {plural(points.length, "step")}, first at step {bad[0].step}.
        </figcaption>
      )}
    </figure>
  );
}
