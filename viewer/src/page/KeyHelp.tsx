import { useRef } from "preact/hooks";
import { usePageKeys } from "../util/hooks";

const KEYS: Record<string, [keys: string, action: string][]> = {
  Anywhere: [
    ["j k", "Next, previous finding"],
    ["Esc", "Close its timeline"],
    ["1 2 3", "Findings, calls, kernels"],
    ["/", "Search a table"],
    ["t", "Light or dark"],
    ["?", "This list"],
  ],
  "In a timeline": [
    ["w s", "Zoom in, out (also + and −)"],
    ["a d", "Pan"],
    ["← →", "Previous, next slice"],
    ["↑ ↓", "Row above, below"],
    ["Enter", "From a launch to its kernel, and back"],
    ["f", "Zoom to the slice"],
    ["0", "Show it all"],
  ],
};

export function KeyHelp() {
  const dialog = useRef<HTMLDialogElement>(null);
  const open = () => dialog.current?.showModal();
  usePageKeys({ "?": open });
  return (
    <>
      <button onClick={open}>Keys</button>
      <dialog ref={dialog} aria-label="Keys" onKeyDown={(event) => event.stopPropagation()}>
        {Object.entries(KEYS).map(([where, keys]) => (
          <section key={where}>
            <h2>{where}</h2>
            <dl>
              {keys.map(([names, action]) => (
                <div key={names}>
                  <dt>
                    {names.split(" ").map((name) => (
                      <kbd key={name}>{name}</kbd>
                    ))}
                  </dt>
                  <dd>{action}</dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
        <button onClick={() => dialog.current?.close()}>Close</button>
      </dialog>
    </>
  );
}
