/** The top rows of each kind of table. Rows further down are made only when their group opens. */
import { isOpGraph, opPlace, opsWhere, splitName } from "../data/ops";
import type { LayerTable, PathTable, Structure } from "../data/wire";
import { groupBy } from "../graph/collections";
import type { ReportState } from "../state/report";
import { matcher } from "../state/search";
import { type Row, type RowMaker, rowMaker } from "./row";

export const scopeKey = (graph: number, place: string) => `scope ${graph} ${place}`;

function scopeRows(structure: Structure, make: RowMaker, graph: number, prefix: string, ops: number[]): Row[] {
  const childScope = (op: number) => {
    const place = opPlace(structure, op);
    const end = place.indexOf("/", prefix.length + 1);
    return end < 0 ? null : place.slice(0, end);
  };
  return [...groupBy(ops, childScope)].flatMap(([place, members]) => {
    if (place === null) return members.map((op) => make.op(op, opPlace(structure, op).slice(prefix.length)));
    return make.group(place.slice(prefix.length), {
      key: scopeKey(graph, place),
      ops: members,
      selection: { kind: "scope", graph, place },
      children: () => scopeRows(structure, make, graph, `${place}/`, members),
    });
  });
}

function byScope(structure: Structure, make: RowMaker, ops: number[]): Row[] {
  if (structure.graphs.length === 1) return scopeRows(structure, make, 0, "", ops);
  return [...groupBy(ops, (op) => structure.ops.graph[op])].map(([graph, members]) =>
    make.group(structure.graphs[graph].name, {
      key: scopeKey(graph, ""),
      ops: members,
      selection: null,
      children: () => scopeRows(structure, make, graph, "", members),
    }),
  );
}

function byType(structure: Structure, make: RowMaker, ops: number[]): Row[] {
  return [...groupBy(ops, (op) => structure.ops.type[op])].map(([position, members]) => {
    const type = structure.types[position];
    // Under its type, a name's room is better spent on its scope than on the type again.
    const member = (op: number) => {
      const [scope, leaf] = splitName(structure.ops.name[op]);
      return make.op(op, scope && leaf === type ? `${scope}…` : undefined);
    };
    const children = () => members.map(member);
    const subject = { of: "type", name: type } as const;
    return make.group(type || "(no type)", { key: `type ${type}`, ops: members, selection: null, subject, children });
  });
}

/** A layer keeps its whole time under a filter, since its split into phases comes from the server. */
function byLayer({ layers }: LayerTable, make: RowMaker, passes: (op: number) => boolean): Row[] {
  return layers
    .filter((layer) => layer.ops.some(passes))
    .map(({ name, ops, forward_us, backward_us, optimizer_us, measures }) => ({
      ...make.group(name, {
        key: `layer ${name}`,
        ops,
        selection: null,
        subject: { of: "layer", name },
        children: () => ops.map((op) => make.op(op)),
      }),
      mean: forward_us + backward_us + optimizer_us,
      forward: forward_us,
      backward: backward_us,
      optimizer: optimizer_us,
      totals: measures,
    }));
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

function opFilter(report: ReportState): (op: number) => boolean {
  const { structure } = report;
  const status = report.status.value;
  const hits = report.hits.value && new Set(report.hits.value.ops);
  const lit = report.filteringSpotlight.value && new Set(report.filteringSpotlight.value.ops);
  const hasStatus = (op: number) =>
    status === "off_graph" ? !isOpGraph(structure, structure.ops.graph[op]) : structure.ops.status[op] === status;
  return (op) => (status === "all" || hasStatus(op)) && (lit ? lit.has(op) : !hits || hits.has(op));
}

/** In the server's order, which puts real changes before larger ones that are only noise. */
function byOp(report: ReportState, make: RowMaker, passes: (op: number) => boolean): Row[] {
  const changes = report.changes.value;
  const { matches } = matcher(report.search.value.trim());
  const listsRemoved = report.status.value === "all" && !report.filteringSpotlight.value;
  const compared = (report.comparison.data.value?.ops ?? [])
    .filter(({ op, name, type }) => (op >= 0 ? passes(op) : listsRemoved && (matches(name) || matches(type))))
    .map((change) => (change.op >= 0 ? make.op(change.op) : make.removed(change)));
  return compared.concat(opsWhere(report.structure, (op) => passes(op) && !changes.has(op)).map((op) => make.op(op)));
}

export function topRows(report: ReportState): Row[] {
  const { structure } = report;
  const make = rowMaker(report);
  const passes = opFilter(report);
  switch (report.table.value) {
    case "ops":
      return byOp(report, make, passes);
    case "scopes":
      return byScope(structure, make, opsWhere(structure, passes));
    case "types":
      return byType(structure, make, opsWhere(structure, passes));
    case "layers":
      return report.layers.data.value ? byLayer(report.layers.data.value, make, passes) : [];
    case "path":
      return report.criticalPath.data.value ? byLink(report.criticalPath.data.value, make, passes) : [];
  }
}
