import { expect, test } from "vitest";
import { matcher } from "./search";

test("text matches as a pattern or as it stands, in any case", () => {
  expect(matcher("^CONV_[ab]").matches("conv_a/Relu")).toBe(true);
  expect(matcher("^conv_[ab]").matches("net/conv_a")).toBe(false);
  expect(matcher("transpose(jvp(f))").matches("jit/transpose(jvp(f))/dot")).toBe(true);
});

test("a half-typed pattern is plain text, and says so", () => {
  const { matches, caveat } = matcher("jvp(f");
  expect([matches("jvp(f)"), matches("jvpf")]).toEqual([true, false]);
  expect(caveat).toContain("plain text");
});

test("a repeat of a repeat is never run, but a repeated scope is", () => {
  expect(matcher("(a+)+$").matches("aaa")).toBe(false);
  expect(matcher("^(\\w+/)+Relu").matches("net/conv/Relu")).toBe(true);
});
