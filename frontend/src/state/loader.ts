import { batch, computed, effect, signal, untracked } from "@preact/signals";
import type { Query } from "../data/query";
import type { DataSource } from "../data/source";
import type { Index, Progress, RunInfo, Structure } from "../data/wire";
import type { Address } from "./address";
import { createReportState, type ReportState } from "./report";
import { messageOf } from "./resource";
import { queryOf, sameQuery } from "./view";

const STARTING: Progress = { stage: "Reading the logs", fraction: 0 };

/** Keeps the index, the run and the report in step with the view and with the files. */
export class Loader {
  readonly index = signal<Index | null>(null);
  readonly run = signal<RunInfo | null>(null);
  /** The last report stays until the next one is ready. */
  readonly report = signal<ReportState | null>(null);
  /** Not null while the report that the view asks for is on its way. */
  readonly progress = signal<Progress | null>(STARTING);
  readonly error = signal<string | null>(null);
  /** A trace that a reload found. The view stays where it is. */
  readonly newTrace = signal<string | null>(null);

  private asked: Query | null = null;
  private version: string | null = null;
  private turn = 0;
  private loading = false;

  constructor(
    private readonly source: DataSource,
    private readonly address: Address,
  ) {
    const listed = computed(() => this.index.value !== null);
    effect(() => {
      const query = queryOf(address.view.value);
      if (listed.value && query && !sameQuery(query, this.asked)) untracked(() => this.load(query, false));
    });
  }

  /** Lists the runs again, and reads the report again if its files have changed. */
  async refresh(): Promise<void> {
    try {
      const index = await this.source.index();
      batch(() => {
        this.index.value = index;
        if (this.address.view.value.run !== null) return;
        if (index.default_run !== null) this.address.update({ run: index.default_run }, "replace");
        else this.finish(null);
      });
      if (this.asked && !this.loading) await this.load(this.asked, this.report.value !== null);
    } catch (failure) {
      this.finish(messageOf(failure));
    }
  }

  /** A `quiet` load leaves the report on screen usable, and keeps it if the load fails. */
  private async load(query: Query, quiet: boolean): Promise<void> {
    const turn = ++this.turn;
    const isLatest = () => turn === this.turn;
    this.asked = query;
    this.loading = true;
    if (!quiet) {
      this.progress.value = STARTING;
      this.error.value = null;
      this.newTrace.value = null;
    }
    try {
      const run = await this.source.run(query.run);
      if (!isLatest()) return;
      const newest = run.traces[0]?.name;
      if (quiet && newest !== this.run.value?.traces[0]?.name) this.newTrace.value = newest ?? null;
      this.run.value = run;
      if (!quiet || run.version !== this.version) await this.loadReport(query, quiet, isLatest);
      if (!isLatest()) return;
      this.version = run.version;
      this.finish(null);
    } catch (failure) {
      if (!isLatest()) return;
      batch(() => {
        if (!quiet) this.show(null);
        this.finish(messageOf(failure));
      });
    }
  }

  private async loadReport(query: Query, quiet: boolean, isLatest: () => boolean): Promise<void> {
    let previewing = false;
    let arrived = false;
    const structure = await this.source.structure(query, (progress) => {
      if (!isLatest()) throw new Error("Another report was asked for.");
      if (quiet) return;
      this.progress.value = progress;
      if (!previewing && query.trace !== "") void this.preview(query, () => isLatest() && this.loading && !arrived);
      previewing = true;
    });
    arrived = true;
    if (!isLatest()) return;

    // Naming the trace keeps a link, and the view after a reload, on it when a newer one is written.
    const exact = { ...query, trace: structure.trace ?? query.trace };
    this.asked = exact;
    this.address.update({ trace: exact.trace ?? null }, "replace");
    const report = this.create(exact, structure, false);
    await report.stats.settled;
    if (isLatest()) this.show(report);
    else report.dispose();
  }

  private async preview(query: Query, isWanted: () => boolean): Promise<void> {
    const untimed = { ...query, trace: "", host: undefined };
    // Any failure is the real request's to report.
    const structure = await this.source.structure(untimed).catch(() => null);
    if (structure?.graphs.length && isWanted()) this.show(this.create(untimed, structure, true));
  }

  private create(query: Query, structure: Structure, preview: boolean): ReportState {
    // A report that is on its way out keeps the last view that was about it.
    const about = this.asked;
    let last = this.address.view.peek();
    const view = computed(() => {
      if (sameQuery(queryOf(this.address.view.value), about)) last = this.address.view.value;
      return last;
    });
    return createReportState(this.source, query, structure, view, preview);
  }

  private show(report: ReportState | null): void {
    this.report.peek()?.dispose();
    this.report.value = report;
  }

  private finish(error: string | null): void {
    this.loading = false;
    batch(() => {
      this.progress.value = null;
      this.error.value = error;
    });
  }
}
