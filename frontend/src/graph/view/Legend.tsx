import {
  colouringMeasure,
  deviceColour,
  heatGradient,
  STATUS_LABELS,
  statusColour,
  verdictColour,
} from "../../colours";
import type { Status } from "../../data/wire";
import { formatAmount, formatChange, formatDuration, plural } from "../../format";
import { changeColour, type Palette, type Shading } from "./paint";

const TIME_HINT =
  "Mean time per step. The scale is that of the scope around the selection: it ends at the slowest op of all, or at the slowest box there.";

function Swatch({ fill, text }: { fill: string; text: string }) {
  return (
    <span class="legend-entry" title={text}>
      <span class="swatch" style={{ background: fill }} />
      {text}
    </span>
  );
}

function Ramp({ from, to, gradient, hint }: Record<"from" | "to" | "gradient" | "hint", string>) {
  return (
    <span class="legend-entry" title={hint}>
      {from}
      <span class="legend-ramp" style={{ background: gradient }} />
      {to}
    </span>
  );
}

/** "/job:localhost/replica:0/task:0/device:GPU:0" is "GPU:0", unless that is another's name too. */
function shortDevice(devices: string[], device: number): string {
  const short = (name: string) => name.replace(/^.*\/(device:)?/, "");
  const name = devices[device] ?? "no device";
  return devices.filter((other) => short(other) === short(name)).length > 1 ? name : short(name);
}

interface LegendProps {
  shading: Shading;
  palette: Palette;
  /** The box whose scale of heat is shown; -1 for the outermost. */
  box: number;
}

function Entries({ shading, palette, box }: LegendProps) {
  const { colour, times, structure, comparison } = shading;
  const { scale } = palette.paints[Math.max(0, box)];
  const measure = colouringMeasure(times, colour);
  if (measure)
    return <Ramp from="0" to={formatAmount(scale, measure.unit)} gradient={heatGradient()} hint={measure.about} />;
  if (colour === "device") {
    const devices = [...new Set(palette.paints.map((paint) => paint.device))].sort((a, b) => a - b);
    return devices.map((at) => <Swatch key={at} fill={deviceColour(at)} text={shortDevice(structure.devices, at)} />);
  }
  if (colour === "status") {
    const drawn = (Object.keys(STATUS_LABELS) as Status[]).filter((at) =>
      palette.paints.some(({ status }) => status === at),
    );
    return drawn.map((status) => <Swatch key={status} fill={statusColour(status)} text={STATUS_LABELS[status]} />);
  }
  if (colour === "change") {
    const most = palette.greatestChangeUs;
    const stops = [-most, 0, most].map((us) => changeColour(us, most));
    const removed = comparison?.ops.filter(({ verdict }) => verdict === "removed").length ?? 0;
    const gradient = `linear-gradient(to right, ${stops.join()})`;
    const hint = "Change in time per step, where it is beyond the spread between steps";
    return (
      <>
        {most > 0 ? (
          <Ramp from={formatChange(-most)} to={formatChange(most)} {...{ gradient, hint }} />
        ) : (
          "No op changed"
        )}
        <Swatch fill={verdictColour("added")} text="added" />
        {removed > 0 && <span title="They are in the table">{plural(removed, "op")} removed</span>}
      </>
    );
  }
  if (times.greatest === 0)
    return <span>{shading.timed || structure.trace === null ? "No times" : "Loading times…"}</span>;
  const to = `${formatDuration(scale)}${structure.side === "device" ? " on device" : ""}`;
  return <Ramp from="0" to={to} gradient={heatGradient()} hint={TIME_HINT} />;
}

export function Legend(props: LegendProps) {
  return (
    <div class="graph-legend">
      <Entries {...props} />
    </div>
  );
}
