import { useState } from "preact/hooks";
import { NEEDS_SERVER } from "../data/frozen";
import type { ListedTag, RunFiles } from "../data/wire";
import { formatBytes, formatCount } from "../format";
import { useStore } from "../state/store";
import { useReloaded } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Pending } from "../ui/Message";
import { Diagnoses } from "./Diagnoses";
import { Listing } from "./Listing";
import { TagValues } from "./TagValues";

function Contents({ run, files: { inventory, diagnoses } }: { run: string; files: RunFiles }) {
  const store = useStore();
  const [opened, setOpened] = useState<string | null>(null);
  const keyOf = ({ kind, tag }: ListedTag) => `${kind} ${tag}`;
  const root = `${store.loader.index.value?.logdir.replace(/\/$/, "")}/`;
  const short = (path: string) => (path.startsWith(root) ? path.slice(root.length) : path);
  const link = (text: string, onClick: () => void) =>
    store.source.frozen ? (
      <span title={NEEDS_SERVER}>{text}</span>
    ) : (
      <button type="button" class="link" onClick={onClick}>
        {text}
      </button>
    );
  return (
    <>
      <Diagnoses diagnoses={diagnoses} />
      <Listing
        title="Traces"
        items={inventory.traces}
        columns={{
          Name: ({ name, readable }) => (
            <>
              {link(name, () => store.openTrace(name))} {!readable && <span class="tag">unreadable</span>}
            </>
          ),
          Kind: ({ kind }) => kind,
          Files: (trace) => trace.files.map((file) => <p key={file}>{short(file)}</p>),
          "Paired with": ({ paired }) =>
            paired.length === 0
              ? "No graph"
              : paired.map(({ graph, why }) => (
                  <p key={graph}>
                    <b>{graph}</b> <span class="muted">{why}</span>
                  </p>
                )),
        }}
      />
      <Listing
        title="Graphs"
        items={inventory.graphs.toSorted((one, other) => other.ops - one.ops)}
        columns={{
          Name: ({ name, helper, trace }) => (
            <>
              {link(name, () => store.openListedGraph(name, trace))} {helper && <span class="tag">helper</span>}
            </>
          ),
          "#Ops": ({ ops }) => formatCount(ops),
          "Logged as": ({ origin }) => origin,
          File: ({ file }) => short(file),
        }}
      />
      <Listing
        title="Records"
        items={inventory.contents}
        columns={{
          Tag: (item) => item.tag && link(item.tag, () => setOpened(opened === keyOf(item) ? null : keyOf(item))),
          Kind: ({ kind }) => kind,
          "#Count": ({ count }) => formatCount(count),
          "#Steps": ({ first_step, last_step }) =>
            first_step === last_step ? first_step : `${first_step} to ${last_step}`,
          "#Size": ({ bytes }) => formatBytes(bytes),
        }}
        below={(item) => opened === keyOf(item) && <TagValues run={run} tag={item.tag} />}
      />
      <Listing
        title="Files"
        items={inventory.files}
        columns={{
          Path: ({ path }) => short(path),
          Kind: ({ kind }) => kind,
          "#Size": ({ bytes }) => formatBytes(bytes),
        }}
      />
    </>
  );
}

export function FilesPage({ run }: { run: string }) {
  const store = useStore();
  const files = useReloaded((signal) => store.source.files(run, signal), [run]);
  return (
    <div class="page">
      <div class="card files">
        <div class="files-title">
          <h1>What {run === "." ? "the logdir" : run} holds</h1>
          <button type="button" class="button" onClick={() => store.update({ page: "report" })}>
            <Icon name="left" /> Back to the graph
          </button>
        </div>
        {files.data.value ? <Contents run={run} files={files.data.value} /> : <Pending of={files} />}
      </div>
    </div>
  );
}
