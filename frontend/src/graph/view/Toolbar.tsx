import type { Direction } from "../neighbours";
import type { GraphCommands, GraphView } from "../props";

interface ToolbarProps {
  view: GraphView;
  /** What it can be coloured by, with the titles. */
  colours: Map<string, string>;
  /** Whether the graph has edges between ops. */
  hasEdges: boolean;
  hasSelection: boolean;
  folded: number;
  tracing: Direction | null;
  commands: GraphCommands;
  onView(change: Partial<GraphView>): void;
  onZoom(direction: 1 | -1): void;
}

const HOPS = [1, 2, 3, 4];
const ICONS = {
  upstream: "M8 14V3M4 7l4-4 4 4",
  downstream: "M8 2v11M4 9l4 4 4-4",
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

function GraphTools({ view, folded, tracing, hasSelection, commands, onView }: ToolbarProps) {
  return (
    <>
      <button
        type="button"
        class="button"
        aria-pressed={view.showAll}
        title={`Draw constants, variable reads and other ops that do no work as nodes${view.showAll ? "" : ` (${folded} are folded into chips)`}`}
        onClick={() => onView({ showAll: !view.showAll })}
      >
        Show all
      </button>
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
  const { view, colours, hasEdges, hasSelection, commands, onView, onZoom } = props;
  const focus = view.mode === "focus";
  return (
    <div class="bar graph-toolbar">
      <div class="tabs">
        <button type="button" aria-pressed={!focus} onClick={() => onView({ mode: "graph" })}>
          Graph
        </button>
        <button type="button" aria-pressed={focus} onClick={() => onView({ mode: "focus" })}>
          Focus
        </button>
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
      {focus && (
        <button
          type="button"
          class="button"
          title="Open the scopes around it (g)"
          disabled={!hasSelection}
          onClick={commands.reveal}
        >
          Show in Graph
        </button>
      )}
      {!focus && hasEdges && <GraphTools {...props} />}
      <span class="spacer" />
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
      <span class="graph-zoom">
        <IconButton icon="out" label="Zoom out" shortcut="−" onClick={() => onZoom(-1)} />
        <IconButton icon="in" label="Zoom in" shortcut="+" onClick={() => onZoom(1)} />
      </span>
      <IconButton icon="fit" label="Fit" shortcut="f" onClick={commands.fit} />
    </div>
  );
}
