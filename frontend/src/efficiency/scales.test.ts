import { expect, test } from "vitest";
import { logScale } from "./scales";

test("a power of ten is always as long, and the values lie inside the ends", () => {
  const scale = logScale([0.1, 1000], 0, 460);
  expect([0.1, 1, 1000].map((value) => Math.round(scale.place(value)))).toEqual([30, 130, 430]);
});

test("ticks thin out where there is no room, also on an axis that runs upward", () => {
  expect(logScale([0.1, 1000], 460, 0).ticks(50)).toEqual([0.1, 1, 10, 100, 1000]);
  expect(logScale([0.1, 1000], 460, 0).ticks(150)).toEqual([1, 100]);
});
