/** Groups a long run of rows, so that any level of a model fits on one screen. */
import { plural } from "../../format";
import { atOnce, each, type Job } from "../../jobs";
import { joined, range } from "../collections";
import type { Entry } from "./entry";

export const MOST_ROWS = 12;
/** A job yields after so many. */
export const ROWS_AT_ONCE = 256;
const ROWS_AFTER_GROUPING = 8;
/** The first words of a name. A number ends a word only with its separator, so block1_a and block2_a differ. */
const PREFIXES = [1, 2, 3, 4].map((words) => new RegExp(`^(?:[^_./-]+(?:[_./-]|$)){${words}}`));

type InputsOf = (node: number) => number[];

function runsOf(entries: Entry[], startsRun: (at: number) => boolean): Entry[][] {
  const runs: Entry[][] = [];
  entries.forEach((entry, at) => {
    if (at === 0 || startsRun(at)) runs.push([]);
    runs[runs.length - 1].push(entry);
  });
  return runs;
}

/** Where the author named stages and blocks: conv2_*, then conv2_block1_*. */
function* byPrefix(entries: Entry[]): Job<[string, Entry[]][] | null> {
  for (const pattern of PREFIXES) {
    const prefixes: string[] = [];
    yield* each(entries, ({ title }) => prefixes.push((title.match(pattern)?.[0] ?? title).replace(/[_./-]$/, "")));
    const runs = runsOf(entries, (at) => prefixes[at] !== prefixes[at - 1]);
    const titles = prefixes.filter((prefix, at) => prefix !== prefixes[at - 1]);
    if (runs.length > 1 && runs.length <= entries.length / 2) return runs.map((run, at) => [`${titles[at]}…`, run]);
  }
  return null;
}

/** Where no edge passes a layer by. What lies between two such places is a residual block. */
function* bySkips(entries: Entry[], inputsOf: InputsOf): Job<Entry[][]> {
  // The nodes of neighbouring rows follow one another.
  const all = joined(entries.map(({ nodes }) => nodes));
  const position = new Int32Array(all.length);
  const isPassed = entries.map(() => false);
  for (const [at, { nodes }] of entries.entries()) {
    if (at > 0 && at % ROWS_AT_ONCE === 0) yield;
    position.fill(at, nodes[0] - all[0], nodes[0] - all[0] + nodes.length);
    let earliest = at;
    for (let own = 0; own < nodes.length; own++) {
      for (const input of inputsOf(nodes[own])) {
        if (input >= all[0] && input < nodes[0]) earliest = Math.min(earliest, position[input - all[0]]);
      }
    }
    // The block starts after the layer that its two paths part at.
    isPassed.fill(true, earliest + 2, at + 1);
  }
  return runsOf(entries, (at) => !isPassed[at]);
}

function evenly(entries: Entry[]): Entry[][] {
  const count = Math.min(ROWS_AFTER_GROUPING, Math.ceil(entries.length / ROWS_AFTER_GROUPING));
  const start = (at: number) => Math.floor((at * entries.length) / count);
  return range(count).map((at) => entries.slice(start(at), start(at + 1)));
}

const firstTitle = (entry: Entry) => entry.title.split(" to ")[0];
const lastTitle = (entry: Entry) => entry.title.split(" to ").at(-1);

/** Residual blocks, or else equal runs, each named for its first and last row. */
function* byEnds(entries: Entry[], inputsOf: InputsOf): Job<[string, Entry[]][]> {
  const blocks = yield* bySkips(entries, inputsOf);
  const runs = blocks.length > 1 && blocks.length <= entries.length * 0.7 ? blocks : evenly(entries);
  return runs.map((run) => [`${firstTitle(run[0])} to ${lastTitle(run[run.length - 1])}`, run]);
}

/** `inputsOf` gives the nodes that feed a node. */
export function* grouped(entries: Entry[], outerKey: string, inputsOf: InputsOf): Job<Entry[]> {
  if (entries.length <= MOST_ROWS) return entries;
  const titled = (yield* byPrefix(entries)) ?? (yield* byEnds(entries, inputsOf));
  if (entries.length > ROWS_AT_ONCE) yield;
  const groups = titled.map(([title, members]): Entry => {
    if (members.length === 1) return members[0];
    const key = `${outerKey}|${members[0].key.split("|").at(-1)}+${members.length}`;
    const nodes = joined(members.map((member) => member.nodes));
    const count = members.reduce((total, member) => total + (member.count ?? 1), 0);
    let inner: Entry[] | undefined;
    const children = () => {
      inner ??= atOnce(grouped(members, key, inputsOf));
      return inner;
    };
    const subtitle = plural(count, nodes.length > 0 ? "layer" : "op");
    const ops = joined(members.map((member) => member.ops));
    return { kind: "group", key, title, subtitle, place: "", nodes, ops, nests: nodes.length > 0, count, children };
  });
  return yield* grouped(groups, `${outerKey}|`, inputsOf);
}
