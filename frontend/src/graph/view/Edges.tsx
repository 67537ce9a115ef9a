import { memo } from "preact/compat";
import { labelRect } from "../layout/labels";
import { STUB_ARROW } from "../layout/stubs";
import type { Line, Stub } from "../scene";
import { arrowPaths } from "./paths";

export const Edge = memo(({ line, light }: { line: Line; light: string }) => {
  const { stroke, head } = arrowPaths(line);
  return (
    <g class={line.control ? "ge control" : "ge"} data-light={light || undefined}>
      <path class="ge-stroke" d={stroke} />
      <path class="ge-head" d={head} />
    </g>
  );
});

export const EdgeLabel = memo(({ label, light }: { label: NonNullable<Line["label"]>; light: string }) => (
  <g class="ge-label" data-light={light || undefined}>
    <rect {...labelRect(label)} rx={3} />
    <text x={label.x} y={label.y + 3.5}>
      {label.text}
    </text>
  </g>
));

export const EdgeStub = memo(({ stub, index, light }: { stub: Stub; index: number; light: string }) => {
  const { x, y, width, height } = stub;
  const [start, middle] = [stub.incoming ? x + width : x - STUB_ARROW, y + height / 2];
  return (
    <g class={`ge gs ${stub.kind}`} data-stub={index} data-light={light || undefined}>
      <title>{stub.hint}</title>
      {stub.kind === "cut" && (
        <>
          <path class="ge-stroke" d={`M${start} ${middle}h${STUB_ARROW - 5}`} />
          <path class="ge-head" d={`M${start + STUB_ARROW} ${middle}l-6 -3v6z`} />
        </>
      )}
      <rect x={x} y={y} width={width} height={height} rx={height / 2} />
      <text x={x + width / 2} y={middle + 3.5}>
        {stub.text}
      </text>
    </g>
  );
});
