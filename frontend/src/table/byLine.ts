/** The Lines table: the user's functions, each open on its lines. */
import { lineName } from "../data/lines";
import { timeInPhase } from "../data/model";
import type { Structure } from "../data/wire";
import { groupBy } from "../graph/collections";
import type { Job } from "../jobs";
import { type Level, type Listed, type Row, type RowMaker, split } from "./row";

/** As the server spells it in a comparison. */
const NO_LINE = "(on no line)";

export function* byLine(structure: Structure, make: RowMaker, listed: Listed): Job<Level> {
  const { ops, lines, files } = structure;
  const withPasses = (row: Row): Row => {
    const inPhase = (phase: "forward" | "backward" | "optimizer") =>
      timeInPhase(structure, row.group?.ops ?? [], make.mean, phase);
    return { ...row, forward: inPhase("forward"), backward: inPhase("backward"), optimizer: inPhase("optimizer") };
  };
  const lineOf = (members: Listed) => lines[ops.line[members.ops[0]]];

  function lineRow(name: string, members: Listed): Row {
    const line = lineOf(members);
    const row = make.group(line ? String(line.line) : name === NO_LINE ? "On no line" : name, members, {
      key: `line ${name}`,
      selection: line ? { kind: "line", name } : null,
      children: () => make.plain(members),
    });
    return { ...withPasses(row), code: line?.text?.replace(/\s+/g, " ") };
  }

  const nameOf = (op: number) => (ops.line[op] < 0 ? NO_LINE : lineName(structure, ops.line[op]));
  const inFunction = groupBy(yield* split(listed, nameOf, ({ line }) => line), ([, members]) => {
    const line = lineOf(members);
    return line ? [files[line.file].title, line.function].filter(Boolean).join(": ") : null;
  });
  const level = function* (own: [string, Listed][]): Job<Level> {
    return make.level(yield* make.items(own, lineRow));
  };
  const items: Level["items"] = [];
  for (const [title, own] of inFunction) {
    if (title === null) {
      items.push(...(yield* level(own)).items);
      continue;
    }
    const members = {
      ops: ([] as number[]).concat(...own.map(([, { ops }]) => ops)),
      removed: own.flatMap(([, { removed }]) => removed),
    };
    const parts = { key: `function ${title}`, opens: true, selection: null, children: () => level(own) };
    // Only its lines have been judged.
    items.push({ ...withPasses(make.group(title, members, parts)), verdict: undefined });
  }
  return make.level(items);
}
