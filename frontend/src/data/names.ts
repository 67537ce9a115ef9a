/** Names as they are shown. Ids, search and the details keep the full one. */
import { splitName } from "./ops";
import type { Structure } from "./wire";

export function shortLeaf({ ops }: Structure, op: number): string {
  return ops.short_leaf[op] ?? splitName(ops.name[op])[1];
}

/** The user's own scopes and the op, without the calls, loops and gradients around them. */
export function shortName(structure: Structure, op: number): string {
  const { ops, short_scopes } = structure;
  return (op in ops.short_leaf ? "" : short_scopes[ops.short[op]].path) + shortLeaf(structure, op);
}

/** What a short name leaves out. */
export function shortTags({ ops, short_scopes }: Structure, op: number): string[] {
  const { backward, in_loop } = short_scopes[ops.short[op]];
  return [backward ? "backward" : "", in_loop ? "in a loop" : ""].filter(Boolean);
}
