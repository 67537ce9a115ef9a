import { useErrorBoundary } from "preact/hooks";
import { FilesPage } from "../files/FilesPage";
import { messageOf } from "../state/resource";
import { useStore } from "../state/store";
import { Help } from "./Help";
import { useKeys } from "./keys";
import { Notices } from "./Notices";
import { Empty, Failure, Loading } from "./States";
import { Summary } from "./Summary";
import { Toolbar } from "./Toolbar";
import { Workbench } from "./Workbench";

function ReportPage() {
  const { loader } = useStore();
  const [crash, retry] = useErrorBoundary(console.error);
  const [report, progress, error] = [loader.report.value, loader.progress.value, loader.error.value];
  if (crash) return <Failure message={`A fault in GraphTrace: ${messageOf(crash)}`} onRetry={retry} />;
  if (!report?.structure.graphs.length) {
    if (progress) return <Loading progress={progress} />;
    return error ? <Failure message={error} onRetry={() => loader.refresh()} /> : <Empty />;
  }
  const outgoing = progress !== null && !report.preview;
  return (
    <>
      <Summary report={report} />
      <div class={outgoing ? "report outgoing" : "report"} inert={outgoing}>
        <Notices report={report} />
        <Workbench report={report} />
      </div>
    </>
  );
}

export function App() {
  const store = useStore();
  const { page, run } = store.view.value;
  useKeys(store);
  return (
    <div class="app">
      <Toolbar />
      <main aria-busy={page === "report" && store.loader.progress.value !== null}>
        {page === "files" && run !== null ? <FilesPage key={run} run={run} /> : <ReportPage />}
      </main>
      {store.helpOpen.value && <Help />}
    </div>
  );
}
