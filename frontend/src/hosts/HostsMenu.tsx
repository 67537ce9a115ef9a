import { useSignal } from "@preact/signals";
import { partColour } from "../colours";
import type { Host, HostTable, Progress, RunInfo } from "../data/wire";
import { formatDuration } from "../format";
import type { ReportState } from "../state/report";
import { useStore } from "../state/store";
import { useReloaded } from "../ui/hooks";
import { Menu } from "../ui/Menu";
import { Name } from "../ui/Name";

interface RowProps {
  table: HostTable;
  host: Host;
  current: boolean;
  open(): void;
}

function Row({ table, host, current, open }: RowProps) {
  const longest = Math.max(...table.hosts.map((each) => each.iteration_us ?? 0));
  const parts = table.parts.map((part) => ({ ...part, us: host.parts?.[part.name] ?? 0 })).filter(({ us }) => us > 0);
  return (
    <button
      type="button"
      class="menu-item host-row"
      aria-current={current}
      disabled={host.problem !== null}
      title={host.problem ?? parts.map(({ title, us }) => `${title}: ${formatDuration(us)}`).join("\n")}
      onClick={open}
    >
      <span class="host-name">
        <Name name={host.name} />
        {host.name === table.straggler && <span class="tag warn">straggler</span>}
      </span>
      {host.iteration_us === null ? (
        <span class="host-problem clip failure">Could not be read. {host.problem}</span>
      ) : (
        <>
          <span class="host-time">{formatDuration(host.iteration_us)}</span>
          <span class="host-bar" style={{ width: `${(100 * host.iteration_us) / longest}%` }}>
            {parts.map(({ name, us }) => (
              <i key={name} style={{ flexGrow: us, background: partColour(name) }} />
            ))}
          </span>
        </>
      )}
    </button>
  );
}

function Table({ table, report, close }: { table: HostTable; report: ReportState; close(): void }) {
  const store = useStore();
  const shown = report.structure;
  const parts = table.parts.filter(({ name }) => table.hosts.some((host) => host.parts?.[name]));
  // Among many hosts, the one that matters must not need a scroll.
  const rank = (host: Host) => (host.name === table.straggler ? 0 : host.problem === null ? 2 : 1);
  function open({ run, trace, host }: Host) {
    // Another run may have logged other graphs, or none.
    store.update({ run, trace, host, ...(run !== shown.run && { graph: null }) });
    close();
  }
  return (
    <>
      <p>{table.summary}</p>
      <ul class="host-legend">
        {parts.map(({ name, title, about }) => (
          <li key={name} title={about}>
            <i style={{ background: partColour(name) }} /> {title}
          </li>
        ))}
      </ul>
      <div class="host-rows">
        {table.hosts
          .toSorted((one, other) => rank(one) - rank(other))
          .map((host) => (
            <Row
              key={host.name}
              table={table}
              host={host}
              current={host.run === shown.run && host.trace === shown.trace && host.host === shown.host}
              open={() => open(host)}
            />
          ))}
      </div>
      {table.ops.length > 0 && <p class="muted">Ops that differ most, per step</p>}
      {table.ops.map(({ name, slowest, difference_us }) => (
        <p key={name} class="host-op">
          <Name name={name} />
          <span>
            +{formatDuration(difference_us)} on {slowest}
          </span>
        </p>
      ))}
      {table.notes.map((note) => (
        <p key={note} class="muted">
          {note}
        </p>
      ))}
    </>
  );
}

/** It asks only once it is opened, since the answer reads every host's trace. */
function Sheet({ report, close }: { report: ReportState; close(): void }) {
  const { source } = useStore();
  const progress = useSignal<Progress | null>(null);
  const onProgress = (latest: Progress) => {
    progress.value = latest;
  };
  const { data, error } = useReloaded(
    (signal) => source.hosts(report.query, report.steps.value, { signal, onProgress }),
    [report],
  );
  return (
    <section class="hosts" aria-label="Hosts">
      {data.value ? (
        <Table table={data.value} report={report} close={close} />
      ) : (
        <p class={error.value ? "failure" : "muted"}>{error.value ?? `${progress.value?.stage ?? "Reading hosts"}…`}</p>
      )}
    </section>
  );
}

export function HostsMenu({ report, run }: { report: ReportState; run: RunInfo }) {
  const { frozen } = useStore().source;
  const trace = run.traces.find(({ name }) => name === report.structure.trace);
  // An exported page holds one host.
  if (frozen || !trace) return null;
  // Without collectives, the runs that were profiled at the same time are other experiments.
  const exchanges = report.budget.data.value?.some(({ name, us }) => name === "communication" && us > 0);
  if (trace.job_hosts + (exchanges ? trace.doubtful_hosts : 0) < 2) return null;
  return <Menu label="All hosts">{(close) => <Sheet report={report} close={close} />}</Menu>;
}
