import { useMemo } from "preact/hooks";
import { STATUS_LABELS } from "../colours";
import { countBy, opsInScope, sumOver } from "../data/ops";
import { formatCount } from "../format";
import type { ReportState } from "../state/report";
import { DeviceTimes } from "./DeviceTimes";
import { measureFacts } from "./measureFacts";
import { Facts, Headline, List, OpList } from "./parts";
import { WhatIf } from "./WhatIf";

/** A scope, or with the place "" the whole graph. */
export function ScopeSheet({ report, graph, place }: { report: ReportState; graph: number; place: string }) {
  const { structure } = report;
  const ops = useMemo(() => opsInScope(structure, graph, place), [structure, graph, place]);
  const { mean } = report.times.value;
  const stats = report.stats.data.value;
  const slowest = ops.filter((op) => mean[op] > 0).sort((one, other) => mean[other] - mean[one]);
  const { layers } = structure.graphs[graph];
  const layer = layers.find((candidate) => candidate.place === place);
  const statuses = [...countBy(ops, (op) => structure.ops.status[op])]
    .sort(([, one], [, other]) => other - one)
    .flatMap(([status, count]) => (status ? `${formatCount(count)} ${STATUS_LABELS[status]}` : []));
  return (
    <>
      {slowest.length > 0 && <Headline report={report} us={sumOver(ops, mean)} />}
      <Facts
        facts={{
          Layer: layer?.type,
          Shape: layer?.shape,
          ...measureFacts(report, ops),
          Ops: formatCount(ops.length),
          Status: statuses.join(", "),
        }}
      />
      {slowest.length > 0 && !report.spotlight.value?.subject && (
        <WhatIf report={report} subject={{ of: "scope", name: place, in_graph: graph }} title="its ops" />
      )}
      <List title="Input layers" items={layer?.inputs ?? []}>
        {(input) => (
          <>
            <span class="clip">{layers[input].place}</span>
            <span class="aside">{layers[input].shape}</span>
          </>
        )}
      </List>
      {place === "" && stats && stats.devices.length > 0 && (
        <section>
          <h3>Op time per step, over all graphs</h3>
          <DeviceTimes report={report} stats={stats} />
        </section>
      )}
      <OpList report={report} title="Slowest ops" ops={slowest} />
      {place === "" && <p class="muted">Select an op to see its inputs and attributes.</p>}
    </>
  );
}
