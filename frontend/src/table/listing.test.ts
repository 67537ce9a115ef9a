import { expect, test } from "vitest";
import type { Column } from "./columns";
import { toCsv } from "./csv";
import { listRows } from "./listing";
import type { Row } from "./row";

const column: Column = { id: "before_us", title: "", about: "", width: 0, value: (row) => row.before };
const row = (name: string, before?: number, children?: Row[]): Row => ({
  name,
  op: -1,
  depth: 0,
  mean: 0,
  before,
  group: children && { key: name, ops: [], selection: null, children: () => children },
});
const outline = (rows: Row[]) => rows.map(({ name, depth }) => " ".repeat(depth) + name);

test("each level is sorted by itself, closed groups stay closed, and rows with no value go last", () => {
  const top = [row("none"), row("shut", 1, [row("unseen", 9)]), row("open", 5, [row("small", 2), row("large", 3)])];
  const list = (descending: boolean) => outline(listRows(top, { column, descending }, ({ key }) => key === "open"));
  expect(list(true)).toEqual(["open", " large", " small", "shut", "none"]);
  expect(list(false)).toEqual(["shut", "open", " small", " large", "none"]);
});

test("a group of 200,000 rows opens", () => {
  const children = Array.from({ length: 200_000 }, (_, at) => row("op", at));
  expect(listRows([row("all", 0, children)], { column, descending: true }, () => true)[1].before).toBe(199_999);
});

test("CSV quotes what it must, keeps formulas as text and leaves negative numbers alone", () => {
  expect(toCsv([['a,"b"', "=1+1", "-x", -2, undefined]])).toBe(`"a,""b""",'=1+1,'-x,-2,\r\n`);
});
