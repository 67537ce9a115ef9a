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

/** Where `count` edges meet one side of a card. */
export function pinsOn(centre: number, width: number, count: number): number[] {
  const step = Math.min(22, (width * 0.7) / count);
  return Array.from({ length: count }, (_, at) => Math.round(centre + (at - (count - 1) / 2) * step));
}
