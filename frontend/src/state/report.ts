import { computed, type ReadonlySignal, signal } from "@preact/signals";
import { colourings } from "../colours";
import { withRatios } from "../data/measures";
import { hasModel } from "../data/model";
import { opSet } from "../data/opSet";
import { isOpGraph, opCount, type Times, timesByOp } from "../data/ops";
import type { Query } from "../data/query";
import { opsInScope } from "../data/scopes";
import type { DataSource } from "../data/source";
import { textsOf } from "../data/texts";
import type { ChangeRow, Ints, MeasureColumn, Part, Structure } from "../data/wire";
import { type DrawnGroup, type GraphView, MODES, type Selection } from "../graph/props";
import { run } from "../jobs";
import { HEALTH, heldByOp } from "../values/held";
import { MeasureLot } from "./measureLot";
import { messageOf, Resource } from "./resource";
import { searchOps } from "./search";
import { describeSelection, gather, opsSelected, severalIn } from "./selection";
import type { View } from "./view";

const afterNextFrame = (action: () => void) => requestAnimationFrame(() => setTimeout(action));

/** Ops that a finding points at. The table lists only these. */
export interface Spotlight {
  label: string;
  ops: Ints;
}

/** A graph of no more ops than this can be read whole. */
const FEW_OPS = 60;
const NO_OPS: Ints = [];

/**
 * One Structure with all that is asked or derived about it. Op indexes hold for one Structure only, so they
 * live and die here. A `preview` is the graph without its trace, drawn while that loads.
 */
export function createReportState(
  source: DataSource,
  query: Query,
  structure: Structure,
  view: ReadonlySignal<View>,
  preview: boolean,
) {
  // A request must depend on single fields, or any change of view would repeat it.
  const field = <Name extends keyof View>(name: Name) => computed(() => view.value[name]);
  const timed = structure.trace !== null;
  const hasLines = structure.lines.length > 0;
  const steps = computed(() => (timed ? view.value.steps : "steady"));
  const table = computed(() => {
    const { table, critical } = view.value;
    const offered: Partial<Record<View["table"], boolean>> = {
      path: timed && critical,
      layers: timed,
      lines: timed && hasLines,
      tensors: structure.has_values,
    };
    return offered[table] === false ? "ops" : table;
  });
  const wantsLayers = computed(() => table.value === "layers");
  const [critical, search] = [field("critical"), field("search")];
  const [op, scope, shown] = [field("op"), field("scope"), field("shown")];
  const [layer, type, line, group] = [field("layer"), field("type"), field("line"), field("group")];
  const [beforeRun, beforeTrace, beforeHost] = [field("beforeRun"), field("beforeTrace"), field("beforeHost")];

  const texts = textsOf(structure, (wanted) => source.texts(query, opCount(structure), wanted));
  const isLarge = structure.shapes === null;
  const lotOf = (choice: string, columns: MeasureColumn[]) =>
    new MeasureLot(columns, (names, ops) => source.measureValues(query, choice, names, ops));
  function askLot(route: "further" | "costly"): Promise<MeasureLot> {
    const choice = totalled.value;
    return source[route](query, choice).then((columns) => lotOf(choice, columns));
  }

  /** The choice of steps whose totals are on screen. All else waits for them, or it would slow them down. */
  const totalled = signal(steps.peek());
  const stats = new Resource(() => {
    if (preview) return null;
    const choice = steps.value;
    const answer = source.stats(query, choice).then((sent) => ({ ...sent, lot: lotOf(choice, sent.measures) }));
    return answer.finally(() => {
      afterNextFrame(() => {
        if (choice === steps.peek()) totalled.value = choice;
      });
    });
  });
  const answered = computed(() => timed && stats.data.value !== null);
  const budget = new Resource(() => (answered.value ? source.budget(query, totalled.value) : null));
  // The server shares one processor among its answers. So for a large report, each waits for those that matter more.
  const wantsShapes = computed(() => isLarge && (timed ? budget : stats).isAnswered.value);
  const laterShapes = new Resource(() => (wantsShapes.value ? source.shapes(query) : null));
  const shapes = computed(() => structure.shapes ?? laterShapes.data.value);
  const further = new Resource(() => (laterShapes.isAnswered.value ? askLot("further") : null));
  const hasBasics = computed(() => answered.value && (!isLarge || further.isAnswered.value));
  const costly = new Resource(() => (hasBasics.value ? askLot("costly") : null));
  const findings = new Resource(() =>
    hasBasics.value || structure.has_values ? source.findings(query, totalled.value) : null,
  );
  const call = field("call");
  const values = new Resource(() => (structure.has_values ? source.values(query, call.value) : null));
  const layers = new Resource(() => (wantsLayers.value ? source.layers(query, totalled.value) : null));
  const criticalPath = new Resource(() =>
    timed && critical.value ? source.criticalPath(query, totalled.value) : null,
  );
  const comparison = new Resource((wanted) => {
    if (!timed || beforeRun.value === null) return null;
    const before = { run: beforeRun.value, trace: beforeTrace.value ?? undefined, host: beforeHost.value ?? undefined };
    return source.compare(query, totalled.value, { ...before, kind: query.kind }, wanted);
  });

  /** It stays the same when more measures arrive. */
  const measured = computed(() => timesByOp(structure, stats.data.value?.lot.measures ?? []));
  const held = computed(() => (values.data.value ? heldByOp(values.data.value) : undefined));
  const lots = computed(() =>
    [costly.data.value, stats.data.value?.lot, further.data.value].flatMap((lot) => lot ?? []),
  );
  const times = computed((): Times => {
    const measures = lots.value.flatMap((lot) => lot.measures);
    return { ...measured.value, held: held.value, measures: withRatios(measures, measured.value.mean) };
  });
  /** By op. */
  const changes = computed(() => {
    const rows = comparison.data.value?.ops;
    const byOp: (ChangeRow | undefined)[] = rows ? new Array(opCount(structure)).fill(undefined) : [];
    for (const row of rows ?? []) if (row.op >= 0) byOp[row.op] = row;
    return byOp;
  });
  /** An op's, if it has any; null if none has. */
  const slack = computed(() => {
    const columns = criticalPath.data.value?.slack;
    if (!columns?.op.length) return null;
    const byOp = new Float64Array(opCount(structure)).fill(Number.NaN);
    for (let at = 0; at < columns.op.length; at++) byOp[columns.op[at]] = columns.slack_us[at];
    return (op: number) => (Number.isNaN(byOp[op]) ? undefined : byOp[op]);
  });
  const criticalOps = computed(() => {
    const ops: number[] = [];
    for (const { op, members } of criticalPath.data.value?.ops ?? []) {
      ops.push(op);
      for (const member of members) ops.push(member);
    }
    return opSet(ops);
  });

  const namedGraph = computed(() => structure.graphs.findIndex((graph) => graph.name === shown.value));

  /** With nothing chosen: the op that made the first NaN, the largest change if comparing, or else the slowest op of the graph. */
  function defaultOp(): number {
    const inGraph = (op: number) => structure.ops.graph[op] === Math.max(0, namedGraph.value);
    const changed = comparison.data.value?.ops.find(
      (row) => row.op >= 0 && row.verdict !== "same" && (namedGraph.value < 0 || inGraph(row.op)),
    );
    if (!changed && structure.first_bad !== null && (namedGraph.value < 0 || inGraph(structure.first_bad))) {
      return structure.first_bad;
    }
    if (changed) return changed.op;
    for (const op of stats.data.value?.ran ?? []) if (inGraph(op)) return op;
    return -1;
  }

  const several = computed(() =>
    severalIn(
      { scope: scope.value, layer: layer.value, type: type.value, line: line.value, group: group.value },
      Math.max(0, namedGraph.value),
    ),
  );
  /** The op that the view names: -1 if this report has none such, and undefined while the server is asked. */
  const namedOp = computed(() => (op.value && !several.value ? texts.find(op.value) : null));
  const selectedOp = computed(() => (op.value === null && !several.value ? defaultOp() : (namedOp.value ?? -1)));
  const missingOp = computed(() => (namedOp.value === -1 ? op.value : null));
  const graph = computed(() =>
    selectedOp.value >= 0 ? structure.ops.graph[selectedOp.value] : Math.max(0, namedGraph.value),
  );
  const selection = computed(
    (): Selection => several.value ?? (selectedOp.value >= 0 ? { kind: "op", op: selectedOp.value } : null),
  );
  const drawnGroup = signal<DrawnGroup | null>(null);
  const gathering = new Resource((wanted) => {
    const chosen = selection.value;
    // With nothing selected, the details are those of the whole graph.
    const job = chosen ? opsSelected(structure, chosen, drawnGroup.value) : opsInScope(structure, graph.value, "");
    return run(gather(structure, chosen, job), wanted);
  });
  /** null while the ops of a new selection are being found. */
  const gathered = computed(() => (gathering.data.value?.selection === selection.value ? gathering.data.value : null));
  const selectedOps = computed(() => (selection.value && gathered.value?.ops) || NO_OPS);
  const selectedWorkers = computed(() => (selection.value && gathered.value?.workers) || opSet(NO_OPS));
  const details = new Resource(() =>
    selectedOp.value >= 0 ? source.op(query, totalled.value, selectedOp.value) : null,
  );

  /** The moment of the memory track whose tensors are listed, until the selection changes. */
  const memoryAt = signal<number | "peak" | null>(null);
  const stopForgetting = selection.subscribe(() => {
    memoryAt.value = null;
  });
  const memory = new Resource(() => {
    const at = memoryAt.value;
    return at === null ? null : source.memory(query, totalled.value, at === "peak" ? undefined : at);
  });

  const hasRates = computed(() => times.value.measures.some(({ unit }) => unit === "flops_per_s"));
  const drawn = MODES.filter((mode) => (mode !== "model" || hasModel(structure)) && (mode !== "source" || hasLines));
  const modes = computed(() => drawn.filter((mode) => mode !== "efficiency" || hasRates.value));
  const isSmall = opCount(structure) <= FEW_OPS && isOpGraph(structure, 0);
  const mode = computed((): GraphView["mode"] => {
    const chosen = view.value.mode;
    if (chosen && modes.value.includes(chosen)) return chosen;
    if (selectedOp.value === structure.first_bad) return "focus";
    const canFocus = timed && selectedOp.value >= 0 && isOpGraph(structure, graph.value);
    // A link that names an op is about that op.
    if (op.value) return canFocus ? "focus" : "graph";
    if (isSmall && !structure.graphs[0].frames.length) return "graph";
    return modes.value.includes("model") ? "model" : canFocus ? "focus" : "graph";
  });
  const colour = computed(() => {
    const offered = colourings(structure, times.value, comparison.data.value !== null);
    return offered.has(view.value.colour) ? view.value.colour : offered.has("time") ? "time" : HEALTH;
  });
  const [open, hops, showAll] = [field("open"), field("hops"), field("showAll")];
  const [root, unfolded] = [field("root"), field("unfolded")];
  const graphView = computed(
    (): GraphView => ({
      mode: mode.value,
      open: open.value,
      root: root.value,
      unfolded: unfolded.value,
      hops: hops.value,
      colour: colour.value,
      showAll: showAll.value,
    }),
  );

  const searched = computed(() => search.value.trim());
  const searching = new Resource((wanted) =>
    searched.value ? run(searchOps(structure, searched.value), wanted) : null,
  );
  const hits = searching.data;
  const spotlight = signal<Spotlight | null>(null);
  const highlighted = computed(() => {
    const ops = spotlight.value?.ops ?? hits.value?.ops;
    return ops ? opSet(ops) : null;
  });

  const resources = {
    stats,
    budget,
    laterShapes,
    further,
    costly,
    findings,
    values,
    layers,
    criticalPath,
    comparison,
    details,
    memory,
    searching,
    gathering,
  };
  return {
    query,
    structure,
    preview,
    timed,
    steps,
    totalled,
    table,
    search,
    critical,
    status: field("status"),
    sort: field("sort"),
    ...resources,
    texts,
    textsError: computed(() => (texts.failure.value === null ? null : messageOf(texts.failure.value))),
    shapes,
    lots,
    measured,
    times,
    changes,
    slack,
    criticalOps,
    graph,
    gathered,
    graphView,
    colour,
    selection,
    selectedOp,
    missingOp,
    isFindingOp: computed(() => namedOp.value === undefined),
    selectedOps,
    selectedWorkers,
    drawnGroup,
    modes,
    memoryAt,
    hits,
    spotlight,
    /** The part of the budget that the timeline lights. */
    litPart: signal<Part | null>(null),
    highlighted,
    describe(chosen: Selection) {
      if (chosen?.kind === "op") texts.noteId(chosen.op);
      return describeSelection(structure, chosen, graph.value);
    },
    dispose() {
      stopForgetting();
      for (const resource of Object.values(resources)) resource.dispose();
    },
  };
}

export type ReportState = ReturnType<typeof createReportState>;
