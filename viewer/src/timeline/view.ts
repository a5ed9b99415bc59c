import { clamp } from "../util/numbers";
import type { Box, Scene } from "./layout";

/** The time that a pane shows, in its scene's nanoseconds. */
export interface View {
  start: number;
  span: number;
}

export type ViewChange = (view: View) => View;

export const ZOOM_STEP = 1.6;
export const PAN_STEP = 0.2;
const LEAST_SPAN_NS = 100;

export const wholeOf = (scene: Scene): View => ({ start: scene.start, span: Math.max(scene.end - scene.start, 1) });

/** The time at `anchor`, a share of the width, stays in place. */
export const zoom =
  (factor: number, anchor = 0.5): ViewChange =>
  (view) => {
    const span = Math.max(view.span / factor, LEAST_SPAN_NS);
    return { start: view.start + (view.span - span) * anchor, span };
  };

export const pan =
  (share: number): ViewChange =>
  (view) => ({ ...view, start: view.start + view.span * share });

export const fit =
  (box: Box): ViewChange =>
  () => {
    const span = Math.max((box.end - box.start) * 1.5, LEAST_SPAN_NS);
    return { start: (box.start + box.end - span) / 2, span };
  };

export const reveal =
  (box: Box): ViewChange =>
  (view) =>
    box.end >= view.start && box.start <= view.start + view.span ? view : { ...view, start: box.start - view.span / 2 };

/** Keeps at least half of the view on what was recorded. */
export function confine(view: View, whole: View): View {
  const span = Math.min(view.span, whole.span);
  const middle = span < view.span ? whole.start + span / 2 : view.start + span / 2;
  return { start: clamp(middle, whole.start, whole.start + whole.span) - span / 2, span };
}
