import { scaleLinear } from "d3-scale";
import { useStore } from "../state/store";
import { useReloaded } from "../ui/hooks";
import { Pending } from "../ui/Message";
import { Listing } from "./Listing";

const [WIDTH, HEIGHT, LEFT, BOTTOM] = [420, 150, 52, 20];

function Curve({ points }: { points: { step: number; value: number }[] }) {
  const range = (values: number[]) => [
    values.reduce((a, b) => Math.min(a, b)),
    values.reduce((a, b) => Math.max(a, b)),
  ];
  const x = scaleLinear(range(points.map(({ step }) => step)), [LEFT, WIDTH - 16]);
  const y = scaleLinear(range(points.map(({ value }) => value)), [HEIGHT - BOTTOM, 8]).nice(3);
  return (
    <svg class="curve" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label="The values by step">
      {y.ticks(3).map((tick) => (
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
      <polyline points={points.map(({ step, value }) => `${x(step)},${y(value)}`).join(" ")} />
    </svg>
  );
}

export function TagValues({ run, tag }: { run: string; tag: string }) {
  const { source } = useStore();
  const resource = useReloaded(() => source.tagValues(run, tag), [run, tag]);
  const values = resource.data.value;
  if (!values) return <Pending of={resource} />;
  const points = values.flatMap(({ step, value }) => (typeof value === "number" ? [{ step, value }] : []));
  return (
    <div class="tag-values">
      <Listing
        title="Values"
        items={values}
        columns={{
          "#Step": ({ step }) => step,
          Written: ({ wall_time }) => new Date(wall_time * 1000).toLocaleString(),
          Value: ({ value }) =>
            typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(7)) : value,
        }}
      />
      {points.length > 1 && <Curve points={points} />}
    </div>
  );
}
