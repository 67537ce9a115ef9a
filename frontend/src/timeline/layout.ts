/** Where each track lies, from the top down. */
import type { Timeline } from "../data/wire";

export const AXIS_HEIGHT = 20;
export const LANE_HEIGHT = 18;
const TRACK_GAP = 4;

export interface Band {
  track: number;
  top: number;
  /** The lanes that it has when open. Closed, it has one, where a slice covers the one that holds it. */
  lanes: number;
  open: boolean;
}

export interface Layout {
  /** By track; undefined for a track that has had no slice. */
  bands: (Band | undefined)[];
  groups: { name: string; top: number }[];
  height: number;
}

/** The lanes that each track needs. They only grow, so that tracks stay put while the view moves. */
export function lanesNeeded({ tracks, slices }: Timeline, before: number[]): number[] {
  const lanes = tracks.map((_, track) => before[track] ?? 0);
  slices.track.forEach((track, at) => {
    lanes[track] = Math.max(lanes[track], slices.depth[at] + 1);
  });
  return lanes;
}

export function layOut(tracks: Timeline["tracks"], lanes: number[], isOpen: (track: number) => boolean): Layout {
  const groups: Layout["groups"] = [];
  const hasHeadings = new Set(tracks.filter((_, track) => lanes[track]).map(({ group }) => group)).size > 1;
  let top = TRACK_GAP;
  const bands = tracks.map(({ group }, track) => {
    if (!lanes[track]) return undefined;
    if (hasHeadings && groups.at(-1)?.name !== group) {
      groups.push({ name: group, top: top - TRACK_GAP });
      top += LANE_HEIGHT;
    }
    const band = { track, top, lanes: lanes[track], open: isOpen(track) };
    top += heightOf(band) + TRACK_GAP;
    return band;
  });
  return { bands, groups, height: top };
}

export const heightOf = (band: Band) => (band.open ? band.lanes : 1) * LANE_HEIGHT;
export const laneTop = (band: Band, depth: number) => band.top + (band.open ? depth * LANE_HEIGHT : 0);
