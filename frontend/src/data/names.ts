/** Names as they are shown. Ids, search and the details keep the full one. */
import { splitName } from "./ops";
import { textsOf } from "./texts";
import type { Structure } from "./wire";

/** In the place of a name that is on its way. */
const PENDING = "…";

export function opName(structure: Structure, op: number): string {
  return textsOf(structure).about(op).name[op] ?? PENDING;
}

export function opPlace(structure: Structure, op: number): string {
  return textsOf(structure).about(op).place[op] ?? opName(structure, op);
}

export function opLabel(structure: Structure, op: number): string | undefined {
  return textsOf(structure).about(op).label[op];
}

export function shortLeaf(structure: Structure, op: number): string {
  return textsOf(structure).about(op).short_leaf[op] ?? splitName(opName(structure, op))[1];
}

/** The user's own scopes and the op, without the calls, loops and gradients around them. */
export function shortName(structure: Structure, op: number): string {
  const { short_leaf, short, name } = textsOf(structure).about(op);
  return short_leaf[op] ?? (op in name ? short[op].path + splitName(name[op])[1] : PENDING);
}

/** What a short name leaves out. */
export function shortTags(structure: Structure, op: number): string[] {
  const { backward, in_loop } = textsOf(structure).about(op).short[op] ?? {};
  return [backward ? "backward" : "", in_loop ? "in a loop" : ""].filter(Boolean);
}
