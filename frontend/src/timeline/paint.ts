/** Draws the timeline. It reads signals, so an effect around it repaints on any change. */
import { scaleLinear } from "d3-scale";
import { dark, inkOn, mix, neutralColour, partColour } from "../colours";
import { shortName } from "../data/names";
import type { Timeline } from "../data/wire";
import { formatDuration, formatTick } from "../format";
import { opColour } from "../state/colouring";
import type { ReportState } from "../state/report";
import { deviceGaps } from "./idle";
import { shorten } from "./labels";
import { AXIS_HEIGHT, heightOf, LANE_HEIGHT, laneTop } from "./layout";
import type { TimelineModel } from "./model";
import { endOf, flattened } from "./slices";

export interface Viewport {
  width: number;
  height: number;
  scrollTop: number;
}

const SLICE_HEIGHT = LANE_HEIGHT - 1;
/** About the width of a letter. Measuring each label would cost more than drawing it. */
const LETTER_WIDTH = 5.9;
const SHORTEST_LABEL = 4;

function themeOf(canvas: HTMLCanvasElement) {
  const style = getComputedStyle(canvas);
  const read = (name: string) => style.getPropertyValue(`--${name}`);
  const [surface, border, muted, accent, critical, font] = [
    "surface",
    "border",
    "muted",
    "accent",
    "critical",
    "font",
  ].map(read);
  return {
    surface,
    border,
    muted,
    accent,
    critical,
    font,
    strong: read("border-strong"),
    paper: dark.value ? "#303030" : "#ffffff",
  };
}

function sceneOf(
  pen: CanvasRenderingContext2D,
  report: ReportState,
  model: TimelineModel,
  data: Timeline,
  viewport: Viewport,
) {
  const { from, to } = model.view.value;
  const { bands } = model.layout.value;
  const { slices } = data;
  const perUs = viewport.width / (to - from);
  const x = (us: number) => (us - from) * perUs;
  const y = (top: number) => AXIS_HEIGHT + top - viewport.scrollTop;
  /** Edges far outside the canvas are pulled in, where floats are still exact. */
  const box = (at: number) => {
    const band = bands[slices.track[at]];
    const left = Math.max(-10, x(slices.start_us[at]));
    const right = Math.min(viewport.width + 10, x(endOf(slices, at)));
    return { left, right, top: band ? y(laneTop(band, slices.depth[at])) : Number.NaN };
  };
  return { pen, report, model, data, ...viewport, from, to, bands, x, y, box, theme: themeOf(pen.canvas) };
}

type Scene = ReturnType<typeof sceneOf>;

function paintTracks({ pen, theme, bands, y, width, model }: Scene): void {
  pen.fillStyle = theme.border;
  for (const band of bands) if (band) pen.fillRect(0, y(band.top + heightOf(band)) + 1, width, 0.5);
  pen.fillStyle = theme.surface;
  for (const group of model.layout.value.groups) pen.fillRect(0, y(group.top), width, LANE_HEIGHT);
}

/** In a device's heading, above its streams. */
function paintIdle({ pen, model, data, theme, x, y, width }: Scene): void {
  for (const group of model.layout.value.groups) {
    const top = y(group.top) + 3;
    for (const gap of deviceGaps(data).get(group.name) ?? []) {
      const [left, right] = [Math.max(0, x(gap.from)), Math.min(width, x(gap.to))];
      if (right <= left) continue;
      pen.fillStyle = mix(partColour("host"), theme.paper, 0.6);
      pen.fillRect(left, top, right - left, LANE_HEIGHT - 5);
      const text = `idle ${formatDuration(gap.to - gap.from)}`;
      pen.fillStyle = inkOn(theme.paper);
      if (right - left > text.length * LETTER_WIDTH + 6) pen.fillText(text, left + 3, top + 10);
    }
  }
}

/** From the call on the host to the kernel that it launched. */
function paintLaunches({ pen, report, model, data, theme, box }: Scene): void {
  if (report.selection.value?.kind !== "op") return;
  Object.assign(pen, { strokeStyle: theme.accent, fillStyle: theme.accent, lineWidth: 1 });
  pen.setLineDash([4, 3]);
  for (const kernel of model.launched.value) {
    const [from, to] = [box(data.slices.launch[kernel]), box(kernel)];
    pen.stroke(new Path2D(`M${from.left} ${from.top}L${to.left} ${to.top + SLICE_HEIGHT}`));
    pen.fillRect(from.left - 1, from.top, Math.max(3, from.right - from.left), SLICE_HEIGHT);
  }
  pen.setLineDash([]);
}

/** Behind the slices, and only while they are far enough apart to help. */
function paintStepStarts({ pen, report, theme, x, width, height }: Scene): void {
  const starts = report.structure.steps
    .map((step) => Math.round(x(step.start_us)))
    .filter((left) => left > 0 && left < width);
  if (starts.length * 20 > width) return;
  pen.fillStyle = theme.strong;
  for (const left of starts) pen.fillRect(left, 0, 1, height);
}

function paintSlices({ pen, report, model, data, theme, from, to, bands, x, box, width, height }: Scene): void {
  const { slices, labels, titles } = data;
  const { hidden, uncoveredUntil } = flattened(slices);
  const isSeveral = report.selection.value !== null && report.selection.value.kind !== "op";
  const lit = report.highlighted.value ?? (isSeveral ? model.selectedOps.value : null);
  const critical = report.criticalOps.value;
  const plain = mix(neutralColour(), theme.paper, lit ? 0.5 : 0);
  const looks = new Map<string, { fill: string; rim: string; ink: string }>();
  const lookOf = (op: number) => {
    const isPlain = op < 0 || (lit !== null && !lit.has(op));
    const fill = isPlain ? plain : opColour(report, op);
    const look = looks.get(fill) ?? {
      fill,
      // A rim keeps pale slices visible, and neighbours apart.
      rim: mix(fill, inkOn(theme.paper), isPlain ? 0.12 : 0.25),
      ink: isPlain ? theme.muted : inkOn(fill),
    };
    looks.set(fill, look);
    return look;
  };
  // Of the many slivers in one pixel, one is enough.
  const lastSliver = new Map<number, number>();

  for (let at = 0; at < slices.op.length && slices.start_us[at] <= to; at++) {
    const open = bands[slices.track[at]]?.open;
    if (endOf(slices, at) < from || (hidden[at] && !open)) continue;
    const { left, right, top } = box(at);
    if (!(top > AXIS_HEIGHT - LANE_HEIGHT && top < height)) continue;
    const op = slices.op[at];
    if (right - left < 1 && !lit?.has(op) && !critical.has(op)) {
      if (lastSliver.get(top) === Math.floor(left)) continue;
      lastSliver.set(top, Math.floor(left));
    }
    const { fill, rim, ink } = lookOf(op);
    const drawn = Math.max(1, right - left);
    pen.fillStyle = rim;
    pen.fillRect(left, top, drawn, SLICE_HEIGHT);
    pen.fillStyle = fill;
    if (drawn > 2) pen.fillRect(left + 0.5, top + 0.5, drawn - 1, SLICE_HEIGHT - 1);

    const textLeft = Math.max(0, left) + 3;
    const textRight = Math.min(width, open ? right : x(uncoveredUntil[at]));
    const letters = Math.floor((textRight - textLeft - 2) / LETTER_WIDTH);
    if (letters >= SHORTEST_LABEL) {
      const text = op < 0 ? (titles[slices.label[at]] ?? labels[slices.label[at]]) : shortName(report.structure, op);
      pen.fillStyle = ink;
      pen.fillText(shorten(text, letters), textLeft, top + SLICE_HEIGHT / 2 + 4, textRight - textLeft - 2);
    }
    if (critical.has(op)) {
      pen.fillStyle = theme.critical;
      pen.fillRect(left, top + SLICE_HEIGHT - 2, drawn, 4);
    }
  }
}

/** Veils all but the lit part of the budget. */
function paintLitPart({ pen, model, theme, x, width, height }: Scene): void {
  const spans = model.litSpans.value;
  if (!spans) return;
  const [veil, light] = [new Path2D(), new Path2D()];
  let reached = 0;
  spans.start_us.forEach((start, at) => {
    const [left, right] = [Math.max(reached, x(start)), Math.min(width, x(spans.end_us[at]))];
    if (right <= left) return;
    veil.rect(reached, 0, left - reached, height);
    light.rect(left, 0, right - left, height);
    reached = right;
  });
  veil.rect(reached, 0, width - reached, height);
  Object.assign(pen, { fillStyle: theme.paper, globalAlpha: 0.7 }).fill(veil);
  Object.assign(pen, { fillStyle: partColour(spans.part), globalAlpha: 0.35 }).fill(light);
  pen.globalAlpha = 1;
}

function paintSelection({ pen, report, model, theme, box, width }: Scene): void {
  const current = model.current.value;
  pen.fillStyle = theme.accent;
  if (report.selection.value?.kind !== "op") return;
  for (const at of model.selected.value) {
    const { left, right, top } = box(at);
    if (right < 0 || left > width) continue;
    const outline = (colour: string, thickness: number, inset: number) => {
      Object.assign(pen, { strokeStyle: colour, lineWidth: thickness });
      pen.strokeRect(left + inset, top + inset, Math.max(2, right - left) - 2 * inset, SLICE_HEIGHT - 2 * inset);
    };
    // A pale line parts the outline from a hot fill.
    if (right - left > 8) outline(theme.paper, 1, 1);
    outline(theme.accent, at === current ? 2.5 : 1.25, at === current ? -0.75 : 0);
  }
  if (current === null) return;
  const target = box(current);
  const [endX, endY] = [target.left - 1, target.top + SLICE_HEIGHT / 2];
  pen.lineWidth = 1.25;
  for (const at of model.producers.value) {
    const { right, top } = box(at);
    const [startX, startY] = [Math.max(-10, right), top + SLICE_HEIGHT / 2];
    if (target.left > width + 10 && startX > width) continue;
    // On its own lane an arrow arches, or it would strike through the labels.
    const arch = top === target.top ? -LANE_HEIGHT * 0.8 : 0;
    const bend = Math.max(14, Math.abs(endX - startX) / 3);
    pen.beginPath();
    pen.moveTo(startX, startY);
    pen.bezierCurveTo(startX + bend, startY + arch, endX - bend, endY + arch, endX - 4, endY);
    const touches = top === target.top && endX - startX < 12;
    if (target.right >= 0 && !touches) pen.stroke();
    pen.fill(new Path2D(`M${startX - 2.5} ${startY}a2.5 2.5 0 1 0 0-.01zM${endX} ${endY}l-7 -4v8z`));
  }
}

function paintAxis({ pen, theme, from, to, x, width }: Scene): void {
  pen.fillStyle = theme.surface;
  pen.fillRect(0, 0, width, AXIS_HEIGHT);
  const ticks = scaleLinear([from, to], [0, width]).ticks(Math.max(2, width / 120));
  for (const tick of ticks) {
    pen.fillStyle = theme.strong;
    pen.fillRect(Math.round(x(tick)), AXIS_HEIGHT - 9, 1, 9);
    pen.fillStyle = theme.muted;
    const text = formatTick(tick, (ticks[1] ?? to) - ticks[0]);
    if (x(tick) + 4 + text.length * LETTER_WIDTH < width) pen.fillText(text, x(tick) + 4, 14);
  }
  pen.fillStyle = theme.border;
  pen.fillRect(0, AXIS_HEIGHT - 1, width, 1);
}

export function paint(canvas: HTMLCanvasElement, report: ReportState, model: TimelineModel, viewport: Viewport): void {
  const pen = canvas.getContext("2d");
  const data = model.data.value;
  if (!pen || !data || viewport.width <= 0) return;
  const [width, height] = [viewport.width, viewport.height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, viewport.width, viewport.height);
  const scene = sceneOf(pen, report, model, data, viewport);
  pen.font = `11px ${scene.theme.font}`;
  const back = [paintTracks, paintIdle, paintStepStarts, paintSlices, paintLitPart];
  for (const layer of [...back, paintLaunches, paintSelection, paintAxis]) layer(scene);
}
