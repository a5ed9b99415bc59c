const INPUTS = ["wheel", "touchstart", "keydown", "pointerdown"];

let release: (() => void) | undefined;

/** Scrolls to an element, and again whenever the cards around it fill in, until the reader takes over. */
export function holdInView(element: Element, block: ScrollLogicalPosition): () => void {
  release?.();
  const show = () => element.scrollIntoView({ block });
  const observer = new ResizeObserver(show);
  const stop = () => {
    observer.disconnect();
    for (const input of INPUTS) removeEventListener(input, stop, true);
  };
  show();
  observer.observe(element.closest("main")!);
  for (const input of INPUTS) addEventListener(input, stop, { capture: true, passive: true });
  return (release = stop);
}
