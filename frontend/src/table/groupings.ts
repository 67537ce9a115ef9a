/** The top rows of each kind of table. Rows further down are made only when their group opens. */
import { shortName } from "../data/names";
import { opPlace, opsWhere, opType, splitName } from "../data/ops";
import type { LayerTable, PathTable, Phase, Structure } from "../data/wire";
import type { ReportState } from "../state/report";
import { byLine } from "./byLine";
import { tableFilter } from "./filter";
import { type Listed, type Row, type RowMaker, rowMaker, split } from "./row";

const scopeKey = (graph: number, place: string) => `scope ${graph} ${place}`;

function scopeRows(structure: Structure, make: RowMaker, graph: number, outer: string, listed: Listed): Row[] {
  const start = outer === "" ? 0 : outer.length + 1;
  const child = (place: string) => {
    const end = place.indexOf("/", start + 1);
    return end < 0 ? place : place.slice(0, end);
  };
  const placeOf = (op: number) => opPlace(structure, op);
  const children = split(
    listed,
    (op) => child(placeOf(op)),
    ({ place }) => child(place),
  );
  return children.flatMap(([place, members]) => {
    const isScope = members.ops.some((op) => placeOf(op) !== place) || members.removed.some((op) => op.place !== place);
    const name = place.slice(start) || splitName(place)[1];
    if (!isScope) return [...members.ops.map((op) => make.op(op, name)), ...members.removed.map(make.removed)];
    return make.group(name, {
      ...members,
      key: scopeKey(graph, place),
      selection: members.ops.length > 0 ? { kind: "scope", graph, place } : null,
      children: () => scopeRows(structure, make, graph, place, members),
    });
  });
}

function byScope(structure: Structure, make: RowMaker, listed: Listed): Row[] {
  if (structure.graphs.length === 1) return scopeRows(structure, make, 0, "", listed);
  const graphs = split(
    listed,
    (op) => structure.ops.graph[op],
    ({ graph }) => graph,
  );
  return graphs.map(([graph, members]) =>
    make.group(structure.graphs[graph].name, {
      ...members,
      key: scopeKey(graph, ""),
      opens: graph === 0,
      selection: null,
      children: () => scopeRows(structure, make, graph, "", members),
    }),
  );
}

function byType(structure: Structure, make: RowMaker, listed: Listed): Row[] {
  const types = split(
    listed,
    (op) => opType(structure, op),
    ({ type }) => type,
  );
  return types.map(([type, members]) => {
    // Under its type, a name's room is better spent on its scope than on the type again.
    const member = (op: number) => {
      const [scope, leaf] = splitName(shortName(structure, op));
      return make.op(op, scope && leaf === type ? `${scope}…` : undefined);
    };
    return make.group(type || "(no type)", {
      ...members,
      key: `type ${type}`,
      selection: members.ops.length > 0 ? { kind: "type", name: type } : null,
      children: () => [...members.ops.map(member), ...members.removed.map(make.removed)],
    });
  });
}

/** The layers directly within the `outer` ones, and the ops that are in none of those. */
function layerRows(table: LayerTable, make: RowMaker, outer: string[], listed: Listed, whole: boolean): Row[] {
  const chains = layerChains(table);
  const inner = split(
    listed,
    (op) => chains[table.layer[op]]?.[outer.length],
    ({ layers }) => layers[outer.length],
  );
  const opRows = ({ ops, removed }: Listed) => [...ops.map((op) => make.op(op)), ...removed.map(make.removed)];
  const nodes = new Map(table.layers.map((node) => [node.name, node]));
  return inner.flatMap(([name, members]) => {
    if (name === undefined && outer.length > 0) return opRows(members);
    const node = name === undefined ? undefined : nodes.get(name);
    const row = make.group(name?.slice(outer.length > 0 ? `${outer.at(-1)}/`.length : 0) ?? "In no layer", {
      ...members,
      key: `layer ${name ?? ""}`,
      tag: node?.guess ? "guess" : undefined,
      selection: node ? { kind: "layer", name: node.name } : null,
      children: () => (name === undefined ? opRows(members) : layerRows(table, make, [...outer, name], members, whole)),
    });
    const inPhase = (phase: Phase) => make.time(members.ops.filter((op) => table.phases[table.phase[op]] === phase));
    const phases = { forward: inPhase("forward"), backward: inPhase("backward"), optimizer: inPhase("optimizer") };
    return { ...row, ...phases, totals: whole ? node?.measures : undefined };
  });
}

/** For each layer, the names of those around it and then its own. */
function layerChains({ layers }: LayerTable): string[][] {
  const chains: string[][] = [];
  for (const { name, parent } of layers) chains.push([...(chains[parent] ?? []), name]);
  return chains;
}

/** Here a row's time is that of the one step that was measured. */
function byLink(path: PathTable, make: RowMaker, passes: (op: number) => boolean): Row[] {
  return path.ops
    .filter(({ op, members }) => passes(op) || members.some(passes))
    .map(({ op, name, time_us, members, member_us }) => {
      const children = () =>
        members
          .map((member, at) => ({ ...make.op(member), mean: member_us[at] }))
          .sort((one, other) => other.mean - one.mean);
      const loop = { key: `loop ${op} ${name}`, ops: members, selection: null, children };
      return { ...(members.length > 0 ? make.group(name, loop) : make.op(op)), mean: time_us };
    });
}

/** In the server's order, which puts real changes before larger ones that are only noise. */
function byOp(report: ReportState, make: RowMaker, { ops, removed }: Listed): Row[] {
  const changes = report.changes.value;
  const [listed, gone] = [new Set(changes.size > 0 ? ops : []), new Map(removed.map((op) => [op.change, op]))];
  const compared = (report.comparison.data.value?.ops ?? []).flatMap(({ op }, at) => {
    const other = gone.get(at);
    if (other) return make.removed(other);
    return listed.has(op) ? make.op(op) : [];
  });
  return compared.concat(ops.filter((op) => !changes.has(op)).map((op) => make.op(op)));
}

export function topRows(report: ReportState): Row[] {
  const { structure } = report;
  const { passes, narrowed, removed } = tableFilter(report);
  const make = rowMaker(report, narrowed);
  const listed = { ops: opsWhere(structure, passes), removed };
  switch (report.table.value) {
    case "tensors": // It has a table of its own.
    case "ops":
      return byOp(report, make, listed);
    case "scopes":
      return byScope(structure, make, listed);
    case "types":
      return byType(structure, make, listed);
    case "layers": {
      const table = report.layers.data.value;
      const { mean } = report.times.value;
      const ops = listed.ops.filter((op) => mean[op] > 0 || report.changes.value.has(op));
      return table ? layerRows(table, make, [], { ops, removed }, !narrowed) : [];
    }
    case "lines": {
      const { mean } = report.times.value;
      const ops = listed.ops.filter((op) => mean[op] > 0 || report.changes.value.has(op));
      return byLine(report, make, { ops, removed });
    }
    case "path":
      return report.criticalPath.data.value ? byLink(report.criticalPath.data.value, make, passes) : [];
  }
}
