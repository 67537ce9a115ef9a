import type { Value } from "./columns";

/** Enough for nanoseconds in minutes, and too few for the noise that adding floats leaves. */
const DIGITS = 12;

function cell(value: Value): string {
  if (value === undefined) return "";
  if (typeof value === "number") return String(Number.isInteger(value) ? value : Number(value.toPrecision(DIGITS)));
  // Names come from files, and a spreadsheet would run one that starts like a formula.
  const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function toCsv(lines: Value[][]): string {
  return lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("");
}
