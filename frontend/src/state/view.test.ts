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

test("a link of release b3d8692 opens the same view", () => {
  const texts = {
    page: "files",
    run: "a/b",
    trace: "2026_01_01",
    host: "worker0",
    model: "m.pb",
    graph: "serve",
    steps: "2:5",
    shown: "train",
    op: "train:net/MatMul",
    scope: "net",
    mode: "graph",
    table: "layers",
    search: "conv",
    status: "off_graph",
    colour: "change",
    beforeRun: "a/c",
    beforeTrace: "2025_01_01",
    beforeHost: "worker1",
  };
  const others = { open: ["net"], hops: 3, showAll: true, critical: true };
  const entries = { ...texts, open: '["net"]', hops: "3", showAll: "true", critical: "true" };
  const hash = Object.entries(entries).map(([key, value]) => `&p.graphtrace.${key}=${encodeURIComponent(value)}`);
  expect(decodeView(readHash(`#graphtrace${hash.join("")}`))).toMatchObject({ ...texts, ...others });
});

test.each([
  ["table", ["ops", "scopes", "types", "layers", "path"]],
  ["mode", ["graph", "focus"]],
  ["steps", ["steady", "all", "3", ":4"]],
  ["status", ["ran", "fused", "input", "unused", "not_taken", "optimized_away", "not_recorded"]],
] as const)("every %s of release b3d8692 is still understood", (key, values) => {
  expect(values.map((value) => decodeView({ [key]: value })[key])).toEqual(values);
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
