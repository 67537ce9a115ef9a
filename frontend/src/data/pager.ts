import { signal } from "@preact/signals";

/** They go in a URL. */
export const MOST_OPS_ASKED = 500;

/** Fetches in one request what is found lacking in one task, as when a page of rows is drawn. */
export class Pager {
  private readonly arrivals = signal(0);
  /** While a page is on its way it is null, so that scrolling queues no requests. */
  private wanted: Set<number> | null = new Set();

  constructor(
    private readonly fetchPage: (ops: number[]) => Promise<void>,
    private readonly fail: (failure: unknown) => void,
  ) {}

  /** The caller is run again when a page arrives, and asks then for what it still lacks. */
  want(op: number): void {
    void this.arrivals.value;
    const { wanted } = this;
    if (!wanted || wanted.size >= MOST_OPS_ASKED) return;
    if (wanted.size === 0) setTimeout(() => this.fetch([...wanted]).catch(this.fail));
    wanted.add(op);
  }

  private async fetch(ops: number[]): Promise<void> {
    this.wanted = null;
    await this.fetchPage(ops);
    this.wanted = new Set();
    this.arrivals.value++;
  }
}
