import { batch, computed, effect, signal } from "@preact/signals";

export function messageOf(failure: unknown): string {
  return failure instanceof Error ? failure.message : String(failure);
}

/** For a request to give while it waits for a signal to change. The last answer stays. */
export const notYet = () => new Promise<never>(() => {});

/** Resolves once a test of some signals passes. */
export function until(test: () => boolean): Promise<void> {
  return new Promise((resolve) => {
    effect(function () {
      if (!test()) return;
      resolve();
      this.dispose();
    });
  });
}

/**
 * The latest answer to a request, which is made again whenever a signal that it read changes.
 * The last answer stays while the next is on its way, so that the screen does not flicker.
 */
export class Resource<T> {
  readonly data = signal<T | null>(null);
  readonly error = signal<string | null>(null);
  readonly busy = signal(false);
  /** Whether the first request has succeeded or failed. */
  readonly isAnswered = computed(() => this.data.value !== null || this.error.value !== null);
  readonly dispose: () => void;
  /** Resolves when the latest request has succeeded or failed. */
  settled: Promise<void> = Promise.resolve();

  /** `request` gives null if there is nothing to ask, or may give the answer itself. Its signal says when to give up. */
  constructor(request: (signal: AbortSignal) => Promise<T> | T | null) {
    this.dispose = effect(() => {
      const wanted = new AbortController();
      const settle = (data: T | null, error: string | null) => {
        if (wanted.signal.aborted) return;
        batch(() => {
          this.data.value = data;
          this.error.value = error;
          this.busy.value = false;
        });
      };
      const answer = request(wanted.signal);
      if (answer instanceof Promise) {
        this.busy.value = true;
        this.settled = answer.then(
          (data) => settle(data, null),
          (failure) => settle(null, messageOf(failure)),
        );
      } else settle(answer, null);
      return () => wanted.abort();
    });
  }
}
