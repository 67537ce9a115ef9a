import { BatchSize } from "../efficiency/BatchSize";
import { HostsMenu } from "../hosts/HostsMenu";
import { useStore } from "../state/store";
import { ExportMenu } from "./ExportMenu";
import { ComparePickers, GraphPicker, RunPicker, TracePickers } from "./Pickers";
import { ProfileMenu } from "./ProfileMenu";
import { Search } from "./Search";

export function Toolbar() {
  const store = useStore();
  const view = store.view.value;
  const onReport = view.page === "report";
  const run = store.loader.run.value?.name === view.run && onReport ? store.loader.run.value : null;
  const report = onReport && store.loader.report.value?.structure.graphs.length ? store.loader.report.value : null;
  return (
    <header class="toolbar">
      {store.source.frozen && <b class="brand">GraphTrace</b>}
      <div class="pickers">
        <RunPicker />
        {run && <TracePickers run={run} />}
        {report && <GraphPicker report={report} />}
        <BatchSize />
        {report && run && <ComparePickers report={report} run={run} />}
      </div>
      {report && run && <HostsMenu report={report} run={run} />}
      {report && <Search report={report} />}
      {view.run !== null && (
        <button
          type="button"
          class="button quiet"
          aria-pressed={!onReport}
          title="What this run's files hold, and what is missing"
          onClick={() => store.update({ page: onReport ? "files" : "report" })}
        >
          Files
        </button>
      )}
      {report && run && <ProfileMenu report={report} run={run} />}
      {report && <ExportMenu report={report} />}
      <button
        type="button"
        class="button quiet"
        aria-label="Keyboard shortcuts"
        title="Keyboard shortcuts (?)"
        onClick={() => {
          store.helpOpen.value = true;
        }}
      >
        ?
      </button>
    </header>
  );
}
