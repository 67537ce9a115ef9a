/** Simplifies and lays out graphs off the main thread. */
import type { instance } from "@viz-js/viz";
import { placeWithDot } from "./layout/dot";
import { Engine } from "./layout/engine";
import type { LayoutReply, LayoutRequest } from "./messages";
import type { FlowSource } from "./simplify/source";

declare const Viz: { instance: typeof instance };
declare function importScripts(url: string): void;

// The HTML export puts Graphviz in front of this script; TensorBoard serves it beside it.
if (typeof Viz === "undefined") importScripts("viz.js");
const ready = Viz.instance().then(placeWithDot);

let source: FlowSource | null = null;
let engine: Engine | null = null;

async function answer(request: LayoutRequest): Promise<LayoutReply> {
  try {
    const place = await ready;
    if (request.source) [source, engine] = [request.source, null];
    if (!source) throw new Error("No graph was sent.");
    if (engine?.showAll !== request.showAll) engine = new Engine(source, request.showAll, place);
    return { id: request.id, scene: engine.scene(request.open, request.reveal, request.root) };
  } catch (error) {
    return { id: request.id, error: error instanceof Error ? error.message : String(error) };
  }
}

/** Leaves the processor to the page while it draws the reply. */
const IDLE_MS = 250;
let idle: ReturnType<typeof setTimeout> | undefined;

function prepare(): void {
  if (engine?.prepare()) idle = setTimeout(prepare);
}

self.onmessage = async ({ data }: MessageEvent<LayoutRequest>) => {
  const reply = await answer(data);
  self.postMessage(reply);
  clearTimeout(idle);
  idle = setTimeout(prepare, IDLE_MS);
};
