import { totalOver, totalPrefix } from "../data/measures";
import { formatAmount } from "../format";
import type { ReportState } from "../state/report";

/** These head the details, each in a sentence of its own. */
const IN_HEADLINE = ["mean_us", "median_us", "spread_us", "count"];

/** By title, the other measures that have a value for an op or for several. */
export function measureFacts(report: ReportState, ops: readonly number[]): Record<string, string> {
  const shown = report.times.value.measures.filter(({ column, name }) => column && !IN_HEADLINE.includes(name));
  return Object.fromEntries(
    shown.flatMap((measure) => {
      const [value, prefix] =
        ops.length === 1 ? [measure.values[ops[0]], ""] : [totalOver(measure, ops), totalPrefix(measure)];
      return value ? [[measure.title, prefix + formatAmount(value, measure.unit)]] : [];
    }),
  );
}
