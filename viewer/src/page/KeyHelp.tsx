import { useRef } from "preact/hooks";
import { usePageKeys } from "../util/hooks";

const KEYS: Record<string, [keys: string, action: string][]> = {
  Anywhere: [
    ["j k", "Next, previous finding"],
    ["Esc", "Close its timeline"],
    ["1 2 3 4", "Overview, calls, kernels, timeline"],
    ["/", "Search a table"],
    ["t", "Light or dark"],
    ["?", "This list"],
  ],
  "In a chart": [
    ["← →", "Previous, next step (also Page Up, Page Down, Home and End)"],
    ["Shift", "With those: select a range"],
    ["Enter", "Open its timeline"],
    ["Esc", "Clear the range"],
  ],
  "In a timeline": [
    ["w s", "Zoom in, out (also + and −)"],
    ["a d", "Pan"],
    ["← →", "Previous, next slice"],
    ["↑ ↓", "Row above, below"],
    ["Enter", "From a wait to its cause, and between a launch and its kernel"],
    ["f", "Zoom to the slice"],
    ["0", "Back to where it opened"],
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
