import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { PaneName } from "../state/panes";
import { useStore } from "../state/store";
import { clamp, followDrag } from "../ui/drag";
import { useSize } from "../ui/hooks";
import { Icon, IconButton } from "../ui/Icon";

/** `sign`: which way along its axis the pane's handle moves to make it larger. */
const DOCKS = {
  table: { title: "Table", hide: "left", show: "right", key: "[", sign: 1, least: 260 },
  details: { title: "Details", hide: "right", show: "left", key: "]", sign: -1, least: 220 },
  timeline: { title: "Timeline", hide: "down", show: "up", key: "T", sign: -1, least: 90 },
} as const;

const KEY_STEP = 24;
const ARROWS: Record<string, number> = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

export function HideButton({ pane }: { pane: PaneName }) {
  const { title, hide, key } = DOCKS[pane];
  return (
    <IconButton
      icon={hide}
      label={`Hide the ${title.toLowerCase()} (${key})`}
      onClick={useStore().panes[pane].toggle}
    />
  );
}

/** A pane at one edge of the graph, which resizes and collapses. It stays mounted, and so keeps its state. */
export function Dock({ pane, children }: { pane: PaneName; children: ComponentChildren }) {
  const { panes, maximised } = useStore();
  const { state, set, toggle } = panes[pane];
  const { title, show, key, sign, least } = DOCKS[pane];
  const { size, collapsed } = state.value;
  const element = useRef<HTMLElement>(null);
  const upright = pane !== "timeline";
  const dimension = upright ? "width" : "height";
  const current = useSize(element)[dimension];
  const most = Math.round(upright ? innerWidth * 0.6 : innerHeight * 0.7);
  const resize = (by: number) => set({ size: clamp(current + sign * by, least, most) });
  return (
    <section
      ref={element}
      class={`dock dock-${pane}${collapsed ? " collapsed" : ""}`}
      aria-label={title}
      hidden={maximised.value}
      style={size === null || collapsed ? undefined : { [dimension]: `${size}px` }}
    >
      <div class="dock-content" hidden={collapsed}>
        {children}
      </div>
      {collapsed ? (
        <button type="button" class="dock-rail" title={`Show the ${title.toLowerCase()} (${key})`} onClick={toggle}>
          <Icon name={show} /> {title}
        </button>
      ) : (
        <hr
          class="dock-handle"
          tabIndex={0}
          aria-label={`Resize the ${title.toLowerCase()}`}
          aria-orientation={upright ? "vertical" : "horizontal"}
          aria-valuemin={least}
          aria-valuemax={most}
          aria-valuenow={current}
          onPointerDown={(press) => {
            press.preventDefault();
            followDrag(press, (dx, dy) => resize(upright ? dx : dy));
          }}
          onKeyDown={(event) => event.key in ARROWS && resize(ARROWS[event.key] * KEY_STEP)}
          onDblClick={() => set({ size: null })}
        />
      )}
    </section>
  );
}
