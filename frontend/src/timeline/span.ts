/** Arithmetic on the stretch of time in view. */
import type { Timeline } from "../data/wire";
import { clamp } from "../ui/drag";

export interface Span {
  from: number;
  to: number;
}

const NARROWEST_US = 0.05;
/** A request reaches this many widths past each side of the view, so that a little panning needs no other. */
const MARGIN = 0.25;

export const lengthOf = ({ from, to }: Span) => to - from;
export const spanOf = (timeline: Timeline): Span => ({ from: timeline.from_us, to: timeline.to_us });
export const isThinned = (timeline: Timeline) => timeline.events > timeline.slices.op.length;

/** Moves a span inside the bounds, shortening it only if it must. */
export function within(span: Span, bounds: Span): Span {
  const length = Math.max(NARROWEST_US, Math.min(lengthOf(span), lengthOf(bounds)));
  const from = clamp(span.from, bounds.from, bounds.to - length);
  return { from, to: from + length };
}

/** The time at `anchor`, a fraction of the width, stays where it is. */
export function zoomed(span: Span, factor: number, anchor: number): Span {
  const length = Math.max(NARROWEST_US, lengthOf(span) * factor);
  const from = span.from + (lengthOf(span) - length) * anchor;
  return { from, to: from + length };
}

export function panned(span: Span, fraction: number): Span {
  const by = lengthOf(span) * fraction;
  return { from: span.from + by, to: span.to + by };
}

/** What to ask for so as to draw the view, or null if what is loaded will do. */
export function nextRequest(view: Span, loaded: Timeline, bounds: Span): Span | null {
  const slack = lengthOf(view) / 1000;
  const covered = view.from >= loaded.from_us - slack && view.to <= loaded.to_us + slack;
  const wanted = within(zoomed(view, 1 + 2 * MARGIN, 0.5), bounds);
  const tooCoarse = isThinned(loaded) && lengthOf(wanted) * 1.5 < lengthOf(spanOf(loaded));
  return covered && !tooCoarse ? null : wanted;
}
