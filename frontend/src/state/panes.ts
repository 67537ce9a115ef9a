import { signal } from "@preact/signals";

export type PaneName = "table" | "details" | "timeline";

export interface Pane {
  /** In pixels; null until the user drags it, so that it follows the window. */
  size: number | null;
  collapsed: boolean;
}

/** The layout suits a screen, not a report, so it is kept in the browser and stays out of links. */
export function storedPane(name: PaneName) {
  const key = `graphtrace.pane.${name}`;
  const state = signal<Pane>({ size: null, collapsed: false });
  try {
    state.value = { ...state.value, ...JSON.parse(localStorage.getItem(key) ?? "{}") };
  } catch {
    // Storage can be blocked inside a notebook's frame.
  }
  function set(change: Partial<Pane>) {
    state.value = { ...state.value, ...change };
    try {
      localStorage.setItem(key, JSON.stringify(state.value));
    } catch {
      // As above: the layout then lasts for this visit.
    }
  }
  return { state, set, toggle: () => set({ collapsed: !state.value.collapsed }) };
}
