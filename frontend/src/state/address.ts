import { signal } from "@preact/signals";
import type { Host } from "../host/host";
import { decodeView, encodeView, type View } from "./view";

export type History = "push" | "replace";

/** The view, kept in step with the page's address. */
export class Address {
  readonly view;
  private pending: History | null = null;

  constructor(private readonly host: Host) {
    this.view = signal(decodeView(host.readState()));
    host.onNavigate(() => {
      const state = host.readState();
      // Each entry that we write names a run. The Profile tab wipes them all, so they are written back.
      if ("run" in state) this.view.value = decodeView(state);
      else this.update({}, "replace");
    });
  }

  /** Changes made together are one step for Back. */
  update(change: Partial<View>, history: History = "push"): void {
    if (this.pending === null) queueMicrotask(() => this.write());
    if (this.pending !== "push") this.pending = history;
    this.view.value = { ...this.view.peek(), ...change };
  }

  private write(): void {
    this.host.writeState(encodeView(this.view.peek()), this.pending ?? "replace");
    this.pending = null;
  }
}
