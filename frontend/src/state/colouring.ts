import { deviceColour, heatColour, neutralColour, statusColour, verdictColour } from "../colours";
import type { Report } from "./report";

/** An op's colour under the graph's "colour by", so that every pane agrees with the legend. */
export function opColour(report: Report, op: number): string {
  const { ops } = report.structure;
  switch (report.colour.value) {
    case "device":
      return deviceColour(ops.device[op]);
    case "status":
      return statusColour(ops.status[op]);
    case "change":
      return verdictColour(report.changes.value.get(op)?.verdict ?? "same");
    case "time": {
      const { mean, greatest } = report.times.value;
      return ops.status[op] === "ran" || mean[op] > 0 ? heatColour(mean[op], greatest) : neutralColour();
    }
  }
}
