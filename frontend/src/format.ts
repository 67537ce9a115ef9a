/** Every number on screen gets its unit here. */

/** Three significant digits, with the trailing zeros that keep a column of numbers even. */
function threeDigits(value: number): string {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

function withUnit(value: number, units: string[]): string {
  let unit = 0;
  let scaled = value;
  for (; Math.abs(scaled) >= 999.5 && unit < units.length - 1; unit++) scaled /= 1000;
  return `${threeDigits(scaled)} ${units[unit]}`;
}

/** "3.60 ms", from microseconds. */
export function formatDuration(us: number): string {
  if (us === 0) return "0";
  return Math.abs(us) < 0.9995 ? `${Math.round(us * 1000)} ns` : withUnit(us, ["µs", "ms", "s"]);
}

/** "+3.60 ms" or "−3.60 ms". */
export function formatChange(us: number): string {
  return us === 0 ? "0" : `${us > 0 ? "+" : "−"}${formatDuration(Math.abs(us))}`;
}

/** A position on a time axis, with as many digits as ticks `step` microseconds apart need. */
export function formatTick(us: number, step: number): string {
  if (us === 0) return "0";
  const [size, unit] = step >= 1e5 ? [1e6, "s"] : step >= 100 || Math.abs(us) >= 1e4 ? [1e3, "ms"] : [1, "µs"];
  const digits = Math.max(0, Math.ceil(-Math.log10(step / size) - 1e-9));
  return `${(us / size).toFixed(digits)} ${unit}`;
}

/** "12.3%", from a fraction. Only none reads as 0%, and only all as 100%. */
export function formatPercent(fraction: number): string {
  if (!Number.isFinite(fraction)) return "–";
  if (fraction === 0) return "0%";
  if (fraction > 0 && fraction < 0.001) return "<0.1%";
  if (Math.abs(fraction - 1) < 1e-9) return "100%";
  if (fraction > 0.999 && fraction < 1) return "99.9%";
  return `${(fraction * 100).toFixed(1)}%`;
}

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

/** "29,516". */
export function formatCount(count: number): string {
  return grouped.format(count);
}

/** "1 op", "1,200 ops". */
export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** "193 MB". */
export function formatBytes(bytes: number): string {
  return bytes < 1000 ? `${bytes} B` : withUnit(bytes, ["B", "kB", "MB", "GB", "TB"]);
}

/** "f32 ?×13×13×16", or as much of it as the logs have. */
export function formatTensor(tensor: { dtype: string | null; shape: string | null }): string {
  return [tensor.dtype, tensor.shape].filter(Boolean).join(" ");
}
