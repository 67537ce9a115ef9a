import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { colourings } from "../colours";
import { isOpGraph, keepOps, slowestOf } from "../data/ops";
import { FocusMode } from "./FocusMode";
import { GraphMode } from "./GraphMode";
import { ModelMode } from "./ModelMode";
import type { ModeProps } from "./mode";
import type { Direction } from "./neighbours";
import type { GraphCommands, GraphPaneProps, GraphView, Selection } from "./props";
import { sceneRect } from "./scene";
import type { Viewpoint } from "./useFraming";
import { useLayout } from "./useLayout";
import { ZOOM_STEP } from "./view/Canvas";
import { Camera } from "./view/camera";
import type { Picture } from "./view/Drawing";
import { exportSvg } from "./view/exportSvg";
import type { Marks } from "./view/lights";
import type { Shading } from "./view/paint";
import { Toolbar } from "./view/Toolbar";

const isDrawing = (mode: GraphView["mode"]) => mode !== "source" && mode !== "efficiency";

export function GraphPane(pane: GraphPaneProps) {
  const { structure, stats, times, graph, selection, selectedOps, highlighted, criticalPath, comparison, view } = pane;
  const state = useLayout(pane);
  const root = useRef<HTMLDivElement>(null);
  const picture = useRef<Picture | null>(null);
  const enter = useRef(() => {});
  const cameras = useMemo(() => ({ model: new Camera(), graph: new Camera(), focus: new Camera() }), []);
  const viewpoint = useMemo((): Viewpoint => ({ layout: null }), []);
  const camera = cameras[isDrawing(view.mode) ? view.mode : "focus"];
  const [tracing, setTracing] = useState<Direction | null>(null);

  const colours = colourings(structure, times, comparison !== null);
  const colour = colours.has(view.colour) ? view.colour : "time";
  const shading = useMemo((): Shading => {
    const timed = stats !== null && structure.trace !== null;
    return { structure, times, comparison, colour, timed, graph, rounds: stats?.rounds ?? {} };
  }, [structure, times, comparison, colour, graph]);
  const hasEdges = isOpGraph(structure, graph);
  const marks = useMemo(
    (): Marks => ({ selection, selectedOps, highlighted, criticalPath, tracing: hasEdges ? tracing : null }),
    [structure, selection, selectedOps, highlighted, criticalPath, tracing, hasEdges],
  );

  /** Of many ops that are no scope, the slowest. */
  function reveal(chosen: Selection) {
    const inGraph = keepOps(selectedOps, (op) => structure.ops.graph[op] === graph);
    if (chosen?.kind === "op" || chosen?.kind === "scope") state.reveal(chosen);
    else if (inGraph.length > 0) state.reveal({ op: slowestOf(inGraph, times) });
    else pane.onView({ mode: "graph" });
  }

  const commands: GraphCommands = {
    reveal: () => reveal(selection),
    fit() {
      const scene = picture.current?.scene;
      if (scene) camera.steer(camera.framing(sceneRect(scene)));
    },
    enter: () => view.mode === "graph" && enter.current(),
    trace(direction) {
      const inGraph = view.mode === "graph";
      setTracing(inGraph && tracing === direction ? null : direction);
      if (!inGraph) pane.onView({ mode: "graph" });
    },
    toSvg: () => exportSvg(isDrawing(view.mode) ? picture.current : null, root.current ?? document.body),
  };
  const latest = useRef(commands);
  latest.current = commands;
  useEffect(() => {
    pane.onReady({
      reveal: () => latest.current.reveal(),
      fit: () => latest.current.fit(),
      enter: () => latest.current.enter(),
      trace: (direction) => latest.current.trace(direction),
      toSvg: () => latest.current.toSvg(),
    });
  }, []);

  const mode: ModeProps = {
    pane,
    camera,
    shading,
    marks,
    fit: commands.fit,
    reveal(chosen) {
      pane.onSelect(chosen);
      reveal(chosen);
    },
    onPicture(drawn) {
      picture.current = drawn;
    },
  };
  const pending = view.mode === "graph" ? state.pending : state.revealing;
  return (
    <div ref={root} class="graph-pane" data-mode={view.mode} data-layout={pending ? "pending" : "done"}>
      <Toolbar
        {...{ colours, hasEdges, commands }}
        view={{ ...view, colour }}
        modes={pane.modes}
        maximised={pane.maximised}
        onMaximise={pane.onMaximise}
        hasSelection={selection !== null}
        folded={state.layout?.scene.folded ?? 0}
        tracing={marks.tracing}
        onView={pane.onView}
        onZoom={(direction) => camera.steer(camera.zoomed(ZOOM_STEP ** direction))}
      />
      {view.mode === "model" && <ModelMode {...mode} />}
      {view.mode === "graph" && (
        <GraphMode
          {...{ ...mode, state, viewpoint }}
          onEnter={(action) => {
            enter.current = action;
          }}
        />
      )}
      {view.mode === "focus" && <FocusMode {...mode} />}
      {!isDrawing(view.mode) && pane.children}
    </div>
  );
}
