import { splitName } from "../data/ops";
import type { Timeline } from "../data/wire";

/** Drops whole scopes from the start of a name, and only then cuts the end of what is left. */
export function shorten(name: string, letters: number): string {
  if (name.length <= letters) return name;
  const slash = name.indexOf("/", name.length - letters + 1);
  if (slash >= 0 && slash < name.length - 1) return `…${name.slice(slash)}`;
  const [, leaf] = splitName(name);
  return leaf.length <= letters ? leaf : `${leaf.slice(0, letters - 1)}…`;
}

/** A pool's threads differ only in a 19-digit id, so they are numbered instead. */
export function trackNames(tracks: Timeline["tracks"]): string[] {
  const seen = new Map<string, number>();
  return tracks.map(({ name, group }) => {
    const pool = name.replace(/\/-?\d{9,}$/, "");
    if (pool === name) return name;
    const number = (seen.get(group + pool) ?? 0) + 1;
    seen.set(group + pool, number);
    return `${pool} ${number}`;
  });
}
