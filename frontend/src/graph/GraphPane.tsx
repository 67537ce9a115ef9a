import type { GraphPaneProps } from "./props";

export function GraphPane(props: GraphPaneProps) {
  return <div class="graph-pane">{props.structure.graphs[props.graph]?.name}</div>;
}
