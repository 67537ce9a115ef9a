/** What the page around us provides: TensorBoard, or just the browser for an exported page. */
export interface Host {
  /** The view's entries in the URL. */
  readState(): Record<string, string>;
  writeState(state: Record<string, string>, history: "push" | "replace"): void;
  /** Calls back when the URL changes by Back, Forward, a pasted link or a return from another tab. */
  onNavigate(listener: () => void): void;
  onReload(listener: () => void): void;
  /** Passes on keys that are pressed in the page around us while we show. Gives the function that stops it. */
  onKey?(listener: (event: KeyboardEvent) => void): () => void;
  /** Calls back at once, and on each change. */
  onDarkMode(listener: (dark: boolean) => void): void;
}
