import { describe, expect, test } from "vitest";
import { range } from "../collections";
import { boxShowing } from "../scene";
import { boxNamed, chain, engineOf, joins, sceneOf, structureOf, timesOf, titles } from "../testing";
import { MOST_CHILDREN } from "./group";

describe("folding", () => {
  const lines = [
    "x Placeholder",
    "w VarHandleOp=kernel",
    "mul/read ReadVariableOp w",
    "mul Mul x mul/read",
    "add/y Const=10.1",
    "pass Identity mul",
    "add AddV2 pass add/y",
    "out Identity add",
  ];

  test("constants and variables become chips, and edges pass through an Identity", () => {
    const scene = sceneOf(lines);
    expect(titles(scene)).toEqual(["x", "mul", "add", "out"]);
    expect(boxNamed(scene, "mul").card.chips).toMatchObject([{ text: "kernel", kind: "variable" }]);
    expect(boxNamed(scene, "add").card.chips.map((chip) => chip.text)).toEqual(["pass", "10.1"]);
    expect(joins(scene, structureOf(lines))).toEqual(["add>out", "mul>add", "x>mul"]);
    expect(scene.boxes[boxShowing(scene, 1)].place).toBe("mul");
  });

  test("show all draws every op, and an op's operands make no scope of it", () => {
    const scene = engineOf(structureOf(lines), { showAll: true }).scene([]);
    expect(scene.boxes.map((box) => box.op).sort()).toEqual(range(lines.length));
    expect(scene.lines).toHaveLength(7);
  });

  test("an order that runs through a folded read or NoOp stays, dashed", () => {
    const ordered = ["w VarHandleOp", "set Assign w", "read ReadVariableOp w ^set", "use Neg read", "wait NoOp ^use"];
    const all = [...ordered, "last Print ^wait"];
    expect(joins(sceneOf(all), structureOf(all))).toEqual(["set~use", "use~last"]);
  });

  test("a NoOp between many and many stays a node", () => {
    const before = range(9).map((at) => `a${at} A${at}`);
    const after = range(9).map((at) => `b${at} B${at} ^all`);
    expect(
      titles(
        sceneOf([
          ...before,
          `all NoOp ${range(9)
            .map((at) => `^a${at}`)
            .join(" ")}`,
          ...after,
        ]),
      ),
    ).toContain("all");
  });

  test("a cycle of ops that could fold is still drawn", () => {
    expect(sceneOf(["a Identity b", "b Identity a"]).boxes.length).toBeGreaterThan(0);
  });
});

describe("scopes", () => {
  test("a name can be both an op and a scope", () => {
    const lines = ["x Placeholder", "f/square Square x", "f PartitionedCall x", "y Neg f/square"];
    expect(sceneOf(lines).boxes.map(({ kind, place }) => `${kind} ${place}`)).toEqual(["op x", "scope f", "op y"]);
    const inside = sceneOf(lines, ["f"]).boxes.filter((box) => box.parent >= 0);
    expect(inside.map((box) => box.place).sort()).toEqual(["f", "f/square"]);
  });

  test("a scope that holds only another is drawn as one with it", () => {
    expect(titles(sceneOf(["grad/net/a Neg", "grad/net/b Neg grad/net/a"], ["grad"]))).toEqual(["grad/net", "a", "b"]);
  });

  test("the first picture opens a wrapper and leaves its scopes closed", () => {
    const scene = sceneOf([...chain(60, (at) => `call/${at < 30 ? "net" : "adam"}/op${at}`), "out Neg"], null);
    expect(scene.open).toEqual(["call"]);
  });

  test.each(["", "/", "a//b", "/a", "a/", "__proto__", 'a"];b->c', "<b>x</b>"])("an op named %j is drawn", (name) => {
    const engine = engineOf(structureOf([`${name} Neg`, `other Neg ${name}`]));
    const scene = engine.scene([], { op: 0 });
    expect(scene.boxes[scene.boxOf[0]]).toMatchObject({ op: 0 });
  });
});

describe("stacks", () => {
  const update = (at: number) => [
    `v${at} VarHandleOp=var${at}`,
    `adam/mul_${at} Mul adam/rate`,
    `adam/sqrt_${at} Sqrt adam/mul_${at}`,
    `adam/assign_${at} AssignSub v${at} adam/sqrt_${at}`,
  ];
  // Reversed for every other variable: a file's order is no part of what makes copies alike.
  const adam = ["adam/rate Pow", ...range(200).flatMap((at) => (at % 2 ? update(at).reverse() : update(at)))];

  test("identical updates that share a hub are drawn once", () => {
    const scene = sceneOf(adam, ["adam"]);
    expect(titles(scene)).toEqual(["adam", "rate", "AssignSub ×200", "mul ×200", "sqrt ×200", "assign ×200"]);
    expect(boxNamed(scene, "assign ×200").card.chips[0].text).toBe("200 variables");
    const sqrt = scene.boxes.indexOf(boxNamed(scene, "sqrt ×200"));
    expect(adam.filter((_, op) => scene.boxOf[op] === sqrt).every((line) => line.includes("Sqrt"))).toBe(true);
  });

  test("revealing an op opens its stack down to its own copy, named by its variable", () => {
    const op = adam.findIndex((line) => line.startsWith("adam/sqrt_77 "));
    const scene = engineOf(structureOf(adam)).scene([], { op });
    const box = scene.boxes[scene.boxOf[op]];
    expect(box).toMatchObject({ op, copies: 1 });
    expect(scene.boxes[box.parent].card.title).toBe("var77");
  });

  test("layers never stack", () => {
    const scene = sceneOf(["x Placeholder", ...range(20).map((at) => `conv2d_${at}/conv Conv2D x`)]);
    expect(scene.boxes.filter((box) => box.kind === "scope")).toHaveLength(20);
  });

  test("like blocks that follow one another do not stack", () => {
    const block = (at: number) => [`a${at} Conv sum${at}`, `b${at} Relu a${at}`, `sum${at + 1} Add b${at} sum${at}`];
    expect(sceneOf(["sum0 Input", ...range(10).flatMap(block)]).boxes).toHaveLength(31);
  });
});

test("unscoped ops beside large scopes are grouped, without making a cycle", () => {
  const metrics = range(20).map((at) => `m${at} Add ${at > 0 ? `m${at - 1}` : "batch net/op99"}`);
  const lines = ["batch Next", "net/first Neg batch", ...chain(100, (at) => `net/op${at}`), ...metrics, "other/a Neg"];
  const scene = sceneOf(lines);
  expect(titles(scene).sort()).toEqual(["batch", "m0 … m19", "net", "other"]);
  expect(scene.lines.every(({ points }) => points[1] < points[points.length - 1])).toBe(true);
});

describe("crowded scopes", () => {
  test("are grouped by name prefix", () => {
    const scene = sceneOf(chain(240, (at) => `conv${Math.floor(at / 60)}_block${Math.floor(at / 6) % 10}_${at}_x/op`));
    expect(titles(scene).slice(0, 2)).toEqual(["conv0_block0_*", "conv0_block1_*"]);
    expect(scene.boxes).toHaveLength(40);
  });

  test("are grouped by range where the prefixes cut across the edges", () => {
    const scene = sceneOf(chain(300, (at) => `${["conv", "norm", "relu"][at % 3]}_${at}/op`));
    expect(titles(scene)[0]).toBe("conv_0 … relu_29");
    expect(scene.lines).toHaveLength(scene.boxes.length - 1);
  });

  test.each([
    ["a chain of 10,000 ops", chain(10_000).reverse()],
    ["100,000 ops in nested scopes", chain(100_000, (at) => `${[...String(at).padStart(5, "0")].join("/")}`)],
    ["30,000 ops that no edge joins", range(30_000).map((at) => `op${at} Type${at}`)],
  ])("%s opens down to any op", { timeout: 60_000 }, (_, lines) => {
    const scene = engineOf(structureOf(lines)).scene(null, { op: 7777 });
    expect(scene.boxes[scene.boxOf[7777]].op).toBe(7777);
    expect(scene.boxes.length).toBeLessThan(3 * MOST_CHILDREN);
  });
});

describe("with no op graph", () => {
  test("layers are joined by the config's edges, and their ops by none", () => {
    const layers = [
      { place: "net/input", type: "InputLayer", shape: "?×4", inputs: [] },
      { place: "net/dense", type: "Dense", shape: "?×2", inputs: [0] },
    ];
    const structure = structureOf(["net/dense/MatMul MatMul", "net/dense/Relu Relu"], { kind: "layers", layers });
    const first = engineOf(structure).scene(null);
    expect(boxNamed(first, "input")).toMatchObject({ open: null, card: { subtitle: "InputLayer" } });
    expect(boxNamed(first, "dense").open).toBe(false);
    const opened = engineOf(structure).scene([...first.open, "net/dense"]);
    expect(titles(opened)).toContain("MatMul");
    expect(opened.lines.map((line) => line.label?.text)).toEqual(["?×4"]);
  });

  test("ops are packed in a grid, slowest first", () => {
    const names = range(24).map((at) => `op${at}`);
    const structure = structureOf(
      names.map((name) => `${name} Mul`),
      { kind: "scopes" },
    );
    const times = timesOf(structure, Object.fromEntries(names.map((name, at) => [name, at + 100])));
    const scene = engineOf(structure, { times }).scene(null);
    const asRead = scene.boxes.toSorted((a, b) => a.y - b.y || a.x - b.x).map((box) => box.place);
    expect(asRead).toEqual(names.toReversed());
    expect(scene.width / scene.height).toBeGreaterThan(0.7);
    expect(scene.width / scene.height).toBeLessThan(2.5);
  });
});
