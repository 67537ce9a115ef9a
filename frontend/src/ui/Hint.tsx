import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

interface HintProps {
  label: ComponentChildren;
  warn?: boolean;
  children: ComponentChildren;
}

/** A figure that explains itself on hover and on focus. */
export function Hint({ label, warn, children }: HintProps) {
  const id = useId();
  return (
    <div class="hint">
      <button type="button" class={warn ? "warn" : undefined} aria-describedby={id}>
        {label}
      </button>
      <div class="tooltip" role="tooltip" id={id}>
        {children}
      </div>
    </div>
  );
}
