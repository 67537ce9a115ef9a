import { formatDuration, formatPercent } from "../format";

export interface Part {
  name: string;
  us: number;
  colour: string;
}

/** How a time divides, as one bar with a legend. */
export function Split({ label, parts }: { label: string; parts: Part[] }) {
  const total = parts.reduce((sum, part) => sum + part.us, 0);
  return (
    <div class="split">
      <div class="split-bar">
        {parts
          .filter((part) => part.us > 0)
          .map(({ name, us, colour }) => (
            <span key={name} title={name} style={{ flex: `${us / total} 0 0`, background: colour }} />
          ))}
      </div>
      <ul aria-label={label}>
        {parts.map(({ name, us, colour }) => (
          <li key={name} title={`${name}: ${formatPercent(us / total)}`}>
            <span class="swatch" style={{ background: colour }} />
            <span class="clip">{name}</span> <b>{formatDuration(us)}</b>
          </li>
        ))}
      </ul>
    </div>
  );
}
