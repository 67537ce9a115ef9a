import { expect, test } from "vitest";
import spellings from "./data/spellings.json";
import type { Unit } from "./data/wire";
import { formatAmount, formatBytes, formatChange, formatDuration, formatPercent, formatTick, plural } from "./format";

test.each([
  [0, "0 µs"],
  [0.27, "270 ns"],
  [0.9996, "1.00 µs"],
  [9.996, "10.0 µs"],
  [999.4, "999 µs"],
  [999.6, "1.00 ms"],
  [3600, "3.60 ms"],
  [1.7e6, "1.70 s"],
  [3.6e9, "3600 s"],
])("%f µs reads as %s", (us, text) => {
  expect(formatDuration(us)).toBe(text);
});

test.each(spellings as [Unit | "percent", number, string][])("as in Python, %s %f reads as %s", (unit, value, text) => {
  expect(unit === "percent" ? formatPercent(value) : formatAmount(value, unit)).toBe(text);
});

test("rounding never turns a part into all or nothing", () => {
  expect([0, 1e-6, 0.123, 0.99999, 1, Number.NaN].map(formatPercent)).toEqual([
    "0%",
    "<0.1%",
    "12.3%",
    "99.9%",
    "100%",
    "–",
  ]);
});

test("neighbouring ticks differ, however far into the trace", () => {
  expect([formatTick(26_970_000.5, 0.5), formatTick(26_970_001, 0.5)]).toEqual(["26970.0005 ms", "26970.0010 ms"]);
  expect(formatTick(5e6, 1e6)).toBe("5 s");
});

test("changes, sizes and counts", () => {
  expect([formatChange(-1500), formatChange(2)]).toEqual(["−1.50 ms", "+2.00 µs"]);
  expect([formatBytes(62), formatBytes(193e6)]).toEqual(["62 B", "193 MB"]);
  expect([plural(1, "op"), plural(29_516, "op")]).toEqual(["1 op", "29,516 ops"]);
});
