import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { colourings } from "../colours";
import { isOpGraph } from "../data/ops";
import { FocusMode } from "./FocusMode";
import { GraphMode } from "./GraphMode";
import type { ModeProps } from "./mode";
import type { Direction } from "./neighbours";
import type { GraphCommands, GraphPaneProps } from "./props";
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

export function GraphPane(pane: GraphPaneProps) {
  const { structure, stats, times, graph, selection, highlighted, criticalPath, comparison, view } = pane;
  const state = useLayout(pane);
  const root = useRef<HTMLDivElement>(null);
  const picture = useRef<Picture | null>(null);
  const cameras = useMemo(() => ({ graph: new Camera(), focus: new Camera() }), []);
  const viewpoint = useMemo((): Viewpoint => ({ layout: null }), []);
  const camera = cameras[view.mode];
  const [tracing, setTracing] = useState<Direction | null>(null);

  const colours = colourings(structure, times, comparison !== null);
  const colour = colours.has(view.colour) ? view.colour : "time";
  const shading = useMemo(
    (): Shading => ({ structure, times, comparison, colour, timed: stats !== null && structure.trace !== null }),
    [structure, times, comparison, colour],
  );
  const hasEdges = isOpGraph(structure, graph);
  const marks = useMemo(
    (): Marks => ({ selection, highlighted, criticalPath, tracing: hasEdges ? tracing : null }),
    [structure, selection, highlighted, criticalPath, tracing, hasEdges],
  );

  const commands: GraphCommands = {
    reveal: () => (selection ? state.reveal(selection) : pane.onView({ mode: "graph" })),
    fit() {
      const scene = picture.current?.scene;
      if (scene) camera.steer(camera.framing(sceneRect(scene)));
    },
    trace(direction) {
      const inGraph = view.mode === "graph";
      setTracing(inGraph && tracing === direction ? null : direction);
      if (!inGraph) pane.onView({ mode: "graph" });
    },
    toSvg: () => exportSvg(picture.current, root.current ?? document.body),
  };
  const latest = useRef(commands);
  latest.current = commands;
  useEffect(() => {
    pane.onReady({
      reveal: () => latest.current.reveal(),
      fit: () => latest.current.fit(),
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
      state.reveal(chosen);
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
        hasSelection={selection !== null}
        folded={state.layout?.scene.folded ?? 0}
        tracing={marks.tracing}
        onView={pane.onView}
        onZoom={(direction) => camera.steer(camera.zoomed(ZOOM_STEP ** direction))}
      />
      {view.mode === "graph" ? <GraphMode {...mode} state={state} viewpoint={viewpoint} /> : <FocusMode {...mode} />}
    </div>
  );
}
