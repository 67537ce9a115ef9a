import { hashState } from "./hash";
import type { Host } from "./host";

/** The host of an exported page. It opens on `initial` unless its address has a view, and `fixed` cannot change. */
export function standaloneHost(initial: Record<string, string>, fixed: Record<string, string>): Host {
  const address = hashState(window);
  return {
    ...address,
    readState() {
      const state = address.readState();
      return { ...(Object.keys(state).length > 0 ? state : initial), ...fixed };
    },
    onReload() {},
    onDarkMode(listener) {
      const preference = matchMedia("(prefers-color-scheme: dark)");
      preference.addEventListener("change", () => listener(preference.matches));
      listener(preference.matches);
    },
  };
}
