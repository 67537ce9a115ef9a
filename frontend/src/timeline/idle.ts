/** What does nothing: threads that are folded away, and the gaps between a device's kernels. */
import type { Timeline } from "../data/wire";
import { endOf } from "./slices";
import type { Span } from "./span";

/** A thread whose ops fill less of the loaded time than this is idle. */
const BUSY_SHARE = 0.01;

/** The tracks that did something, now or `before`. They only grow, so that tracks stay put while the view moves. */
export function busyTracks({ tracks, slices, from_us, to_us }: Timeline, before: ReadonlySet<number>): Set<number> {
  const time = tracks.map(() => 0);
  slices.track.forEach((track, at) => {
    if (slices.op[at] >= 0) time[track] += slices.duration_us[at];
  });
  // Where the whole iteration is spent elsewhere, the busiest threads are still the ones to see.
  const enough = BUSY_SHARE * Math.min(to_us - from_us, Math.max(...time));
  const isBusy = (track: number) => tracks[track].side === "device" || tracks[track].steers || time[track] > enough;
  return new Set([...before, ...[...tracks.keys()].filter(isBusy)]);
}

const knownGaps = new WeakMap<Timeline, Map<string, Span[]>>();

/** By device, the stretches of the loaded time in which no op ran on it. */
export function deviceGaps(data: Timeline): Map<string, Span[]> {
  const known = knownGaps.get(data);
  if (known) return known;
  const { tracks, slices } = data;
  const gaps = new Map<string, Span[]>(tracks.filter(({ side }) => side === "device").map(({ group }) => [group, []]));
  const reached = new Map<string, number>();
  slices.track.forEach((track, at) => {
    const { group, side } = tracks[track];
    if (side !== "device" || slices.op[at] < 0) return;
    const from = reached.get(group) ?? data.from_us;
    if (slices.start_us[at] > from) gaps.get(group)?.push({ from, to: slices.start_us[at] });
    reached.set(group, Math.max(from, endOf(slices, at)));
  });
  for (const [group, spans] of gaps) {
    const from = reached.get(group) ?? data.from_us;
    if (from < data.to_us) spans.push({ from, to: data.to_us });
  }
  knownGaps.set(data, gaps);
  return gaps;
}
