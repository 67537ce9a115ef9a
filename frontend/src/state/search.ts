import { lineName } from "../data/lines";
import { shortName } from "../data/names";
import { opsWhere, opType } from "../data/ops";
import type { Structure } from "../data/wire";

export interface Search {
  ops: number[];
  /** The op that the text names outright, or -1. */
  named: number;
  /** Why the text was not also tried as a regular expression. */
  caveat: string | null;
}

/** Such as (a+)+, which can take a browser years on a long name. */
const NESTED_REPEAT = /[+*?}]\)[+*{]/;

function compile(text: string): { pattern: RegExp | null; caveat: string | null } {
  if (NESTED_REPEAT.test(text))
    return { pattern: null, caveat: "Searched as plain text: it nests one repeat in another." };
  try {
    return { pattern: new RegExp(text, "i"), caveat: null };
  } catch {
    return { pattern: null, caveat: "Searched as plain text: it is no regular expression." };
  }
}

/** Matches plain text as well as a pattern, since names such as transpose(jvp(f)) get pasted in. */
export function matcher(text: string): { matches(name: string): boolean; caveat: string | null } {
  const plain = text.toLowerCase();
  const { pattern, caveat } = compile(text);
  return { matches: (name) => pattern?.test(name) || name.toLowerCase().includes(plain), caveat };
}

const endsAs = (name: string, end: string) => name === end || name.endsWith(`/${end}`);

/** The layer that the text names, or else the costliest that it matches. Or null. */
export function searchLayers(structure: Structure, text: string, timeOf: (node: number) => number): string | null {
  const { matches } = matcher(text);
  const { model } = structure;
  const found = [...model.keys()].filter((node) => model[node].kind === "layer" && matches(model[node].title));
  const named = model.find(({ kind, name }) => kind === "layer" && endsAs(name, text));
  return named?.name ?? model[found.sort((one, other) => timeOf(other) - timeOf(one))[0]]?.name ?? null;
}

export function searchOps(structure: Structure, text: string): Search {
  const { matches, caveat } = matcher(text);
  // A tensor is spelled as its op and a port.
  const tensorOf = /^(.+):\d+$/.exec(text)?.[1];
  const makesTensor = (op: number) => tensorOf !== undefined && endsAs(name[op], tensorOf);
  const { name, type, aliases, label } = structure.ops;
  const lineMatches = structure.lines.map((_, line) => matches(lineName(structure, line)));
  const typeMatches = structure.types.map(matches);
  const ops = opsWhere(
    structure,
    (op) =>
      typeMatches[type[op]] ||
      lineMatches[structure.ops.line[op]] ||
      matches(name[op]) ||
      makesTensor(op) ||
      matches(shortName(structure, op)) ||
      (op in label && matches(label[op])) ||
      aliases[op]?.some(matches) ||
      // As the Profile tab spells it.
      matches(`${name[op]}:${opType(structure, op)}`),
  );
  const wanted = tensorOf ?? text;
  const exact = ops.filter((op) => name[op] === wanted);
  const ending = exact.length > 0 ? exact : ops.filter((op) => endsAs(name[op], wanted));
  return { ops, named: exact[0] ?? (ending.length === 1 ? ending[0] : -1), caveat };
}
