/** The server's answers, rearranged so that a pane can look up any op. */
import { computed } from "@preact/signals";
import { withLayerTotals, withRatios } from "../data/measures";
import { opSet } from "../data/opSet";
import { opCount, type Times, timesByOp } from "../data/ops";
import type { ChangeRow, Structure } from "../data/wire";
import { tensorsByOp } from "../values/health";
import type { Requests } from "./requests";

export function createPerOp(structure: Structure, requests: Requests) {
  const { stats, graphMeasures, replayMeasures, values, layers, comparison, criticalPath } = requests;
  /** The times alone, which stay the same when more measures arrive. */
  const measured = computed(() => timesByOp(structure, stats.data.value?.measureSet.measures ?? []));
  const tensorValues = computed(() => (values.data.value ? tensorsByOp(values.data.value) : undefined));
  const measureSets = computed(() =>
    [replayMeasures.data.value, stats.data.value?.measureSet, graphMeasures.data.value].flatMap((set) => set ?? []),
  );
  const times = computed((): Times => {
    const measures = withLayerTotals(
      measureSets.value.flatMap((set) => set.measures),
      layers.data.value,
    );
    return { ...measured.value, tensorValues: tensorValues.value, measures: withRatios(measures, measured.value.mean) };
  });
  /** Each op's row in the comparison. */
  const changes = computed(() => {
    const rows = comparison.data.value?.ops;
    const byOp: (ChangeRow | undefined)[] = rows ? new Array(opCount(structure)).fill(undefined) : [];
    for (const row of rows ?? []) if (row.op >= 0) byOp[row.op] = row;
    return byOp;
  });
  /** Gives an op's slack, if it has any. It is null if no op has. */
  const slack = computed(() => {
    const path = criticalPath.data.value;
    if (!path?.ran.length) return null;
    const byOp = new Float64Array(opCount(structure)).fill(Number.NaN);
    for (let at = 0; at < path.ran.length; at++) byOp[path.ran[at]] = path.slack_us[at];
    return (op: number) => (Number.isNaN(byOp[op]) ? undefined : byOp[op]);
  });
  const criticalOps = computed(() =>
    opSet((criticalPath.data.value?.ops ?? []).flatMap(({ op, members }) => [op, ...members])),
  );
  return { measured, measureSets, times, changes, slack, criticalOps };
}
