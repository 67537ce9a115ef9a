import { hashState } from "./hash";
import type { Host } from "./host";

/** The host of an exported page. `fixed` is the part of the view that was frozen into it. */
export function standaloneHost(fixed: Record<string, string>): Host {
  const address = hashState(window);
  return {
    ...address,
    readState: () => ({ ...address.readState(), ...fixed }),
    onReload() {},
    onDarkMode(listener) {
      const preference = matchMedia("(prefers-color-scheme: dark)");
      preference.addEventListener("change", () => listener(preference.matches));
      listener(preference.matches);
    },
  };
}
