import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./Icon";

interface MenuProps {
  label: string;
  /** Why it is off. */
  off?: string | null;
  /** Mounted only while the menu is open. */
  children(close: () => void): ComponentChildren;
}

export function Menu({ label, off, children }: MenuProps) {
  const [open, setOpen] = useState(false);
  const root = useRef<HTMLDivElement>(null);

  function close() {
    setOpen(false);
    root.current?.querySelector("button")?.focus();
  }

  useEffect(() => {
    if (!open) return;
    const listening = new AbortController();
    const options = { signal: listening.signal, capture: true };
    const leave = (event: Event) => root.current?.contains(event.target as Node) || setOpen(false);
    const press = (event: KeyboardEvent) => {
      const items = [...(root.current?.querySelectorAll<HTMLElement>(".menu-item:not(:disabled)") ?? [])];
      const at = items.indexOf(document.activeElement as HTMLElement);
      if (event.key === "Escape") close();
      else if (event.key === "ArrowDown") items[(at + 1) % items.length]?.focus();
      else if (event.key === "ArrowUp") items.at(Math.max(at, 0) - 1)?.focus();
      else return;
      event.preventDefault();
    };
    document.addEventListener("pointerdown", leave, options);
    document.addEventListener("focusin", leave, options);
    document.addEventListener("keydown", press, options);
    return () => listening.abort();
  }, [open]);

  return (
    <div class="menu" ref={root}>
      <button
        type="button"
        class="button quiet"
        aria-expanded={open}
        disabled={Boolean(off)}
        title={off ?? undefined}
        onClick={() => setOpen(!open)}
      >
        {label} <Icon name="down" />
      </button>
      {open && <div class="menu-list">{children(close)}</div>}
    </div>
  );
}
