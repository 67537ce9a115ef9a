import type { ComponentChildren } from "preact";

export interface Crumb {
  text: string;
  hint?: string;
  go(): void;
}

const LAST_SHOWN = 4;

/** In a deep scope one crumb stands for the middle ones, and leads to the innermost of them. */
function shortened(crumbs: Crumb[]): Crumb[] {
  const middle = crumbs.slice(1, -LAST_SHOWN);
  if (middle.length < 2) return crumbs;
  return [
    crumbs[0],
    { ...middle[middle.length - 1], text: "…", hint: middle.map(({ text }) => text).join("/") },
    ...crumbs.slice(-LAST_SHOWN),
  ];
}

/** The breadcrumbs, and beside them the legend. */
export function Footer({ crumbs, children }: { crumbs: Crumb[]; children: ComponentChildren }) {
  return (
    <div class="graph-footer">
      <nav class="graph-crumbs" aria-label="Scopes around the selection">
        {shortened(crumbs).map(({ text, hint, go }, at) => (
          <button key={`${at} ${text}`} type="button" title={hint ?? text} onClick={go}>
            {text}
          </button>
        ))}
      </nav>
      {children}
    </div>
  );
}
