import { afterEach, expect, test } from "vitest";
import { dark, heatColour, inkOn, luminance } from "./colours";

const shades = () => Array.from({ length: 11 }, (_, tenth) => heatColour(tenth ** 2, 100));

afterEach(() => {
  dark.value = false;
});

test.each([false, true])("heat is ordered by lightness alone, and carries readable text (dark: %s)", (isDark) => {
  dark.value = isDark;
  const lightness = shades().map(luminance);
  expect(new Set(lightness).size).toBe(11);
  expect(lightness).toEqual(lightness.toSorted((one, other) => (isDark ? one - other : other - one)));
  for (const fill of shades()) {
    const pair = [fill, inkOn(fill)].map((colour) => luminance(colour) + 0.05);
    expect(Math.max(...pair) / Math.min(...pair)).toBeGreaterThan(4.4);
  }
});

test("a scope's time beyond the scale takes the hottest colour, and an empty scale the coldest", () => {
  expect(heatColour(500, 100)).toBe(shades()[10]);
  expect(heatColour(0, 0)).toBe(shades()[0]);
});
