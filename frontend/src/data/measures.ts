/** The numbers per op that Python declared. Nothing here knows which there are. */
import type { Measure, MeasureColumn } from "./wire";

export interface OpMeasure extends Measure {
  /** By op index; NaN where it is unknown. */
  values: Float64Array;
  greatest: number;
}

/** `ops` are those that the columns list. */
export function measuresByOp(opCount: number, ops: readonly number[], columns: MeasureColumn[]): OpMeasure[] {
  return columns.map(({ measure, values: listed }) => {
    const values = new Float64Array(opCount).fill(Number.NaN);
    let greatest = 0;
    listed.forEach((value, at) => {
      if (value === null) return;
      values[ops[at]] = value;
      greatest = Math.max(greatest, value);
    });
    return { ...measure, values, greatest };
  });
}

/** Two values or totals as one. What is unknown adds nothing, and two unknowns stay unknown. */
export function combine({ total }: Measure, one: number, other: number): number {
  if (total === null) return Number.NaN;
  if (Number.isNaN(one)) return other;
  if (Number.isNaN(other)) return one;
  return total === "sum" ? one + other : Math.max(one, other);
}

/** What goes before the total of several ops. */
export const totalPrefix = ({ total }: Measure) => (total === "at_least" ? "≥ " : "");

export function totalOver(measure: OpMeasure, ops: readonly number[]): number {
  return ops.reduce((total, op) => combine(measure, total, measure.values[op]), Number.NaN);
}
