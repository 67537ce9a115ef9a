/** The Lines table: the user's functions, each open on its lines. */
import { lineName } from "../data/lines";
import { timeInPhase } from "../data/model";
import { groupBy } from "../graph/collections";
import type { ReportState } from "../state/report";
import { type Listed, type Row, type RowMaker, split } from "./row";

/** As the server spells it in a comparison. */
const NO_LINE = "(on no line)";

export function byLine(report: ReportState, make: RowMaker, listed: Listed): Row[] {
  const { structure } = report;
  const { ops, lines, files } = structure;
  const { mean } = report.times.value;
  const withPasses = (row: Row): Row => {
    const inPhase = (phase: "forward" | "backward" | "optimizer") =>
      timeInPhase(structure, row.group?.ops ?? [], mean, phase);
    return { ...row, forward: inPhase("forward"), backward: inPhase("backward"), optimizer: inPhase("optimizer") };
  };
  const lineOf = (members: Listed) => lines[ops.line[members.ops[0]]];

  function lineRow([name, members]: [string, Listed]): Row {
    const line = lineOf(members);
    const row = make.group(line ? String(line.line) : name === NO_LINE ? "On no line" : name, {
      ...members,
      key: `line ${name}`,
      selection: line ? { kind: "line", name } : null,
      children: () => [...members.ops.map((op) => make.op(op)), ...members.removed.map(make.removed)],
    });
    return { ...withPasses(row), code: line?.text?.replace(/\s+/g, " ") };
  }

  const nameOf = (op: number) => (ops.line[op] < 0 ? NO_LINE : lineName(structure, ops.line[op]));
  const inFunction = groupBy(
    split(listed, nameOf, ({ line }) => line),
    ([, members]) => {
      const line = lineOf(members);
      return line ? [files[line.file].title, line.function].filter(Boolean).join(": ") : null;
    },
  );
  return [...inFunction].flatMap(([title, own]) => {
    if (title === null) return own.map(lineRow);
    const row = make.group(title, {
      ops: own.flatMap(([, members]) => members.ops),
      removed: own.flatMap(([, members]) => members.removed),
      key: `function ${title}`,
      opens: true,
      selection: null,
      children: () => own.map(lineRow),
    });
    // Only its lines have been judged.
    return { ...withPasses(row), verdict: undefined };
  });
}
