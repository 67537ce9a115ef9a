import { deviceColour } from "../colours";
import type { Measurements } from "../data/wire";
import { formatDuration } from "../format";
import type { ReportState } from "../state/report";

/** Op time per step on each device. Host time and device time stand apart, and are never added. */
export function DeviceTimes({ report, stats }: { report: ReportState; stats: Measurements }) {
  const greatest = Math.max(...stats.devices.map(({ total_us }) => total_us));
  return (
    <ul class="device-times" aria-label="Op time by device">
      {stats.devices.map(({ name, side, total_us }) => (
        <li key={`${side} ${name}`}>
          <span class="clip" title={name}>
            {name}
          </span>
          <span class="muted">{side} time</span>
          <b>{formatDuration(total_us / (stats.steps.length || 1))}</b>
          <span
            class="device-bar"
            style={{
              width: `${(total_us / greatest) * 100}%`,
              background: deviceColour(report.structure.devices.indexOf(name)),
            }}
          />
        </li>
      ))}
    </ul>
  );
}
