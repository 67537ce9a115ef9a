import { useLayoutEffect, useRef } from "preact/hooks";
import { useStore } from "../state/store";
import { IconButton } from "../ui/Icon";
import { SHORTCUTS } from "./keys";

export function Help() {
  const { helpOpen } = useStore();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      class="help"
      aria-labelledby="help-title"
      closedby="any"
      onClose={() => {
        helpOpen.value = false;
      }}
    >
      <div class="help-title">
        <h1 id="help-title">Keyboard shortcuts</h1>
        <IconButton icon="close" label="Close" onClick={() => dialog.current?.close()} />
      </div>
      <div class="help-groups">
        {Object.entries(SHORTCUTS).map(([group, shortcuts]) => (
          <section key={group}>
            <h2>{group}</h2>
            <dl>
              {shortcuts.map(({ keys, does }) => (
                <div key={does}>
                  <dt>
                    {keys.map((key) => (
                      <kbd key={key}>{key}</kbd>
                    ))}
                  </dt>
                  <dd>{does}</dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
    </dialog>
  );
}
