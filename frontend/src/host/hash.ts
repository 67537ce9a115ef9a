/** Our entries in a URL's hash, by TensorBoard's convention: `#graphtrace&p.graphtrace.key=value`. */
import type { Host } from "./host";

const TAB = "graphtrace";
const PREFIX = `p.${TAB}.`;

const partsOf = (hash: string) => hash.replace(/^#/, "").split("&").filter(Boolean);

/** Whether the hash names our tab, or none. */
export function isOurTab(hash: string): boolean {
  return (partsOf(hash).find((part) => !part.includes("=")) ?? TAB) === TAB;
}

export function readHash(hash: string): Record<string, string> {
  // URLSearchParams forgives a link that was cut in the middle of an escape.
  const entries = [...new URLSearchParams(partsOf(hash).join("&"))].filter(([key]) => key.startsWith(PREFIX));
  return Object.fromEntries(entries.map(([key, value]) => [key.slice(PREFIX.length), value]));
}

/** The hash with our entries replaced, and everyone else's kept. */
export function writeHash(hash: string, state: Record<string, string>): string {
  const readable = (value: string) => encodeURIComponent(value).replaceAll("%2F", "/").replaceAll("%3A", ":");
  const theirs = partsOf(hash).filter((part) => part.includes("=") && !part.startsWith(PREFIX));
  const ours = Object.entries(state).map(([key, value]) => `${PREFIX}${key}=${readable(value)}`);
  return `#${[TAB, ...theirs, ...ours].join("&")}`;
}

/** Keeps the view in the address of `page`, and leaves the address alone while another tab shows. */
export function hashState(page: Window): Pick<Host, "readState" | "writeState" | "onNavigate"> {
  return {
    readState: () => readHash(page.location.hash),
    writeState(state, history) {
      const url = new URL(page.location.href);
      url.hash = writeHash(url.hash, state);
      if (!isOurTab(page.location.hash) || url.href === page.location.href) return;
      try {
        page.history[history === "push" ? "pushState" : "replaceState"](page.history.state, "", url);
      } catch {
        // Safari limits how often the address may change. The next write catches up.
      }
    },
    onNavigate(listener) {
      // Not hashchange, which stays silent when the Profile tab has changed the query string too.
      page.addEventListener("popstate", () => isOurTab(page.location.hash) && listener());
    },
  };
}
