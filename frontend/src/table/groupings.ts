/** The top rows of each kind of table. Rows further down are made only when their group opens. */
import { timeInPhase } from "../data/model";
import { shortName } from "../data/names";
import { opSet } from "../data/opSet";
import { opPlace, opType, splitName } from "../data/ops";
import type { Comparison, LayerTable, PathTable, Phase, Structure } from "../data/wire";
import { done, each, type Job, once, where } from "../jobs";
import type { ReportState } from "../state/report";
import { byLine } from "./byLine";
import { tableFilter } from "./filter";
import { type Item, type Level, type Listed, type RowMaker, rowMaker, split } from "./row";

const scopeKey = (graph: number, place: string) => `scope ${graph} ${place}`;

function* scopeRows(structure: Structure, make: RowMaker, graph: number, outer: string, listed: Listed): Job<Level> {
  const start = outer === "" ? 0 : outer.length + 1;
  const nameOf = (place: string) => place.slice(start) || splitName(place)[1];
  const child = (place: string) => {
    const end = place.indexOf("/", start + 1);
    return end < 0 ? place : place.slice(0, end);
  };
  const scopes = new Set<string>();
  const note = (place: string) => place.includes("/", start + 1) && scopes.add(child(place));
  yield* each(listed.ops, (op) => note(opPlace(structure, op)));
  yield* each(listed.removed, ({ place }) => note(place));
  // An op with a scope's very name, such as a loop, is part of it.
  const scopeOf = (own: string) => (scopes.has(own) ? own : null);
  const children = yield* split(
    listed,
    (op) => scopeOf(child(opPlace(structure, op))),
    ({ place }) => scopeOf(child(place)),
  );
  const items = yield* make.items(children, (place, members) =>
    place === null
      ? null
      : make.group(nameOf(place), members, {
          key: scopeKey(graph, place),
          selection: members.ops.length > 0 ? { kind: "scope", graph, place } : null,
          children: () => scopeRows(structure, make, graph, place, members),
        }),
  );
  return { items, opRow: (op) => make.op(op, nameOf(opPlace(structure, op))) };
}

function* byScope(structure: Structure, make: RowMaker, listed: Listed): Job<Level> {
  if (structure.graphs.length === 1) return yield* scopeRows(structure, make, 0, "", listed);
  const graphs = yield* split(
    listed,
    (op) => structure.ops.graph[op],
    ({ graph }) => graph,
  );
  const items = yield* make.items(graphs, (graph, members) =>
    make.group(structure.graphs[graph].name, members, {
      key: scopeKey(graph, ""),
      opens: graph === 0,
      selection: null,
      children: () => scopeRows(structure, make, graph, "", members),
    }),
  );
  return { items, opRow: make.op };
}

function* byType(structure: Structure, make: RowMaker, listed: Listed): Job<Level> {
  const types = yield* split(
    listed,
    (op) => opType(structure, op),
    ({ type }) => type,
  );
  // Under its type, a name's room is better spent on its scope than on the type again.
  const member = (op: number) => {
    const [scope, leaf] = splitName(shortName(structure, op));
    return make.op(op, scope && leaf === opType(structure, op) ? `${scope}…` : undefined);
  };
  const items = yield* make.items(types, (type, members) =>
    make.group(type || "(no type)", members, {
      key: `type ${type}`,
      selection: members.ops.length > 0 ? { kind: "type", name: type } : null,
      children: () => make.plain(members, member),
    }),
  );
  return { items, opRow: make.op };
}

/** `whole` says that no filter narrows the ops, so that the server's totals hold. */
function* byLayer(structure: Structure, table: LayerTable, make: RowMaker, all: Listed, whole: boolean): Job<Level> {
  const { layers } = table;
  const [depths, named] = [new Int32Array(layers.length), new Map<string, number>()];
  yield* each(layers, ({ name, parent }, layer) => {
    depths[layer] = parent < 0 ? 0 : depths[parent] + 1;
    named.set(name, layer);
  });

  function nameAtDepth(innermost: number, depth: number): string | undefined {
    if (innermost < 0 || depths[innermost] < depth) return undefined;
    let layer = innermost;
    while (depths[layer] > depth) layer = layers[layer].parent;
    return layers[layer].name;
  }

  /** The layers directly within the `outer` ones, and the ops that are in none of those. */
  function* within(outer: string[], listed: Listed): Job<Level> {
    const inner = yield* split(
      listed,
      (op) => nameAtDepth(table.layer[op], outer.length),
      (removed) => removed.layers[outer.length],
    );
    const items = yield* make.items(inner, (name, members) => {
      if (name === undefined && outer.length > 0) return null;
      const layer = name === undefined ? undefined : named.get(name);
      const row = make.group(name?.slice(outer.length > 0 ? `${outer.at(-1)}/`.length : 0) ?? "In no layer", members, {
        key: `layer ${name ?? ""}`,
        tag: layer !== undefined && layers[layer].guess ? "guess" : undefined,
        selection: layer === undefined ? null : { kind: "layer", name: layers[layer].name },
        children: () => (name === undefined ? make.plain(members) : within([...outer, name], members)),
      });
      const inPhase = (phase: Phase) => timeInPhase(structure, members.ops, make.mean, phase);
      const phases = { forward: inPhase("forward"), backward: inPhase("backward"), optimizer: inPhase("optimizer") };
      const totalsOf = (at: number) => Object.entries(table.totals).map(([key, totals]) => [key, totals[at]]);
      return {
        ...row,
        ...phases,
        totals: whole && layer !== undefined ? Object.fromEntries(totalsOf(layer)) : undefined,
      };
    });
    return { items, opRow: make.op };
  }
  return yield* within([], all);
}

/** Here a row's time is that of the one step that was measured. */
function* byLink(path: PathTable, make: RowMaker, passes: (op: number) => boolean): Job<Level> {
  const [items, times] = [[] as Item[], new Float64Array(make.mean.length)];
  let greatest = 0;
  yield* each(path.ops, ({ op, name, time_us, members, member_us }) => {
    if (!passes(op) && !members.some(passes)) return;
    greatest = Math.max(greatest, time_us);
    times[op] = time_us;
    if (members.length === 0) return void items.push(op);
    const rows = () =>
      members.map((member, at) => ({ ...make.op(member), mean: member_us[at] })).sort((a, b) => b.mean - a.mean);
    const children = () => done({ items: rows(), opRow: make.op });
    const loop = make.group(
      name,
      { ops: members, removed: [] },
      { key: `loop ${op} ${name}`, selection: null, children },
    );
    items.push({ ...loop, mean: time_us });
  });
  return { items, greatest, opRow: (op) => ({ ...make.op(op), mean: times[op] }) };
}

/** In the server's order, which puts real changes before larger ones that are only noise. */
function* byOp(comparison: Comparison | null, make: RowMaker, { ops, removed }: Listed): Job<Level> {
  if (!comparison) return { items: ops, opRow: make.op };
  const [listed, gone] = [opSet(ops), new Map(removed.map((op) => [op.change, op]))];
  const items: Item[] = [];
  yield* each(comparison.ops, ({ op }, at) => {
    const other = gone.get(at);
    if (other) items.push(make.removed(other));
    else if (listed.has(op)) items.push(op);
  });
  yield* each(ops, (op) => make.changes[op] || items.push(op));
  return { items, opRow: make.op };
}

/** It reads the report's signals now, and leaves the work to the job. */
export function topLevel(report: ReportState): () => Job<Level> {
  const { structure } = report;
  const { passes, narrowed, removed } = tableFilter(report);
  const make = rowMaker(report, narrowed);
  const [kind, comparison] = [report.table.value, report.comparison.data.value];
  const layers = kind === "layers" ? report.layers.data.value : null;
  const path = kind === "path" ? report.criticalPath.data.value : null;
  const listsIdle = kind !== "layers" && kind !== "lines";
  const isListed = (op: number) => passes(op) && (listsIdle || make.mean[op] > 0 || make.changes[op]);
  return once(function* () {
    const nothing = { items: [], opRow: make.op };
    if (kind === "path") return path ? yield* byLink(path, make, passes) : nothing;
    const listed = { ops: yield* where(structure.ops.name.length, isListed), removed };
    switch (kind) {
      case "tensors": // It has a table of its own.
      case "ops":
        return yield* byOp(comparison, make, listed);
      case "scopes":
        return yield* byScope(structure, make, listed);
      case "types":
        return yield* byType(structure, make, listed);
      case "layers":
        return layers ? yield* byLayer(structure, layers, make, listed, !narrowed) : nothing;
      case "lines":
        return yield* byLine(structure, make, listed);
    }
  });
}
