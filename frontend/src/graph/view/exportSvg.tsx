import { render } from "preact";
import { FONT_FAMILY, textWidth } from "../text";
import { Drawing, type Picture } from "./Drawing";
import { legendOf } from "./Legend";

const SVG = "http://www.w3.org/2000/svg";
const INHERITED = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-opacity",
  "stroke-dasharray",
  "font-size",
  "font-weight",
  "font-style",
  "text-anchor",
];

/** Writes the style sheet's effects into attributes, which every SVG viewer and editor reads. */
function inlineStyles(svg: SVGSVGElement): void {
  const elements = [...svg.querySelectorAll("g, rect, path, text")];
  const attributes = elements.map((element) => {
    const [own, outer] = [getComputedStyle(element), getComputedStyle(element.parentElement ?? svg)];
    const differs = (name: string) =>
      element.parentNode === svg ||
      element.hasAttribute(name) ||
      own.getPropertyValue(name) !== outer.getPropertyValue(name);
    const names = [...INHERITED.filter(differs), ...(own.opacity === "1" ? [] : ["opacity"])];
    return names.map((name) => [name, own.getPropertyValue(name)]);
  });
  elements.forEach((element, at) => {
    for (const [name, value] of attributes[at]) element.setAttribute(name, value);
    for (const name of ["class", "style"]) element.removeAttribute(name);
  });
}

const LEGEND_HEIGHT = 26;
const SWATCH = 12;

function legendRow(picture: Picture) {
  let x = 10;
  const words = (text: string) => {
    const start = x;
    x += textWidth(text, "body") + 6;
    return (
      <text x={start} y={15}>
        {text}
      </text>
    );
  };
  const parts = legendOf(picture, -1).map(({ from, fills, text }) => {
    const before = from !== undefined && words(from);
    const swatches = fills.map((fill, at) => (
      <rect key={at} x={x + at * SWATCH} y={5} width={SWATCH} height={SWATCH} fill={fill} />
    ));
    x += fills.length * SWATCH + 4;
    const after = words(text);
    x += 10;
    return [before, swatches, after];
  });
  return { parts, width: x };
}

/** The whole picture, whatever part of it is on screen, as a document that needs no style sheet. */
export function exportSvg(picture: Picture | null, host: HTMLElement): string {
  if (!picture?.scene.boxes.length) throw new Error("Nothing is drawn, so there is nothing to export.");
  const legend = legendRow(picture);
  const [width, height] = [Math.max(picture.scene.width, legend.width), picture.scene.height + LEGEND_HEIGHT];
  const svg = host.appendChild(document.createElementNS(SVG, "svg"));
  const attributes = { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT_FAMILY };
  for (const [name, value] of Object.entries(attributes)) svg.setAttribute(name, String(value));
  svg.style.display = "none";
  render(
    <>
      <rect class="graph-paper" width={width} height={height} />
      <Drawing picture={picture} window={null} zoom={1} />
      <g class="graph-key" data-legend="" transform={`translate(0 ${picture.scene.height})`}>
        {legend.parts}
      </g>
    </>,
    svg,
  );
  inlineStyles(svg);
  svg.removeAttribute("style");
  // XML cannot hold most control characters, and a name can.
  const text = new XMLSerializer().serializeToString(svg).replace(/[^\t\n\r -\ufffd]/g, "\ufffd");
  render(null, svg);
  svg.remove();
  return text;
}
