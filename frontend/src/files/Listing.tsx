import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { formatCount } from "../format";

interface ListingProps<Item> {
  title: string;
  items: Item[];
  /** By heading. A heading that starts with "#" is a column of numbers. */
  columns: Record<string, (item: Item) => ComponentChildren>;
  /** Shown across the table under an item's row. */
  below?(item: Item): ComponentChildren;
}

const SHOWN_AT_FIRST = 15;

export function Listing<Item>({ title, items, columns, below }: ListingProps<Item>) {
  const [shown, setShown] = useState(SHOWN_AT_FIRST);
  const cells = Object.entries(columns).map(([heading, content]) => ({
    heading: heading.replace(/^#/, ""),
    kind: heading.startsWith("#") ? "number" : undefined,
    content,
  }));
  return (
    <section class="listing">
      <h2>
        {title} <span class="muted">{items.length ? formatCount(items.length) : "none"}</span>
      </h2>
      {items.length > 0 && (
        <table aria-label={title}>
          <thead>
            <tr>
              {cells.map(({ heading, kind }) => (
                <th key={heading} class={kind}>
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          {items.slice(0, shown).map((item, at) => {
            const more = below?.(item);
            return (
              <tbody key={at}>
                <tr>
                  {cells.map(({ heading, kind, content }) => (
                    <td key={heading} class={kind}>
                      {content(item)}
                    </td>
                  ))}
                </tr>
                {more && (
                  <tr>
                    <td colSpan={cells.length}>{more}</td>
                  </tr>
                )}
              </tbody>
            );
          })}
        </table>
      )}
      {items.length > shown && (
        <button type="button" class="link" onClick={() => setShown(shown * 10)}>
          {formatCount(items.length - shown)} more
        </button>
      )}
    </section>
  );
}
