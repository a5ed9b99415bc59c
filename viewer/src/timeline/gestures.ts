import { useRef } from "preact/hooks";
import { pan, type ViewChange, zoom } from "./view";

const DRAG_FROM_PX = 4;
const PIXELS_A_LINE = 16;

interface Actions {
  width: number;
  change: (change: ViewChange) => void;
  hover: (event?: PointerEvent) => void;
  click: (event: PointerEvent) => void;
}

/** A canvas's handlers for dragging, pinching and the wheel. */
export function useGestures({ width, change, hover, click }: Actions) {
  const held = useRef(new Map<number, number>()).current;
  const travelled = useRef(0);

  function onPointerDown(event: PointerEvent) {
    if (event.button !== 0) return;
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    if (held.size === 0) travelled.current = 0;
    held.set(event.pointerId, event.offsetX);
  }

  function onPointerMove(event: PointerEvent) {
    const [before, now] = [held.get(event.pointerId), event.offsetX];
    if (before === undefined) return hover(event);
    held.set(event.pointerId, now);
    travelled.current += Math.abs(now - before);
    hover();
    const other = [...held].find(([id]) => id !== event.pointerId)?.[1];
    if (other === undefined) return change(pan((before - now) / width));
    const gap = (x: number) => Math.max(Math.abs(x - other), 10);
    change(zoom(gap(now) / gap(before), other / width));
  }

  function onPointerUp(event: PointerEvent) {
    if (held.delete(event.pointerId) && travelled.current < DRAG_FROM_PX) click(event);
  }

  function onWheel(event: WheelEvent) {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_A_LINE;
    const [x, y] = [event.deltaX * unit, event.deltaY * unit];
    const sideways = Math.abs(x) > Math.abs(y);
    // A wheel that is only passing over must still scroll the page. A touchpad's pinch comes with ctrlKey.
    if (!sideways && !event.ctrlKey && !event.metaKey && document.activeElement !== event.currentTarget) return;
    event.preventDefault();
    hover();
    const notch = Math.sign(y) * Math.min(Math.abs(y) * (event.ctrlKey ? 0.01 : 0.004), 0.5);
    change(sideways ? pan(x / width) : zoom(Math.exp(-notch), event.offsetX / width));
  }

  const onPointerCancel = (event: PointerEvent) => held.delete(event.pointerId);
  return { onPointerDown, onPointerMove, onPointerUp, onPointerCancel, onPointerLeave: () => hover(), onWheel };
}
