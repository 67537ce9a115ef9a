import { memo } from "preact/compat";
import { inkOn } from "../../colours";
import { formatPercent } from "../../format";
import { FIGURE_HEIGHT, LINE_HEIGHT, PADDING, TOGGLE_WIDTH } from "../layout/cards";
import type { Box, Card as CardShape, Chip } from "../scene";
import { fitText, textWidth } from "../text";
import type { Paint } from "./paint";

const RADIUS = 5;

/** What tests, benchmarks and the pointer find a box by. */
export const boxData = (box: Box, index: number, light: string) => ({
  "data-box": index,
  "data-key": box.key,
  "data-kind": box.kind,
  "data-place": box.place,
  "data-open": box.open === null ? undefined : String(box.open),
  "data-light": light || undefined,
});

export const subtitleOf = ({ card }: Box, { caption }: Paint) => [card.subtitle, caption].filter(Boolean).join(" · ");

export function describeBox(box: Box, paint: Paint): string {
  const [{ kind, place, card, open }, { spoken, note }] = [box, paint];
  const name = kind === "op" && !card.title.includes("×") ? place : card.title;
  return [name, subtitleOf(box, paint), spoken, note, open === null ? "" : open ? "open" : "closed"]
    .filter(Boolean)
    .join("\n");
}

function Figures({ card, paint }: { card: CardShape; paint: Paint }) {
  const { figure, share, note } = paint;
  const y = card.headHeight - FIGURE_HEIGHT / 2 + 1;
  const right = card.width - PADDING;
  if (!figure) {
    return (
      <text class="gn-body gn-note" x={PADDING} y={y}>
        {fitText(note, "body", right - PADDING, 0.9)}
      </text>
    );
  }
  const last = share === null ? note : formatPercent(share);
  const barStart = PADDING + Math.max(52, textWidth(figure, "figure")) + 6;
  const barWidth = right - Math.max(34, textWidth(last, "body")) - 6 - barStart;
  return (
    <>
      <text class="gn-figure" x={PADDING} y={y}>
        {figure}
      </text>
      {share !== null && barWidth > 12 && (
        <>
          <rect class="gn-track" x={barStart} y={y - 6} width={barWidth} height={4} />
          <rect class="gn-share" x={barStart} y={y - 6} width={Math.max(1, barWidth * share)} height={4} />
        </>
      )}
      <text class="gn-body gn-end" x={right} y={y}>
        {last}
      </text>
    </>
  );
}

function InputChip({ chip, fill, light }: { chip: Chip; fill: string | null; light: string }) {
  const { x, y, width, height } = chip;
  return (
    <g class={`gn-chip ${chip.kind}`} data-chip={chip.ops[0]} data-light={light || undefined}>
      <title>{chip.hint}</title>
      <rect
        x={x}
        y={y}
        width={width}
        height={height}
        rx={chip.kind === "variable" ? 3 : 8}
        style={fill ? { fill } : {}}
      />
      <text x={x + width / 2} y={y + 12} style={fill ? { fill: inkOn(fill) } : {}}>
        {chip.text}
      </text>
    </g>
  );
}

export interface BoxProps {
  box: Box;
  index: number;
  paint: Paint;
  light: string;
}

interface CardProps extends BoxProps {
  chipFill(ops: number[]): string | null;
  chipLight(ops: number[]): string;
}

export const Card = memo(({ box, index, paint, light, chipFill, chipLight }: CardProps) => {
  const { card } = box;
  const { width, height, headHeight } = card;
  const indent = box.open === null ? 0 : TOGGLE_WIDTH;
  const room = width - 2 * PADDING;
  const titleY = 18 + (card.path ? LINE_HEIGHT - 1 : 0);
  const subtitle = subtitleOf(box, paint);
  const hasFigures = headHeight > titleY + (subtitle || box.frame ? LINE_HEIGHT : 0) + LINE_HEIGHT;
  const sheets = box.copies > 1 && !box.framed ? [6, 3] : [];
  return (
    <g
      class={`gn ${box.kind}${paint.muted ? " idle" : ""}`}
      transform={`translate(${box.x} ${box.y})`}
      {...boxData(box, index, light)}
    >
      <title>{describeBox(box, paint)}</title>
      {sheets.map((by) => (
        <rect key={by} class="gn-sheet" x={by} y={by} width={width} height={height} rx={RADIUS} fill={paint.fill} />
      ))}
      {light && <rect class="gn-halo" x={-3} y={-3} width={width + 6} height={height + 6} rx={RADIUS + 3} />}
      {height > headHeight && <rect class="gn-tray" width={width} height={height} rx={RADIUS} />}
      <rect class="gn-head" width={width} height={headHeight} rx={RADIUS} fill={paint.fill} />
      {height > headHeight && <rect y={headHeight - RADIUS} width={width} height={RADIUS} fill={paint.fill} />}
      <rect class="gn-outline" width={width} height={height} rx={RADIUS} />
      <g class="gn-ink" fill={paint.ink}>
        {card.path && (
          <text class="gn-small" x={PADDING} y={16}>
            {fitText(card.path, "small", room, 0.25)}
          </text>
        )}
        <text class="gn-title" x={PADDING + indent} y={titleY}>
          {fitText(card.title, "title", room - indent)}
        </text>
        {subtitle && (
          <text class="gn-body" x={PADDING} y={titleY + LINE_HEIGHT}>
            {fitText(subtitle, "body", room)}
          </text>
        )}
        {hasFigures && <Figures card={card} paint={paint} />}
        {box.open !== null && (
          <g class="gn-toggle" data-toggle="">
            <rect class="gn-target" width={PADDING + TOGGLE_WIDTH} height={26} />
            <rect class="gn-button" x={PADDING - 0.5} y={6.5} width={14} height={14} rx={3} />
            <path stroke={paint.ink} d={`M${PADDING + 3} 13.5h7${box.open ? "" : "m-3.5 -3.5v7"}`} />
          </g>
        )}
      </g>
      {card.chips.map((chip) => (
        <InputChip key={`${chip.x} ${chip.y}`} chip={chip} fill={chipFill(chip.ops)} light={chipLight(chip.ops)} />
      ))}
      {paint.added && (
        <g class="gn-badge">
          <rect x={width - 44} y={-9} width={40} height={14} rx={7} />
          <text x={width - 24} y={1.5}>
            added
          </text>
        </g>
      )}
    </g>
  );
});
