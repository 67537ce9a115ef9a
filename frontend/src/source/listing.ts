/** The rows of the Source view: a whole file, or the statements that were recorded. */
import type { Structure } from "../data/wire";

export interface CodeRow {
  number: number;
  text: string;
  /** A position in `Structure.lines`, or -1. */
  line: number;
  /** Whether lines are left out above it. */
  afterGap: boolean;
}

export function listFile({ lines }: Structure, file: number, whole: string[] | null): CodeRow[] {
  const own = new Map(lines.flatMap((each, line) => (each.file === file ? [[each.line, line] as const] : [])));
  const texts = new Map(whole?.map((text, at) => [at + 1, text]));
  for (const [number, line] of own) {
    // A statement may hold later ones, and then has their true indentation.
    (lines[line].text ?? "").split("\n").forEach((text, offset) => {
      if (!texts.has(number + offset)) texts.set(number + offset, text);
    });
  }
  return [...texts]
    .sort(([one], [other]) => one - other)
    .map(([number, text], at) => ({
      number,
      text,
      line: own.get(number) ?? -1,
      afterGap: at > 0 && !texts.has(number - 1),
    }));
}
