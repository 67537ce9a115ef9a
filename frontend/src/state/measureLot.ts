import { signal } from "@preact/signals";
import { floatsOf, type OpMeasure, wholeMeasure } from "../data/measures";
import type { Floats, MeasureColumn } from "../data/wire";
import { messageOf } from "./resource";

/** Gives, for each named measure, the values of some ops or of all. */
export type AskValues = (names: string[], ops?: number[]) => Promise<Floats[]>;

/** They go in a URL. */
const MOST_OPS_ASKED = 500;

/**
 * The measures of one answer, for one choice of steps. Values that it left out are fetched when they are read: a page of
 * rows at a time, or a whole column for a sort, a colouring or a total. They can reach no other choice's measures.
 */
export class MeasureLot {
  readonly measures: OpMeasure[];
  readonly error = signal<string | null>(null);
  private readonly pagesArrived = signal(0);
  private readonly paged = new Map<string, Map<number, number>>();
  /** What has been read in this task. While a page is on its way it is null, so that scrolling queues no requests. */
  private wanted: { names: Set<string>; ops: Set<number> } | null = { names: new Set(), ops: new Set() };

  constructor(
    columns: MeasureColumn[],
    private readonly ask: AskValues,
  ) {
    this.measures = columns.map((column) =>
      column.values ? wholeMeasure(column.measure, column.greatest, floatsOf(column.values)) : this.onDemand(column),
    );
  }

  private onDemand({ measure, greatest }: MeasureColumn): OpMeasure {
    const whole = signal<Float64Array | null>(null);
    const known = new Map<number, number>();
    this.paged.set(measure.name, known);
    let askedForAll = false;
    return {
      ...measure,
      greatest,
      at: (op) => {
        if (op < 0) return Number.NaN;
        return (whole.value ? whole.value[op] : known.get(op)) ?? this.want(measure.name, op);
      },
      all: () => {
        if (!askedForAll) {
          askedForAll = true;
          this.ask([measure.name]).then(([values]) => {
            whole.value = floatsOf(values);
          }, this.fail);
        }
        return whole.value;
      },
    };
  }

  private want(name: string, op: number): undefined {
    // Reading it makes the reader run again when a page arrives, and ask then for what it still lacks.
    void this.pagesArrived.value;
    const { wanted } = this;
    if (!wanted || wanted.ops.size >= MOST_OPS_ASKED) return;
    if (wanted.ops.size === 0) setTimeout(() => this.fetchPage([...wanted.names], [...wanted.ops]).catch(this.fail));
    wanted.names.add(name);
    wanted.ops.add(op);
  }

  private async fetchPage(names: string[], ops: number[]): Promise<void> {
    this.wanted = null;
    const columns = await this.ask(names, ops);
    names.forEach((name, column) => {
      for (const [at, op] of ops.entries()) this.paged.get(name)?.set(op, columns[column][at] ?? Number.NaN);
    });
    this.wanted = { names: new Set(), ops: new Set() };
    this.pagesArrived.value++;
  }

  private readonly fail = (failure: unknown) => {
    this.error.value = messageOf(failure);
  };
}
