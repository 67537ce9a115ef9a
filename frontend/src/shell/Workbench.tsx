import { useMemo } from "preact/hooks";
import { DetailsPane } from "../details/DetailsPane";
import { MemorySheet } from "../details/MemorySheet";
import { EfficiencyMode } from "../efficiency/EfficiencyMode";
import { GraphPane } from "../graph/GraphPane";
import type { GraphPaneProps } from "../graph/props";
import { SourceView } from "../source/SourceView";
import type { ReportState } from "../state/report";
import { useStore } from "../state/store";
import { TablePane } from "../table/TablePane";
import { TimelinePane } from "../timeline/TimelinePane";
import { Dock } from "./Dock";

type Callbacks = Pick<GraphPaneProps, "startWorker" | "onSelect" | "onGroup" | "onView" | "onMaximise" | "onReady">;

function Graph({ report }: { report: ReportState }) {
  const store = useStore();
  const callbacks = useMemo(
    (): Callbacks => ({
      startWorker: () => store.source.startWorker(),
      onSelect: (selection) => store.select(selection),
      onView: (change, history) => store.changeGraphView(change, history),
      onGroup(group) {
        report.drawnGroup.value = group;
      },
      onMaximise: () => store.toggleMaximised(),
      onReady(commands) {
        store.commands.graph = commands;
      },
    }),
    [store, report],
  );
  return (
    <section class="centre" aria-label="Graph">
      <GraphPane
        structure={report.structure}
        stats={report.stats.data.value}
        times={report.times.value}
        graph={report.graph.value}
        selection={report.selection.value}
        selectedOps={report.selectedOps.value}
        maximised={store.maximised.value}
        view={report.graphView.value}
        highlighted={report.highlighted.value}
        criticalPath={report.criticalPath.data.value}
        comparison={report.comparison.data.value}
        modes={report.modes.value}
        {...callbacks}
      >
        {report.graphView.value.mode === "efficiency" ? (
          <EfficiencyMode report={report} />
        ) : (
          <SourceView report={report} />
        )}
      </GraphPane>
    </section>
  );
}

export function Workbench({ report }: { report: ReportState }) {
  return (
    <>
      <div class="workbench">
        <Dock pane="table">
          <TablePane report={report} />
        </Dock>
        <Graph report={report} />
        <Dock pane="details">
          {report.memoryAt.value === null ? <DetailsPane report={report} /> : <MemorySheet report={report} />}
        </Dock>
      </div>
      {(report.timed || report.preview) && (
        <Dock pane="timeline">
          <TimelinePane report={report} />
        </Dock>
      )}
    </>
  );
}
