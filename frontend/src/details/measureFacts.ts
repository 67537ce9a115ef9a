import type { OpMeasure } from "../data/measures";
import { formatAmount } from "../format";
import type { ReportState } from "../state/report";

/** These head the details, each in a sentence of its own. */
const IN_HEADLINE = ["mean_us", "median_us", "spread_us", "count"];

/** By title, the other measures that have a value. */
export function measureFacts(report: ReportState, read: (measure: OpMeasure) => number): Record<string, string> {
  const shown = report.times.value.measures.filter(({ column, name }) => column && !IN_HEADLINE.includes(name));
  return Object.fromEntries(
    shown.flatMap((measure) => {
      const value = read(measure);
      return value ? [[measure.title, formatAmount(value, measure.unit)]] : [];
    }),
  );
}
