/** Simplifies and lays out graphs off the main thread. */

import type { instance } from "@viz-js/viz";
import { placeWithDot } from "./layout/dot";
import { Engine } from "./layout/engine";
import type { LayoutReply, LayoutRequest } from "./messages";
import { addTexts, type SourcePiece } from "./sending";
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

self.onmessage = async ({ data }: MessageEvent<LayoutRequest | SourcePiece>) => {
  if (!("id" in data)) {
    // It waits as a request does, so that messages keep their order.
    await ready;
    if ("begin" in data) [source, engine] = [data.begin, null];
    else if (source) addTexts(source, data.texts);
    return;
  }
  const reply = await answer(data);
  self.postMessage(reply);
  clearTimeout(idle);
  idle = setTimeout(prepare, IDLE_MS);
};
