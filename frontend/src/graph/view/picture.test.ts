import { describe, expect, test } from "vitest";
import { heatColour } from "../../colours";
import { opSet } from "../../data/opSet";
import type { Comparison } from "../../data/wire";
import { atOnce } from "../../jobs";
import { opsSelected } from "../../state/selection";
import { boxNamed, columnOf, engineOf, measureOf, structureOf, timesOf } from "../testing";
import { fitText, textWidth } from "../text";
import { lightScene, type Marks } from "./lights";
import { paintScene, type Shading } from "./paint";

const structure = structureOf([
  "x Placeholder",
  "w VarHandleOp",
  "net/read ReadVariableOp w",
  "net/conv Conv2D x net/read",
  "net/relu Relu net/conv",
  "loss/sum Sum net/relu",
  "spare/neg Neg x",
]);
structure.ops.status = ["input", "input", "ran", "ran", "fused", "ran", "unused"];
structure.ops.fused_into = [-1, -1, -1, -1, 3, -1, -1];
const TIMES = { "net/conv": 700, "loss/sum": 200, "net/read": 100 };
const times = timesOf(structure, TIMES);
const engine = engineOf(structure);

function paintOf(open: string[], title: string, more: Partial<Shading> = {}) {
  const scene = engine.scene(open);
  const { paints } = atOnce(
    paintScene(scene, {
      structure,
      times,
      timed: true,
      comparison: null,
      colour: "time",
      graph: 0,
      rounds: {},
      ...more,
    }),
  );
  return paints[scene.boxes.indexOf(boxNamed(scene, title))];
}

function lightsOf(open: string[], marks: Partial<Marks>) {
  const scene = engine.scene(open);
  const none = { selection: null, tracing: null, highlighted: null, criticalPath: null };
  const selectedOps = atOnce(opsSelected(structure, marks.selection ?? null, null));
  const { boxes } = lightScene(scene, structure, 0, { ...none, selectedOps, ...marks });
  return Object.fromEntries(scene.boxes.flatMap((box, at) => (boxes[at] ? [[box.card.title, boxes[at]]] : [])));
}

describe("paint", () => {
  test("a scope shows the sum of its ops, folded ones too, open or closed", () => {
    expect(paintOf([], "net")).toMatchObject({ figure: "800 µs", share: 0.8 });
    expect(paintOf(["net"], "net").figure).toBe("800 µs");
    expect(paintOf(["net"], "conv")).toMatchObject({ figure: "700 µs", fill: heatColour(1, 1) });
  });

  test.each([
    ["sum", "4.00 kB", 0.8],
    ["max", "3.00 kB", null],
    [null, "", null],
  ] as const)("under a measure whose total is %s, a scope shows %j", (total, figure, share) => {
    const measure = measureOf("size", { unit: "bytes", total, colours: true });
    const sizes = columnOf(structure, measure, { "net/conv": 3000, "loss/sum": 1000, "net/read": 1000 });
    const more = { colour: "size", times: timesOf(structure, TIMES, sizes) };
    expect(paintOf([], "net", more)).toMatchObject({ figure, share });
    expect(paintOf(["loss"], "sum", more).figure).toBe("1.00 kB");
    expect(paintOf([], "spare", more)).toMatchObject({ figure: "", note: "unused" });
  });

  test("what has no time says why", () => {
    expect(paintOf(["net"], "relu")).toMatchObject({ figure: "", note: "fused into conv", muted: false });
    expect(paintOf([], "spare")).toMatchObject({ note: "unused", muted: true });
  });

  test("a scope that really changed shows all of its change, and what is new is marked", () => {
    const change = (op: number, before_us: number, verdict: Comparison["ops"][0]["verdict"]) => {
      return { op, name: "", type: "", before_us, after_us: times.mean[op], verdict };
    };
    const ops = [change(3, 400, "slower"), change(2, 90, "same"), change(5, 0, "added")];
    const more = {
      colour: "change",
      comparison: { ops, verdicts: { "scope 0 net": "slower" }, removed: [] } as unknown as Comparison,
    } satisfies Partial<Shading>;
    expect(paintOf([], "net", more)).toMatchObject({ note: "+310 µs", added: false });
    expect(paintOf([], "loss", more).added).toBe(true);
  });
});

describe("lights", () => {
  const selection = { kind: "op", op: 4 } as const;

  test("only the op's own neighbours are lit, across closed scopes", () => {
    expect(lightsOf([], { selection })).toEqual({ net: "holds", loss: "related" });
    expect(lightsOf(["net"], { selection })).toEqual({ conv: "related", relu: "selected", loss: "related" });
  });

  test("a folded op lights the card that has its chip", () => {
    expect(lightsOf(["net"], { selection: { kind: "op", op: 1 } })).toEqual({ conv: "holds" });
  });

  test("a trace reaches all the way and dims the rest", () => {
    expect(lightsOf([], { selection, tracing: "upstream" })).toMatchObject({ x: "traced", spare: "dimmed" });
  });

  test("a scope lights what feeds it and what it feeds", () => {
    const lights = lightsOf([], { selection: { kind: "scope", graph: 0, place: "net" } });
    expect(lights).toEqual({ x: "related", net: "selected", loss: "related" });
  });

  test("highlighted ops light the scopes that hold them", () => {
    expect(lightsOf([], { highlighted: opSet([6]) })).toEqual({ spare: "highlighted" });
  });
});

test("a long name loses its middle", () => {
  const fitted = fitText("conv2_block1_a_very_long_layer_name_17", "title", 120);
  expect(fitted).toMatch(/^conv2.*….*_17$/);
  expect(textWidth(fitted, "title")).toBeLessThanOrEqual(120);
});
