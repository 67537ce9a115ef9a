import type { ComponentChildren } from "preact";

export interface Crumb {
  text: string;
  go(): void;
}

/** The breadcrumbs, and beside them the legend. */
export function Footer({ crumbs, children }: { crumbs: Crumb[]; children: ComponentChildren }) {
  return (
    <div class="graph-footer">
      <nav class="graph-crumbs" aria-label="Scopes around the selection">
        {crumbs.map(({ text, go }, at) => (
          <button key={`${at} ${text}`} type="button" title={text} onClick={go}>
            {text}
          </button>
        ))}
      </nav>
      {children}
    </div>
  );
}
