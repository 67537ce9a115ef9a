import { batch, effect, signal } from "@preact/signals";

export function messageOf(failure: unknown): string {
  return failure instanceof Error ? failure.message : String(failure);
}

/**
 * The latest answer to a request, which is made again whenever a signal that it read changes.
 * The last answer stays while the next is on its way, so that the screen does not flicker.
 */
export class Resource<T> {
  readonly data = signal<T | null>(null);
  readonly error = signal<string | null>(null);
  readonly busy = signal(false);
  readonly dispose: () => void;
  /** Resolves when the latest request has succeeded or failed. */
  settled: Promise<void> = Promise.resolve();

  /** `request` returns null when there is nothing to ask. Its signal says when the answer is no longer wanted. */
  constructor(request: (signal: AbortSignal) => Promise<T> | null) {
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
      if (answer) {
        this.busy.value = true;
        this.settled = answer.then(
          (data) => settle(data, null),
          (failure) => settle(null, messageOf(failure)),
        );
      } else settle(null, null);
      return () => wanted.abort();
    });
  }
}
