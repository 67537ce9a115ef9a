/** What a card says, and how large that makes it. Times are painted on later, into room that is kept for them. */
import { formatCount, plural } from "../../format";
import { greatest, groupBy } from "../collections";
import type { Card, Chip } from "../scene";
import { chipOps, type Flow, readChain } from "../simplify/flow";
import type { Item } from "../simplify/items";
import { fitText, leafOf, textWidth } from "../text";

export const PADDING = 9;
export const TOGGLE_WIDTH = 20;
export const LINE_HEIGHT = 15;
export const FIGURE_HEIGHT = 19;
const NARROWEST_TIMED = 148;
const NARROWEST = 84;
const WIDEST = 250;
/** Cards that no edges join are packed, and one width makes that a grid. */
const GRID_WIDTH = 196;
const CHIP_HEIGHT = 17;
const CHIP_GAP = 4;
const MOST_CHIPS = 6;

/** How often it ran is painted on later. */
const AS_FRAME: Partial<CardText> = { widths: [172, WIDEST], captioned: true };

type ChipText = Pick<Chip, "text" | "hint" | "kind" | "ops">;

export interface CardText {
  title: string;
  subtitle?: string;
  path?: string;
  chips?: ChipText[];
  toggle?: boolean;
  /** Keeps the line of a subtitle, even with none. */
  captioned?: boolean;
  timed: boolean;
  widths?: [least: number, most: number];
}

export function sizeCard(text: CardText): Card {
  const { title, subtitle = "", path = "", chips = [], toggle, timed } = text;
  const [least, most] = text.widths ?? [timed ? NARROWEST_TIMED : NARROWEST, WIDEST];
  const chipWidth = (chip: ChipText) => textWidth(chip.text, "small") + 12;
  const indent = toggle ? TOGGLE_WIDTH : 0;
  const wanted = greatest([
    textWidth(title, "title") + indent,
    textWidth(subtitle, "body"),
    Math.min(170, textWidth(path, "small")),
    ...chips.map((chip) => Math.min(200, chipWidth(chip))),
  ]);
  // An even width keeps a column of cards on whole pixels.
  const width = 2 * Math.ceil(Math.min(most, Math.max(least, wanted + 2 * PADDING)) / 2);
  const room = width - 2 * PADDING;
  const headHeight =
    11 + LINE_HEIGHT * [path, true, subtitle || text.captioned].filter(Boolean).length + (timed ? FIGURE_HEIGHT : 0);

  let [x, y] = [0, headHeight + CHIP_GAP];
  const placed = chips.map((chip): Chip => {
    const size = { width: Math.min(room + 8, chipWidth(chip)), height: CHIP_HEIGHT };
    if (x > 0 && x + size.width > room + 8) [x, y] = [0, y + CHIP_HEIGHT + CHIP_GAP];
    x += size.width + CHIP_GAP;
    const text = fitText(chip.text, "small", size.width - 12);
    return { ...chip, ...size, text, x: PADDING - 4 + x - size.width - CHIP_GAP, y };
  });
  const height = chips.length > 0 ? y + CHIP_HEIGHT + CHIP_GAP + 1 : headHeight;
  return { width, height, headHeight, title, subtitle, path, chips: placed };
}

function chipOf(flow: Flow, op: number): ChipText {
  const { role, label, name } = flow.source.ops;
  const ops = readChain(flow, op);
  const origin = ops[ops.length - 1];
  const isVariable = ops.some((at) => role[at] === "variable" || role[at] === "read");
  const kind = isVariable ? "variable" : role[origin] === "constant" ? "constant" : "other";
  const text = ops.map((at) => label[at]).find(Boolean) ?? (isVariable ? "variable" : leafOf(flow.place[origin]));
  return { kind, ops, text: role[op] === "noop" ? `^${text}` : text, hint: `${name[op]}\n${flow.typeOf(op)}: ${text}` };
}

/** In a stack, a chip stands for its counterparts in every member. */
function chipsOf(flow: Flow, copies: number[]): ChipText[] {
  const each = copies.map((op) => chipOps(flow, op).map((folded) => chipOf(flow, folded)));
  const chips = each[0].map((chip, at) => {
    const all = each.map((others) => others[at] ?? chip);
    const ops = all.flatMap((other) => other.ops);
    if (all.every((other) => other.text === chip.text)) return { ...chip, ops };
    const text = plural(all.length, chip.kind === "other" ? "input" : chip.kind);
    return { ...chip, ops, text, hint: `${text}, such as ${chip.text}` };
  });
  if (chips.length <= MOST_CHIPS) return chips;
  const rest = chips.splice(MOST_CHIPS - 1);
  const hint = `${plural(rest.length, "more input")}: select the op to list them`;
  return [...chips, { kind: "other", ops: [], text: `+${formatCount(rest.length)}`, hint }];
}

function contentsOf(flow: Flow, item: Item): string {
  if (item.layer) return item.layer.type;
  const layers = item.nodes.filter(flow.layerOf).length;
  if (layers > 0) return plural(layers, "layer");
  const drawn = item.nodes.filter((node) => !flow.folded[node]);
  const types = drawn.length <= 3 ? [...groupBy(drawn, flow.typeOf).keys()].join(", ") : "";
  return types && textWidth(types, "body") <= 170 ? types : plural(item.nodes.length, "op");
}

export function cardOf(flow: Flow, item: Item, state: { toggle: boolean; framed: boolean }): Card {
  const { timed, meanUs } = flow.source;
  const common: CardText = { title: item.title, toggle: state.toggle, timed };
  if (meanUs && !item.layer && !state.framed) common.widths = [GRID_WIDTH, GRID_WIDTH];
  if (item.frame)
    return sizeCard({ ...common, subtitle: item.frame.kind === "side" ? "" : item.frame.kind, ...AS_FRAME });
  if (item.template) return sizeCard({ ...common, subtitle: `${plural(item.template.length, "op")} in each copy` });
  if (item.kind !== "op")
    return sizeCard({ ...common, subtitle: state.framed && !item.layer ? "" : contentsOf(flow, item) });
  const [op] = item.nodes;
  const subtitle = [flow.typeOf(op), item.nodes.length === 1 && flow.source.ops.label[op]].filter(Boolean).join(" · ");
  return sizeCard({ ...common, subtitle, chips: chipsOf(flow, item.nodes) });
}
