/** Logarithmic axes. */

export interface LogScale {
  /** The ends, in the data's units. */
  low: number;
  high: number;
  place(value: number): number;
  /** Powers of ten, no closer than `spacing` pixels. */
  ticks(spacing: number): number[];
}

/** Room around the outermost values, in powers of ten. */
const MARGIN = 0.3;

/** From pixel `from`, at the least value, to pixel `to`. */
export function logScale(values: readonly number[], from: number, to: number): LogScale {
  const powers = values.filter((value) => value > 0).map(Math.log10);
  const first = powers.reduce((least, power) => Math.min(least, power), powers[0] ?? 0) - MARGIN;
  const last = powers.reduce((most, power) => Math.max(most, power), powers[0] ?? 0) + MARGIN;
  const perPower = (to - from) / (last - first);
  return {
    low: 10 ** first,
    high: 10 ** last,
    place: (value) => from + (Math.log10(value) - first) * perPower,
    ticks(spacing) {
      const step = Math.max(1, Math.ceil(spacing / Math.abs(perPower || 1)));
      const ticks = [];
      for (let power = Math.ceil(first / step) * step; power <= last; power += step) ticks.push(Number(`1e${power}`));
      return ticks;
    },
  };
}
