import { expect, test } from "vitest";
import { isOurTab, readHash, writeHash } from "../host/hash";
import { DEFAULT_VIEW, decodeView, encodeView, type View } from "./view";

test("a view survives the address, whatever its names hold", () => {
  const view: View = {
    ...DEFAULT_VIEW,
    run: "a&b=c #1+ü%",
    trace: "",
    op: "f:x/y",
    open: ["a,b", '"'],
    hops: 2,
    critical: true,
  };
  expect(decodeView(readHash(writeHash("", encodeView(view))))).toEqual(view);
});

test("defaults stay out of the address, and other plugins' entries stay in", () => {
  const hash = writeHash("#graphtrace&tagFilter=loss&p.graphtrace.op=old", encodeView({ ...DEFAULT_VIEW, run: "a/b" }));
  expect(hash).toBe("#graphtrace&tagFilter=loss&p.graphtrace.run=a/b");
  expect([hash, "", "#profile&p.graphtrace.run=a"].map(isOurTab)).toEqual([true, true, false]);
});

test("nonsense in a link gives the defaults", () => {
  expect(decodeView({ hops: "-1", open: "[1]", mode: "x", steps: "a:b", table: "", unknown: "1" })).toEqual(
    DEFAULT_VIEW,
  );
  expect(readHash("#graphtrace&p.graphtrace.run=cut%2")).toEqual({ run: "cut%2" });
});
