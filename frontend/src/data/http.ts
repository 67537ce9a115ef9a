import type { DataSource } from "./source";
import type { Progress } from "./wire";

type Params = Record<string, string | number | undefined>;

function throwIfFailure(body: unknown): void {
  if (body && typeof body === "object" && "error" in body) throw new Error(String(body.error));
}

/** The source that asks the plugin's routes. `root` is the URL of data/plugin/graphtrace/. */
export function httpSource(root: string): DataSource {
  async function respond(route: string, params: Params, onProgress?: (progress: Progress) => void) {
    const url = new URL(`internal/${route}`, root);
    for (const [key, value] of Object.entries(params)) {
      if (value !== undefined) url.searchParams.set(key, String(value));
    }
    for (;;) {
      const response = await fetch(url).catch(() => {
        throw new Error("TensorBoard is not answering. Is it still running?");
      });
      if (!response.ok) {
        throwIfFailure(await response.json().catch(() => null));
        throw new Error(`TensorBoard answered ${response.status} ${response.statusText}.`);
      }
      if (response.status !== 202) return response;
      // The server holds each request for a moment, so asking again at once is no busy loop.
      const progress: Progress = await response.json();
      onProgress?.(progress);
    }
  }

  async function get<T>(route: string, params: Params = {}, onProgress?: (progress: Progress) => void): Promise<T> {
    const body = await (await respond(route, params, onProgress)).json();
    throwIfFailure(body);
    return body;
  }

  return {
    frozen: false,
    index: () => get("index"),
    run: (run) => get("run", { run }),
    structure: (query, onProgress) => get("structure", { ...query }, onProgress),
    stats: (query, steps) => get("stats", { ...query, steps }),
    costly: (query, steps) => get("costly", { ...query, steps }),
    budget: (query, steps) => get("budget", { ...query, steps }),
    partSpans: (query, steps, window) => get("part_spans", { ...query, steps, ...window }),
    whatIf: (query, steps, subject) => get("what_if", { ...query, steps, ...subject }),
    op: (query, steps, op) => get("op", { ...query, steps, op }),
    timeline: (query, steps, window) => get("timeline", { ...query, steps, ...(window === "typical" ? {} : window) }),
    layers: (query, steps) => get("layers", { ...query, steps }),
    criticalPath: (query, steps) => get("critical_path", { ...query, steps }),
    findings: (query, steps) => get("findings", { ...query, steps }),
    compare: (query, steps, { run, trace, host, kind }) =>
      get("compare", { ...query, steps, before_run: run, before_trace: trace, before_host: host, before_kind: kind }),
    files: (run) => get("files", { run }),
    tagValues: (run, tag) => get("tag_values", { run, tag }),
    async exportFile(query, steps, to) {
      const response = await respond("export", { ...query, steps, to });
      if (!response.headers.has("Content-Disposition")) throwIfFailure(await response.clone().json());
      return response.blob();
    },
    startWorker: () => new Worker(new URL("static/worker.js", root)),
  };
}
