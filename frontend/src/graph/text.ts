/** Text is measured the same way in the worker, which sizes the cards, and on the page, which fills them. */

/** The worker lacks TensorBoard's Roboto. These are as wide, to within a card's padding. */
const MEASURED_FAMILY = 'Arial, "Liberation Sans", Helvetica, sans-serif';
export const FONT_FAMILY = `Roboto, ${MEASURED_FAMILY}`;

const STYLES = { title: [600, 13], body: [400, 11], figure: [600, 12], small: [400, 10.5] } as const;
export type TextStyle = keyof typeof STYLES;

const context = typeof OffscreenCanvas === "undefined" ? null : new OffscreenCanvas(1, 1).getContext("2d");
const widths: Record<TextStyle, Map<string, number>> = {
  title: new Map(),
  body: new Map(),
  figure: new Map(),
  small: new Map(),
};

function letterWidth(letter: string, style: TextStyle): number {
  let width = widths[style].get(letter);
  if (width === undefined) {
    const [weight, size] = STYLES[style];
    if (context) context.font = `${weight} ${size}px ${MEASURED_FAMILY}`;
    width = context ? context.measureText(letter).width : size * 0.6;
    widths[style].set(letter, width);
  }
  return width;
}

export function textWidth(text: string, style: TextStyle): number {
  let width = 0;
  for (const letter of text) width += letterWidth(letter, style);
  return Math.ceil(width);
}

/** Shortens a text to fit. Names differ most at their ends, so the middle goes. */
export function fitText(text: string, style: TextStyle, room: number, shareAtStart = 0.45): string {
  if (textWidth(text, style) <= room) return text;
  const letters = [...text];
  const whole = room - letterWidth("…", style);
  let [used, start, end] = [0, 0, letters.length];
  while (used + letterWidth(letters[start], style) <= whole * shareAtStart)
    used += letterWidth(letters[start++], style);
  while (end > start && used + letterWidth(letters[end - 1], style) <= whole)
    used += letterWidth(letters[--end], style);
  return `${letters.slice(0, start).join("")}…${letters.slice(end).join("")}`;
}

export const leafOf = (place: string) => place.slice(place.lastIndexOf("/") + 1) || place;

export const scopeOf = (place: string) => place.slice(0, Math.max(0, place.lastIndexOf("/")));
