import { Icon } from "../../ui/Icon";
import type { Direction } from "../neighbours";
import type { GraphCommands, GraphView } from "../props";

interface ToolbarProps {
  view: GraphView;
  /** What it can be coloured by, with the titles. */
  colours: Map<string, string>;
  /** Whether the graph has edges between ops. */
  hasEdges: boolean;
  modes: GraphView["mode"][];
  hasSelection: boolean;
  maximised: boolean;
  onMaximise(): void;
  folded: number;
  tracing: Direction | null;
  commands: GraphCommands;
  onView(change: Partial<GraphView>): void;
  onZoom(direction: 1 | -1): void;
}

const MODES = { model: "Model", graph: "Graph", focus: "Focus", source: "Source", efficiency: "Efficiency" } as const;
const HOPS = [1, 2, 3, 4];
const ICONS = {
  upstream: "M8 14V3M4 7l4-4 4 4",
  downstream: "M8 2v11M4 9l4 4 4-4",
  enter: "M2 8h8M7 5l3 3-3 3M9 2.5h4.5v11H9",
  maximise: "M9.5 2.5h4v4M13.5 2.5 9 7M6.5 13.5h-4v-4M2.5 13.5 7 9",
  out: "M3.5 8h9",
  in: "M3.5 8h9M8 3.5v9",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
};

interface IconButtonProps {
  icon: keyof typeof ICONS;
  label: string;
  shortcut: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick(): void;
}

function IconButton({ icon, label, shortcut, pressed, ...rest }: IconButtonProps) {
  return (
    <button
      type="button"
      class="button quiet"
      aria-label={label}
      title={`${label} (${shortcut})`}
      aria-pressed={pressed}
      {...rest}
    >
      <svg class="graph-icon" viewBox="0 0 16 16" aria-hidden="true">
        <path d={ICONS[icon]} />
      </svg>
    </button>
  );
}

function ShowAll({ view, folded, onView }: ToolbarProps) {
  const now = view.showAll || view.mode === "focus" ? "" : ` (${folded} are folded into chips)`;
  return (
    <button
      type="button"
      class="button"
      aria-pressed={view.showAll}
      title={`Draw the ops that do no work as nodes${now}`}
      onClick={() => onView({ showAll: !view.showAll })}
    >
      Show all
    </button>
  );
}

function GraphTools({ tracing, hasSelection, commands }: ToolbarProps) {
  return (
    <>
      {(["upstream", "downstream"] as const).map((direction) => (
        <IconButton
          key={direction}
          icon={direction}
          label={`Trace ${direction}`}
          shortcut={direction === "upstream" ? "u" : "n"}
          pressed={tracing === direction}
          disabled={!hasSelection}
          onClick={() => commands.trace(direction)}
        />
      ))}
    </>
  );
}

export function Toolbar(props: ToolbarProps) {
  const { view, hasEdges, hasSelection, commands, onView } = props;
  const [focus, inGraph] = [view.mode === "focus", view.mode === "graph"];
  const isPlot = view.mode === "efficiency";
  return (
    <div class="bar graph-toolbar">
      <div class="tabs">
        {props.modes.map((mode) => (
          <button key={mode} type="button" aria-pressed={view.mode === mode} onClick={() => onView({ mode })}>
            {MODES[mode]}
          </button>
        ))}
      </div>
      {focus && hasEdges && (
        <select
          aria-label="Hops"
          value={view.hops}
          onChange={({ currentTarget }) => onView({ hops: Number(currentTarget.value) })}
        >
          {HOPS.map((hops) => (
            <option key={hops} value={hops}>
              {hops === 1 ? "1 hop" : `${hops} hops`}
            </option>
          ))}
        </select>
      )}
      {!inGraph && !isPlot && (
        <button
          type="button"
          class="button graph-reveal"
          aria-label="Show in Graph"
          title="Show in Graph, with the scopes around it open (g)"
          disabled={!hasSelection}
          onClick={commands.reveal}
        >
          <Icon name="target" />
          <span>Show in Graph</span>
        </button>
      )}
      {(inGraph || focus) && hasEdges && <ShowAll {...props} />}
      {inGraph && hasEdges && <GraphTools {...props} />}
      {inGraph && (
        <IconButton
          icon="enter"
          label="Enter the scope"
          shortcut="e"
          disabled={!hasSelection}
          onClick={commands.enter}
        />
      )}
      <span class="spacer" />
      {view.mode !== "source" && <DrawingTools {...props} />}
      <IconButton icon="maximise" label="Maximise" shortcut="m" pressed={props.maximised} onClick={props.onMaximise} />
    </div>
  );
}

function DrawingTools({ view, colours, commands, onView, onZoom }: ToolbarProps) {
  return (
    <>
      <select
        aria-label="Colour by"
        value={view.colour}
        onChange={({ currentTarget }) => onView({ colour: currentTarget.value })}
      >
        {[...colours].map(([colour, title]) => (
          <option key={colour} value={colour}>
            Colour: {title}
          </option>
        ))}
      </select>
      {view.mode !== "efficiency" && (
        <>
          <span class="graph-zoom">
            <IconButton icon="out" label="Zoom out" shortcut="−" onClick={() => onZoom(-1)} />
            <IconButton icon="in" label="Zoom in" shortcut="+" onClick={() => onZoom(1)} />
          </span>
          <IconButton icon="fit" label="Fit" shortcut="f" onClick={commands.fit} />
        </>
      )}
    </>
  );
}
