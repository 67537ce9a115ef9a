import assert from "node:assert/strict";
import { test } from "node:test";
import { logScale } from "./scales";

test("a power of ten is always as long, and the values lie inside the ends", () => {
  const scale = logScale([0.1, 1000], 0, 460);
  assert.deepEqual(
    [0.1, 1, 1000].map((value) => Math.round(scale.place(value))),
    [30, 130, 430],
  );
});

test("ticks thin out where there is no room, also on an axis that runs upward", () => {
  assert.deepEqual(logScale([0.1, 1000], 460, 0).ticks(50), [0.1, 1, 10, 100, 1000]);
  assert.deepEqual(logScale([0.1, 1000], 460, 0).ticks(150), [1, 100]);
});
