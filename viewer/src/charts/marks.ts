// What the charts paint over uPlot's axes. All lengths here are in device pixels.
import uPlot from "uplot";
import { clamp } from "../util/numbers";
import { canvasFont, themed } from "../util/theme";

export interface Point {
  x: number;
  y: number;
}

/** Where a time lies across the plot, cut off at its edges. */
export const xIn = (plot: uPlot, ms: number) =>
  clamp(plot.valToPos(ms, "x", true), plot.bbox.left, plot.bbox.left + plot.bbox.width);

export function paintText(plot: uPlot, text: string, x: number, y: number, colour = "muted") {
  const { ctx } = plot;
  ctx.font = canvasFont(uPlot.pxRatio);
  ctx.textAlign = "left";
  ctx.textBaseline = "middle";
  ctx.fillStyle = themed(colour);
  ctx.fillText(text, x, y);
}

/** Returns how many of the points are in range. Those that share a pixel share a dot; none is sampled away. */
export function paintDots(plot: uPlot, points: Point[], colour: string, radius: number): number {
  const { ctx, bbox } = plot;
  const painted = new Set<number>();
  const size = radius * uPlot.pxRatio;
  let inRange = 0;
  ctx.fillStyle = themed(colour);
  for (const point of points) {
    const x = Math.round(plot.valToPos(point.x, "x", true));
    if (x < bbox.left - 1 || x > bbox.left + bbox.width + 1) continue;
    ++inRange;
    const y = Math.round(plot.valToPos(point.y, "y", true));
    if (painted.has(x * 8192 + y)) continue;
    painted.add(x * 8192 + y);
    ctx.beginPath();
    ctx.arc(x, y, size, 0, 2 * Math.PI);
    ctx.fill();
  }
  return inRange;
}

/** A dashed line across the chart, at a value on one axis. */
export function paintRule(plot: uPlot, axis: "x" | "y", value: number, label: string, colour = "muted") {
  const { ctx, bbox } = plot;
  const ratio = uPlot.pxRatio;
  const at = Math.round(plot.valToPos(value, axis, true));
  const [right, bottom] = [bbox.left + bbox.width, bbox.top + bbox.height];
  if (axis === "x" && (at < bbox.left || at > right)) return;
  ctx.save();
  ctx.strokeStyle = ctx.fillStyle = themed(colour);
  ctx.lineWidth = ratio;
  ctx.setLineDash([4 * ratio, 3 * ratio]);
  ctx.beginPath();
  ctx.moveTo(...(axis === "x" ? ([at, bbox.top] as const) : ([bbox.left, at] as const)));
  ctx.lineTo(...(axis === "x" ? ([at, bottom] as const) : ([right, at] as const)));
  ctx.stroke();

  ctx.font = canvasFont(ratio);
  ctx.textBaseline = "bottom";
  ctx.textAlign = "left";
  const latest = right - ctx.measureText(label).width - 2 * ratio;
  const [x, y] = axis === "x" ? [Math.min(at, latest), bbox.top - ratio] : [latest, at - 3 * ratio];
  // A halo keeps it legible over the data.
  ctx.setLineDash([]);
  ctx.strokeStyle = themed("surface");
  ctx.lineWidth = 3 * ratio;
  ctx.lineJoin = "round";
  ctx.strokeText(label, x, y);
  ctx.fillText(label, x, y);
  ctx.restore();
}
