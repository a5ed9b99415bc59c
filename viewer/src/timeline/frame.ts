import type { Process, Span } from "../data";
import type { Box } from "../model/scene";
import { clamp } from "../util/numbers";
import type { Layout } from "./layout";
import type { View } from "./view";

/** All that one painting of a pane needs. */
export interface Frame {
  process: Process;
  layout: Layout;
  view: View;
  width: number;
  focus: Span;
  moment?: Span;
  focusColour: string;
  marked: Box[];
}

export type Context = CanvasRenderingContext2D;

export const xOf = ({ view, width }: Frame, time: number) => ((time - view.start) / view.span) * width;

/** Cut near the edges, as canvases misplace very large shapes. */
export const xInView = (frame: Frame, time: number) => clamp(xOf(frame, time), -4, frame.width + 4);
