/** The numbers per op that Python declared. Nothing here knows which there are. */
import type { Measure, MeasureColumn } from "./wire";

export interface OpMeasure extends Measure {
  /** By op index; NaN where it is unknown. */
  values: Float64Array;
  greatest: number;
  /** For a rate: the amounts and the seconds, whose sums give the rate of several ops. */
  ratio?: [OpMeasure, OpMeasure];
}

/** `ops` are those that the columns list. */
export function measuresByOp(opCount: number, ops: readonly number[], columns: MeasureColumn[]): OpMeasure[] {
  const measures = columns.map(({ measure, values: listed }) => {
    const values = new Float64Array(opCount).fill(Number.NaN);
    let greatest = 0;
    listed.forEach((value, at) => {
      if (value === null) return;
      values[ops[at]] = value;
      greatest = Math.max(greatest, value);
    });
    return { ...measure, values, greatest };
  });
  const valuesOf = (wanted: string | null) => measures.find(({ name }) => name === wanted)?.values;
  return measures.map((measure) => {
    const [amounts, meanUs] = [valuesOf(measure.rate_of), valuesOf("mean_us")];
    return amounts && meanUs ? { ...measure, ratio: ratioOf(measure, amounts, meanUs) } : measure;
  });
}

/** Only timed ops have a rate. One with a rate of 0 adds its time and nothing else. */
function ratioOf(rate: OpMeasure, amounts: Float64Array, meanUs: Float64Array): [OpMeasure, OpMeasure] {
  const summed = (part: (value: number, op: number) => number): OpMeasure => ({
    ...rate,
    total: "sum",
    values: rate.values.map((value, op) => (Number.isNaN(value) ? value : part(value, op))),
  });
  return [
    summed((value, op) => (value > 0 ? amounts[op] : 0)),
    summed((value, op) => (value > 0 ? amounts[op] / value : meanUs[op] / 1e6)),
  ];
}

/** Two values or totals as one. What is unknown adds nothing, and two unknowns stay unknown. */
export function combine({ total }: Measure, one: number, other: number): number {
  if (total === null || total === "rate") return Number.NaN;
  if (Number.isNaN(one)) return other;
  if (Number.isNaN(other)) return one;
  return total === "sum" ? one + other : Math.max(one, other);
}

/** What goes before the total of several ops. */
export const totalPrefix = ({ total }: Measure) => (total === "at_least" ? "≥ " : "");

export function totalOver(measure: OpMeasure, ops: readonly number[]): number {
  if (measure.ratio) return totalOver(measure.ratio[0], ops) / totalOver(measure.ratio[1], ops);
  return ops.reduce((total, op) => combine(measure, total, measure.values[op]), Number.NaN);
}
