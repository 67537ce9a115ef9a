import { opsWhere, opType } from "../data/ops";
import type { Structure } from "../data/wire";

export interface Search {
  ops: number[];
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

export function searchOps(structure: Structure, text: string): Search {
  const { matches, caveat } = matcher(text);
  const { name, type, aliases, label } = structure.ops;
  const typeMatches = structure.types.map(matches);
  const ops = opsWhere(
    structure,
    (op) =>
      typeMatches[type[op]] ||
      matches(name[op]) ||
      (op in label && matches(label[op])) ||
      aliases[op]?.some(matches) ||
      // As the Profile tab spells it.
      matches(`${name[op]}:${opType(structure, op)}`),
  );
  return { ops, caveat };
}
