import { useLayoutEffect } from "preact/hooks";
import { opCount } from "../data/ops";
import type { GraphPaneProps } from "./props";
import { indexOfKey, opsInBox } from "./scene";
import type { Picture } from "./view/Drawing";

/** Gives the function that selects what a box stands for. */
export function usePicking(pane: GraphPaneProps, picture: Picture | null): (box: number) => void {
  function describeGroup(box: number) {
    if (!picture || box < 0) return;
    const { key, card } = picture.scene.boxes[box];
    pane.onGroup({ key, title: card.title, ops: opsInBox(picture.scene, box, opCount(pane.structure)) });
  }

  // A link names a group by its key, and only the picture knows its ops.
  const wanted = pane.selection?.kind === "group" && pane.selectedOps.length === 0 ? pane.selection.key : null;
  useLayoutEffect(() => {
    if (picture && wanted !== null) describeGroup(indexOfKey(picture.scene, wanted));
  }, [picture?.scene, wanted]);

  return (box) => {
    if (!picture) return;
    const { kind, place, key } = picture.scene.boxes[box];
    if (kind === "op") pane.onSelect({ kind, op: picture.palette.paints[box].slowestOp });
    else if (kind === "scope") pane.onSelect({ kind, graph: pane.graph, place });
    else if (kind === "layer") pane.onSelect({ kind, name: place });
    else if (kind === "group" || kind === "stack") {
      describeGroup(box);
      pane.onSelect({ kind: "group", key });
    }
  };
}
