/** The user's own lines, which a Structure lists by file and number. */
import { done, type Job } from "../jobs";
import { opsWhere } from "./ops";
import type { Ints, Structure } from "./wire";

/** "train.py:14", which is also how a link and a comparison name it. */
export function lineName({ lines, files }: Structure, line: number): string {
  return `${files[lines[line].file].title}:${lines[line].line}`;
}

export function lineNamed(structure: Structure, name: string): number {
  return structure.lines.findIndex((_, line) => lineName(structure, line) === name);
}

export function opsOfLine(structure: Structure, line: number): Job<Ints> {
  return line < 0 ? done([]) : opsWhere(structure, (op) => structure.ops.line[op] === line);
}
