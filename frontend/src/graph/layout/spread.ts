/**
 * Moves things along a line as little as it can, keeping their order, so that each lies at least `apart(at)` after
 * the one before it.
 */
export function spread(wanted: number[], apart: (at: number) => number, least = Number.NEGATIVE_INFINITY): number[] {
  const offsets: number[] = [];
  const pools: { total: number; count: number }[] = [];
  wanted.forEach((x, at) => {
    offsets.push(at === 0 ? 0 : offsets[at - 1] + apart(at));
    const pool = { total: x - offsets[at], count: 1 };
    for (let last = pools.at(-1); last && last.total / last.count > pool.total / pool.count; last = pools.at(-1)) {
      pool.total += last.total;
      pool.count += last.count;
      pools.pop();
    }
    pools.push(pool);
  });
  const starts = pools.flatMap(({ total, count }) => new Array<number>(count).fill(Math.max(least, total / count)));
  return starts.map((start, at) => Math.round(start + offsets[at]));
}

/** Where edges that head for some x, in order, meet one side of a card. One that can go straight does. */
export function pinsOn(centre: number, width: number, headings: number[]): number[] {
  const { length } = headings;
  const step = Math.min(22, (width * 0.7) / length);
  const straight = headings.findIndex((x) => Math.abs(x - centre) <= 2);
  const fits = straight >= 0 && Math.max(straight, length - 1 - straight) * step < width * 0.45;
  return headings.map((_, at) => Math.round(centre + (at - (fits ? straight : (length - 1) / 2)) * step));
}
