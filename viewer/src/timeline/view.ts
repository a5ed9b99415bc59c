import type { Span } from "../data";
import type { Box } from "../model/scene";
import { clamp } from "../util/numbers";

/** The time that a pane shows, on its process's axis. */
export interface View {
  start: number;
  span: number;
}

export type ViewChange = (view: View) => View;

export const ZOOM_STEP = 1.6;
export const PAN_STEP = 0.2;
const LEAST_SPAN_MS = 1e-4;

export const spanOf = ({ start, span }: View): Span => ({ start_ms: start, end_ms: start + span });

/** With a margin on each side. */
export function around({ start_ms, end_ms }: Span): View {
  const span = Math.max((end_ms - start_ms) * 1.2, 0.01);
  return { start: (start_ms + end_ms - span) / 2, span };
}

/** The time at `anchor`, a share of the width, stays in place. */
export const zoom =
  (factor: number, anchor = 0.5): ViewChange =>
  (view) => {
    const span = Math.max(view.span / factor, LEAST_SPAN_MS);
    return { start: view.start + (view.span - span) * anchor, span };
  };

export const pan =
  (share: number): ViewChange =>
  (view) => ({ ...view, start: view.start + view.span * share });

export const fit =
  (box: Box): ViewChange =>
  () =>
    around({ start_ms: box.start, end_ms: box.end });

export const reveal =
  (box: Box): ViewChange =>
  (view) =>
    box.end >= view.start && box.start <= view.start + view.span ? view : { ...view, start: box.start - view.span / 2 };

/** Keeps the middle of the view within the whole. */
export function confine(view: View, whole: View): View {
  const span = Math.min(view.span, whole.span);
  const middle = span < view.span ? whole.start + span / 2 : view.start + span / 2;
  return { start: clamp(middle, whole.start, whole.start + whole.span) - span / 2, span };
}
