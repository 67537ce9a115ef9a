import type { ComponentChildren } from "preact";
import type { Resource } from "../state/resource";

/** A pane's whole content, when it has only something to say. */
export function Message({ children }: { children: ComponentChildren }) {
  return <p class="message">{children}</p>;
}

/** What stands in for a resource's data until there is some. */
export function Pending({ of }: { of: Pick<Resource<unknown>, "error"> }) {
  const error = of.error.value;
  return error ? (
    <p class="message failure" role="alert">
      {error}
    </p>
  ) : (
    <p class="message late">Loading…</p>
  );
}
