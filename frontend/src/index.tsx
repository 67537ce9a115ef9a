import { render as mount } from "preact";
import { dark } from "./colours";
import { frozenSource, thaw } from "./data/frozen";
import { httpSource } from "./data/http";
import type { DataSource } from "./data/source";
import type { Frozen } from "./data/wire";
import type { Host } from "./host/host";
import { standaloneHost } from "./host/standalone";
import { tensorBoardHost } from "./host/tensorboard";
import { App } from "./shell/App";
import { Store, StoreContext } from "./state/store";

/** index.css, which build.mjs puts here as text. */
declare const STYLES: string;

function start(source: DataSource, host: Host): void {
  const root = document.documentElement;
  root.lang = "en";
  document.title ||= "GraphTrace";
  document.head.append(Object.assign(document.createElement("style"), { textContent: STYLES }));
  host.onDarkMode((isDark) => {
    root.classList.toggle("dark", isDark);
    dark.value = isDark;
  });
  mount(
    <StoreContext.Provider value={new Store(source, host)}>
      <App />
    </StoreContext.Provider>,
    document.body.appendChild(document.createElement("div")),
  );
}

/** TensorBoard calls this, in a frame whose base URL is the plugin's root. */
export function render(): void {
  start(httpSource(document.baseURI), tensorBoardHost());
}

const embedded = (name: string) => document.getElementById(`graphtrace-${name}`)?.textContent ?? "";

async function startExported(): Promise<void> {
  const [answers, worker] = await Promise.all([thaw(embedded("frozen")), thaw(embedded("worker"))]);
  const frozen: Frozen = JSON.parse(answers);
  const { beforeRun, beforeTrace, beforeHost } = frozen.view;
  const fixed = {
    run: frozen.run.name,
    steps: frozen.steps,
    ...(frozen.before && { beforeRun, beforeTrace, beforeHost }),
  };
  start(frozenSource(frozen, worker), standaloneHost(frozen.view, fixed));
}

if (embedded("frozen")) void startExported();
