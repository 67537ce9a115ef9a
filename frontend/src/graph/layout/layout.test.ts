import { describe, expect, test } from "vitest";
import { range } from "../collections";
import { cardRect, overlaps, type Rect, type Scene } from "../scene";
import { boxNamed, chain, engineOf, joins, sceneOf, structureOf, titles } from "../testing";
import { focusScene } from "./focus";
import { labelRect } from "./labels";

function randomGraph(seed: number): string[] {
  let state = seed + 1;
  const below = (limit: number) => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
  const names = range(70).map((at) => [...range(below(3)).map(() => `s${below(3)}`), `op${at}`].join("/"));
  const inputs = (at: number) => range(at > 0 ? below(4) : 0).map(() => (below(6) ? "" : "^") + names[below(at)]);
  return names.map((name, at) => [name, below(6) ? `T${below(3)}` : "Const=1", ...inputs(at)].join(" "));
}

const holds = (outer: Rect, inner: Rect) =>
  inner.x >= outer.x &&
  inner.y >= outer.y &&
  inner.x + inner.width <= outer.x + outer.width &&
  inner.y + inner.height <= outer.y + outer.height;

function expectNothingCovered(scene: Scene): void {
  const labels = scene.lines.flatMap(({ label }) => (label ? [labelRect(label)] : []));
  const things = [...scene.boxes.map(cardRect), ...scene.stubs, ...labels];
  expect(things.filter((thing, at) => things.slice(0, at).some((other) => overlaps(thing, other)))).toEqual([]);
  const straights = scene.lines.flatMap(({ points }) =>
    range(points.length / 2 - 1)
      .map((at) => points.slice(at * 2, at * 2 + 4))
      .filter(([x0, y0, x1, y1]) => x0 === x1 && y0 !== y1)
      .map(([x, y0, , y1]) => ({ x, y: Math.min(y0, y1), width: 0, height: Math.abs(y1 - y0) })),
  );
  expect(straights.filter((line) => scene.boxes.some((box) => overlaps(line, cardRect(box))))).toEqual([]);
}

describe("Graph", () => {
  const everyScope = range(3).flatMap((outer) => [`s${outer}`, ...range(3).map((inner) => `s${outer}/s${inner}`)]);

  test.each(range(12))("nothing covers anything, and no edge is lost (graph %i)", (seed) => {
    const structure = structureOf(randomGraph(seed));
    const scene = engineOf(structure, { showAll: true }).scene(everyScope);
    expectNothingCovered(scene);
    expect(scene.boxes.filter((box) => !holds(scene.boxes[box.parent] ?? { ...scene, x: 0, y: 0 }, box))).toEqual([]);
    const drawn = new Set(
      [...scene.lines, ...scene.stubs].flatMap(({ ends }) =>
        range(ends.length / 2).map((at) => `${ends[at * 2]} ${ends[at * 2 + 1]}`),
      ),
    );
    const { source, target } = structure.edges;
    const between = [...source].flatMap((op, edge) =>
      scene.boxOf[op] === scene.boxOf[target[edge]] ? [] : `${op} ${target[edge]}`,
    );
    expect(between.filter((pair) => !drawn.has(pair))).toEqual([]);
  });

  test("an edge into an open scope meets its border at a stub that names the other end", () => {
    const scene = sceneOf(["x Placeholder", "net/a Neg x", "net/b Neg net/a", "loss/sum Sum net/b"], ["net"]);
    const net = boxNamed(scene, "net");
    expect(scene.stubs.map((stub) => [stub.text, stub.y + stub.height / 2])).toEqual([
      ["x", net.y],
      ["loss", net.y + net.height],
    ]);
    const [stub] = scene.stubs;
    expect(scene.lines[0].points.slice(-2)).toEqual([stub.x + stub.width / 2, stub.y]);
  });

  test("scopes that depend on each other get one line each way", () => {
    const scene = sceneOf(["a/x Neg", "b/y Neg a/x", "b/y2 Neg b/y", "a/z Neg b/y2"]);
    expect(scene.lines.map(({ points }) => Math.sign(points[points.length - 1] - points[1])).sort()).toEqual([-1, 1]);
  });

  test("an edge over many rows is two stubs, and one over few is a line", () => {
    const skipping = (count: number) => sceneOf([...chain(count), `end Add op0 op${count - 1}`]);
    expect(skipping(8).stubs).toEqual([]);
    expect(skipping(30).stubs.map((stub) => stub.hint)).toEqual(["To end", "From op0"]);
  });

  test("a line between fused ops says whose kernel ran them", () => {
    const structure = structureOf(["conv Conv2D", "bias BiasAdd conv", "pool MaxPool bias"]);
    Object.assign(structure.ops.fused_into, { 1: 0 });
    const { lines } = engineOf(structure).scene([]);
    expect(lines.map((line) => line.fusedInto)).toEqual([0, -1]);
  });
});

describe("Focus", () => {
  const focus = (lines: string[], op: number, hops = 1, expanded: string[] = [], room = 2000) => {
    const structure = structureOf(lines);
    return focusScene(structure, {
      op,
      hops,
      room,
      showAll: false,
      expanded: new Set(expanded),
      shapes: structure.shapes,
    });
  };
  const lines = ["x Neg", "a/p Neg x", "b/q Neg", "c/r Const=3", "d/op Grad c/r a/p b/q a/p", "e/next Neg d/op"];

  test("inputs stand above the op in argument order, with their positions and shapes", () => {
    const scene = focus(lines, 4);
    const above = scene.boxes.filter((box) => box.y < boxNamed(scene, "op").y).sort((a, b) => a.x - b.x);
    expect(above.map((box) => box.place)).toEqual(["c/r", "a/p", "b/q"]);
    expect(scene.lines.map((line) => line.label?.text)).toEqual([
      "0 · f32 8×4",
      "1, 3 · f32 8×4",
      "2 · f32 8×4",
      "f32 8×4",
    ]);
  });

  test("each hop adds a row", () => {
    expect(titles(focus(lines, 4))).not.toContain("x");
    expect(joins(focus(lines, 4, 2), structureOf(lines))).toContain("x>a/p");
  });

  test("it counts the neighbours that it leaves out, and shows them on request", () => {
    const hub = ["hub Neg", ...range(30).map((at) => `use${at} Neg hub`)];
    const more = boxNamed(focus(hub, 0), "22 more");
    expect(focus(hub, 0, 1, [more.key]).boxes).toHaveLength(31);
  });

  test.each(range(6))("nothing covers anything in a narrow pane (graph %i)", (seed) => {
    for (const op of [3, 20, 45]) expectNothingCovered(focus(randomGraph(seed), op, 3, [], 500));
  });
});
