import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";

type ElementRef = RefObject<HTMLElement | null>;

export function useWidth(ref: ElementRef): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      // A hidden element keeps its last width, and so its picture.
      if (entry?.contentRect.width) setWidth(Math.floor(entry.contentRect.width));
    });
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, [ref]);
  return width;
}

/** True from when the element first comes near the window. */
export function useSeen(ref: ElementRef): boolean {
  const [seen, setSeen] = useState(false);
  useEffect(() => {
    if (seen) return undefined;
    const notice = (entries: IntersectionObserverEntry[]) => setSeen(entries.some((entry) => entry.isIntersecting));
    const observer = new IntersectionObserver(notice, { rootMargin: "600px" });
    observer.observe(ref.current!);
    return () => observer.disconnect();
  }, [ref, seen]);
  return seen;
}

export type KeyActions = Record<string, (() => void) | undefined>;

/** Runs the action for a plain key, and leaves shortcuts and typing to the browser. */
export function actOnKey(event: KeyboardEvent, actions: KeyActions) {
  if (event.ctrlKey || event.metaKey || event.altKey || (event.target as Element).matches?.("input, select")) return;
  const action = actions[event.key];
  if (!action || event.defaultPrevented) return;
  event.preventDefault();
  action();
}

export function usePageKeys(actions: KeyActions) {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => actOnKey(event, actions);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}
