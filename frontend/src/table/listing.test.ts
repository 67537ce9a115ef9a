import { expect, test } from "vitest";
import { range } from "../graph/collections";
import { done, run } from "../jobs";
import type { Column } from "./columns";
import { toCsv } from "./csv";
import { type Listing, listRows } from "./listing";
import type { Item, Level, Row } from "./row";

const column: Column = { id: "before_us", title: "", about: "", width: 0, value: (row) => row.before, format: String };
const level = (items: Item[]): Level => ({
  items,
  opRow: (op) => ({ ...row("", op), op }),
  opName: (op) => `Op${op % 10}`,
  needNames: () => done(undefined),
});
const row = (name: string, before?: number, children?: Item[]): Row => ({
  name,
  op: -1,
  depth: 0,
  mean: 0,
  before,
  group: children && { key: name, ops: [], removed: [], selection: null, children: () => done(level(children)) },
});
const outline = (rows: Listing) => rows.slice(0, rows.length).map(({ name, depth }) => " ".repeat(depth) + name);

test("each level is sorted by itself, closed groups stay closed, and rows with no value go last", async () => {
  const top = [row("none"), row("shut", 1, [row("unseen", 9)]), row("open", 5, [row("small", 2), row("large", 3)])];
  const list = (descending: boolean) => run(listRows(level(top), { column, descending }, ({ key }) => key === "open"));
  expect(outline(await list(true))).toEqual(["open", " large", " small", "shut", "none"]);
  expect(outline(await list(false))).toEqual(["shut", "open", " small", " large", "none"]);
});

test("a row knows its group, also after another open one", async () => {
  const top = level([row("outer", 0, [row("inner", 0, [1, 2]), 3]), 4]);
  const rows = await run(listRows(top, null, () => true));
  expect(range(rows.length).map((at) => rows.positionAround(at))).toEqual([-1, 0, 1, 1, 0, -1]);
  expect([rows.positionOfOp(3), rows.positionOfOp(5), rows.at(-1), rows.at(6)]).toEqual([4, -1, undefined, undefined]);
});

test("a group of 50,000 ops opens in several tasks, and equal names keep their order", async () => {
  const top = level([row("all", 0, range(50_000))]);
  const byName: Column = { ...column, value: (row) => row.name, readsName: true, format: undefined };
  const listing = run(listRows(top, { column: byName, descending: true }, () => true));
  expect(listing).toBeInstanceOf(Promise);
  const rows = await listing;
  expect([1, 2, 5000, 5001, 50_000].map((at) => rows.at(at)?.op)).toEqual([9, 19, 49_999, 8, 49_990]);
});

test("CSV quotes what it must, keeps formulas as text and leaves negative numbers alone", () => {
  expect(toCsv([['a,"b"', "=1+1", "-x", -2, undefined]])).toBe(`"a,""b""",'=1+1,'-x,-2,\r\n`);
});
