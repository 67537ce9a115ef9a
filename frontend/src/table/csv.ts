import type { Value } from "./columns";

function cell(value: Value): string {
  if (typeof value !== "string") return value === undefined ? "" : String(value);
  // Names come from files, and a spreadsheet would run one that starts like a formula.
  const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function toCsv(lines: Value[][]): string {
  return lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("");
}
