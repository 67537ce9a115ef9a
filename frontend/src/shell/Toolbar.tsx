import { slowestOf } from "../data/ops";
import { plural } from "../format";
import type { ReportState } from "../state/report";
import { useStore } from "../state/store";
import { ExportMenu } from "./ExportMenu";
import { ComparePickers, GraphPicker, RunPicker, TracePickers } from "./Pickers";
import { ProfileMenu } from "./ProfileMenu";

function Search({ report }: { report: ReportState }) {
  const store = useStore();
  const hits = report.hits.value;
  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Enter" && hits?.ops.length) {
      if (report.table.value === "ops") store.commands.table?.step(event.shiftKey ? -1 : 1);
      else
        store.update({ table: "ops", ...report.describe({ kind: "op", op: slowestOf(hits.ops, report.times.value) }) });
      if (report.graphView.value.mode === "graph") store.reveal();
    } else if (event.key === "Escape") {
      store.search("");
      (event.target as HTMLElement).blur();
    } else if (event.key === "ArrowDown") document.getElementById("op-table")?.focus();
  }
  return (
    <div class="search">
      <input
        id="search"
        type="search"
        aria-label="Search"
        placeholder="Search names and types"
        title="Text or a regular expression. Enter goes to the next hit."
        spellcheck={false}
        autocomplete="off"
        value={report.search.value}
        onInput={(event) => store.search(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <output>{hits ? plural(hits.ops.length, "hit") : <kbd>/</kbd>}</output>
    </div>
  );
}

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
        {report && run && <ComparePickers report={report} run={run} />}
      </div>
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
