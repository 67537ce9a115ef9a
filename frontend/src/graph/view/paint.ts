/** The colour and the figures of each box. */
import {
  dark,
  deviceColour,
  heatColour,
  inkOn,
  mix,
  neutralColour,
  STATUS_LABELS,
  statusColour,
  verdictColour,
} from "../../colours";
import type { Times } from "../../data/ops";
import type { Comparison, Status, Structure } from "../../data/wire";
import { formatChange, formatDuration } from "../../format";
import { greatest, groupBy } from "../collections";
import type { ColourBy } from "../props";
import type { Box, Scene } from "../scene";
import { leafOf } from "../text";
import { commonest, statusOf, type Tally, tallyBoxes } from "./tally";

export interface Paint {
  fill: string;
  ink: string;
  /** The time that the hottest colour stands for, here and on the boxes beside it. */
  scaleUs: number;
  status: Status | null;
  device: number;
  /** Its time, or "". */
  figure: string;
  /** Of all op time; null where `note` takes the bar's place. */
  share: number | null;
  note: string;
  /** It did not run. */
  muted: boolean;
  added: boolean;
  /** What a click selects. */
  slowestOp: number;
}

export interface Palette {
  paints: Paint[];
  /** The fill of a folded op's chip, where it has time. */
  chipFill(ops: number[]): string | null;
  greatestChangeUs: number;
}

export interface Measures {
  structure: Structure;

  times: Times;
  /** Whether the times have loaded. */
  timed: boolean;
  comparison: Comparison | null;
  colour: ColourBy;
}

const DID_NOT_RUN: (Status | null)[] = ["unused", "not_taken", "optimized_away"];

const paper = () => (dark.value ? "#303030" : "#ffffff");

export function changeColour(changeUs: number, greatestUs: number): string {
  if (changeUs === 0) return verdictColour("same");
  const strength = 0.25 + 0.75 * Math.sqrt(Math.min(1, Math.abs(changeUs) / greatestUs));
  return mix(verdictColour("same"), verdictColour(changeUs > 0 ? "slower" : "faster"), strength);
}

/** Why a box shows no time. */
function noteOf(box: Box, tally: Tally, status: Status | null, { structure, timed }: Measures): string {
  const kernel = structure.ops.fused_into[box.op] ?? -1;
  if (status === "fused" && kernel >= 0 && box.copies === 1) return `fused into ${leafOf(structure.ops.name[kernel])}`;
  if (status === null) return timed && box.kind === "scope" ? "no ops recorded" : "";
  if (status !== "ran") return STATUS_LABELS[status];
  if (!timed) return "";
  if (tally.hostUs > 0) return `${formatDuration(tally.hostUs)} on the host`;
  return tally.runs > 0 ? "too short to time" : "not in these steps";
}

export function paintScene(scene: Scene, measures: Measures): Palette {
  const { structure, times, comparison, colour } = measures;
  const tallies = tallyBoxes(scene, structure, times, comparison);
  // Scopes outgrow the slowest op, so that they would all be one colour on its scale.
  const scales = new Map(
    [...groupBy(scene.boxes.keys(), (box) => scene.boxes[box].parent)].map(([parent, boxes]) => [
      parent,
      greatest([times.greatest, ...boxes.map((box) => tallies[box].us)]),
    ]),
  );
  const changes = comparison?.ops.filter(({ verdict }) => verdict !== "same" && verdict !== "removed") ?? [];
  const greatestChangeUs = greatest(changes.map((change) => Math.abs(change.after_us - change.before_us)));

  const paints = scene.boxes.map((box, at): Paint => {
    const tally = tallies[at];
    const status = statusOf(tally);
    const device = commonest(tally.devices) ?? -1;
    const muted = DID_NOT_RUN.includes(status);
    const added = tally.added > 0 && tally.added === tally.compared;
    const kernel = status === "fused" ? structure.ops.fused_into[box.op >= 0 ? box.op : tally.slowestOp] : -1;
    const scaleUs = scales.get(box.parent) ?? 0;
    const heat = () => {
      if (tally.us > 0) return heatColour(tally.us, scaleUs);
      return kernel >= 0 ? mix(heatColour(times.mean[kernel], scaleUs), paper(), 0.55) : neutralColour();
    };
    const fills: Record<ColourBy, () => string> = {
      time: heat,
      device: () => deviceColour(device),
      status: () => statusColour(status),
      change: () => (added ? verdictColour("added") : changeColour(tally.changeUs, greatestChangeUs)),
    };
    const hollow = box.kind === "more" || (muted && colour !== "status");
    const fill = hollow ? paper() : fills[colour]();
    const change = tally.changeUs === 0 ? "no change" : formatChange(tally.changeUs);
    const hasTime = tally.us > 0;
    return {
      fill,
      ink: mix(inkOn(fill), fill, hollow ? 0.3 : 0),
      scaleUs,
      status,
      device,
      muted,
      added,
      slowestOp: tally.slowestOp,
      figure: hasTime ? formatDuration(tally.us) : "",
      share: hasTime && colour !== "change" ? tally.us / times.total : null,
      note: hasTime ? (colour === "change" ? change : "") : noteOf(box, tally, status, measures),
    };
  });
  const chipFill = (ops: number[]) => {
    const us = greatest(ops.map((op) => times.mean[op]));
    return colour === "time" && us > times.greatest * 0.01 ? heatColour(us, times.greatest) : null;
  };
  return { paints, chipFill, greatestChangeUs };
}
