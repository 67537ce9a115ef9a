import { useRef } from "preact/hooks";
import { opsOfNode } from "../data/model";
import { slowestOf, sumOver } from "../data/ops";
import { plural } from "../format";
import type { Selection } from "../graph/props";
import type { ReportState } from "../state/report";
import { type Search as Hits, searchLayers } from "../state/search";
import { useStore } from "../state/store";

export function Search({ report }: { report: ReportState }) {
  const store = useStore();
  const hits = report.hits.value;
  /** The text for which Enter has been pressed. After that, it steps through the hits. */
  const entered = useRef("");

  function firstHit({ ops, named }: Hits, text: string): Selection {
    const { structure } = report;
    const times = report.times.value;
    if (named >= 0) return { kind: "op", op: named };
    const timeOf = (node: number) => sumOver(opsOfNode(structure, node), times.mean);
    const layer = report.graphView.value.mode === "model" ? searchLayers(structure, text, timeOf) : null;
    if (layer !== null) return { kind: "layer", name: layer };
    return ops.length > 0 ? { kind: "op", op: slowestOf(ops, times) } : null;
  }

  function goToHit(hits: Hits, by: 1 | -1) {
    const text = report.search.value.trim();
    const first = entered.current === text && report.table.value === "ops" ? null : firstHit(hits, text);
    entered.current = text;
    if (first?.kind === "op") store.showTable("ops");
    if (first) store.select(first);
    else store.commands.table?.step(by);
    if (report.graphView.value.mode === "graph") store.reveal();
  }

  function onKeyDown(event: KeyboardEvent) {
    // Enter can come before what was typed has been drawn.
    const latest = report.hits.value;
    if (event.key === "Enter" && latest) goToHit(latest, event.shiftKey ? -1 : 1);
    else if (event.key === "Escape") {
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
        onInput={(event) => {
          entered.current = "";
          store.search(event.currentTarget.value);
        }}
        onKeyDown={onKeyDown}
      />
      <output>{hits ? plural(hits.ops.length, "hit") : <kbd>/</kbd>}</output>
    </div>
  );
}
