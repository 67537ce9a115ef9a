import { STATUS_LABELS } from "../colours";
import { timeInPhase } from "../data/model";
import { countBy, sumOver } from "../data/ops";
import { formatCount, formatDuration } from "../format";
import type { ReportState } from "../state/report";
import { useStore } from "../state/store";
import { DeviceTimes } from "./DeviceTimes";
import { measureFacts } from "./measureFacts";
import { Facts, Headline, List, OpList } from "./parts";
import type { Several } from "./several";
import { WhatIf } from "./WhatIf";

const PASSES = { Forward: "forward", Backward: "backward", Updates: "optimizer" } as const;

/** A scope, a layer, a type, a group or the whole graph. */
export function SeveralSheet({ report, several }: { report: ReportState; several: Several }) {
  const store = useStore();
  const { structure } = report;
  const { ops, subject, isWhole } = several;
  const { mean } = report.times.value;
  const stats = report.stats.data.value;
  const slowest = ops.filter((op) => mean[op] > 0).sort((one, other) => mean[other] - mean[one]);
  const statuses = [...countBy(ops, (op) => structure.ops.status[op])]
    .sort(([, one], [, other]) => other - one)
    .flatMap(([status, count]) => (status ? `${formatCount(count)} ${STATUS_LABELS[status]}` : []));
  const passes = Object.entries(PASSES)
    .map(([title, phase]) => [title, timeInPhase(structure, ops, mean, phase)] as const)
    .filter(([, us]) => us > 0);
  return (
    <>
      {slowest.length > 0 && <Headline report={report} us={sumOver(ops, mean)} />}
      <Facts
        facts={{
          ...(passes.length > 1 && Object.fromEntries(passes.map(([title, us]) => [title, formatDuration(us)]))),
          ...several.facts,
          ...measureFacts(report, ops),
          Ops: formatCount(ops.length),
          Status: statuses.join(", "),
        }}
      />
      {slowest.length > 0 && subject && <WhatIf report={report} subject={subject} title="its ops" />}
      <List title="Input layers" items={several.inputs}>
        {({ title, shape, selection }) => (
          <>
            <button type="button" class="link op-link clip" onClick={() => store.select(selection)}>
              {title}
            </button>
            <span class="aside">{shape}</span>
          </>
        )}
      </List>
      {isWhole && stats && stats.devices.length > 0 && (
        <section>
          <h3>Op time per step, over all graphs</h3>
          <DeviceTimes report={report} stats={stats} />
        </section>
      )}
      <OpList report={report} title="Slowest ops" ops={slowest} />
      {isWhole && <p class="muted">Select an op to see its inputs and attributes.</p>}
    </>
  );
}
