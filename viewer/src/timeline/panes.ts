import { useRef, useState } from "preact/hooks";
import type { Span } from "../data";
import { useWidth } from "../util/hooks";
import { around, confine, type View, type ViewChange } from "./view";

function useCanvasWidth() {
  const holder = useRef<HTMLDivElement>(null);
  return { holder, width: useWidth(holder) };
}

function useView(first: View, life: Span) {
  const [moved, setMoved] = useState<View>();
  const change = (how: ViewChange) => setMoved((before) => confine(how(before ?? first), around(life)));
  return { view: moved ?? first, change, reset: () => setMoved(undefined) };
}

/** The views of a moment and of the usual one beside it. On the same scale, they start alike and move together. */
export function usePanes(focus: Span, usual: Span | undefined, life: Span, isSameScale: boolean) {
  const [left, right] = [useCanvasWidth(), useCanvasWidth()];
  const ratio = usual && left.width > 0 && right.width > 0 ? right.width / left.width : 1;
  // The usual one must fit its pane too.
  const span = Math.max(around(focus).span, usual ? around(usual).span / ratio : 0);
  const first = usual ? { start: focus.start_ms - (span * Math.min(ratio, 1)) / 12, span } : around(focus);
  const main = { ...left, ...useView(first, life) };
  const own = { ...right, ...useView(around(usual ?? focus), life) };
  if (!usual || !isSameScale) return { main, beside: own, magnification: (main.view.span * ratio) / own.view.span };

  const offset = usual.start_ms - focus.start_ms;
  const toUsual = (view: View) => ({ start: view.start + offset, span: view.span * ratio });
  const toMain = (view: View) => ({ start: view.start - offset, span: view.span / ratio });
  const change = (how: ViewChange) => main.change((view) => toMain(how(toUsual(view))));
  return { main, beside: { ...right, view: toUsual(main.view), change, reset: main.reset }, magnification: 1 };
}
