// Paints steps as stacks of their categories. Nothing is drawn where no step ran.
import uPlot from "uplot";
import type { Step } from "../model/steps";
import { formatMs } from "../util/format";
import { largest, quantile } from "../util/numbers";
import { canvasFont, themed } from "../util/theme";
import { CATEGORIES } from "../util/tones";
import { paintText, xIn } from "./marks";

// A step that is this much slower than those in its column of pixels is drawn in their place.
const STANDS_OUT = 1.5;
const MOST_LABELS = 6;

interface Column {
  left: number;
  right: number;
  steps: Step[];
}

/** Rare steps that are far slower are cut off, or they would flatten all the others. */
export function topOfAxis(steps: Step[]): number {
  const most = largest(steps.map((step) => step.worst.ms));
  const common =
    4 *
    quantile(
      steps.map((step) => step.meanMs),
      0.8,
    );
  return Math.min(most, common || most) * 1.05 || 1;
}

function columnsOf(plot: uPlot, steps: Step[]): Column[] {
  const columns: Column[] = [];
  for (const step of steps) {
    const [from, to] = [xIn(plot, step.start_ms), xIn(plot, step.end_ms)];
    if (to <= plot.bbox.left || from >= plot.bbox.left + plot.bbox.width) continue;
    const [left, right] = [Math.floor(from), Math.max(Math.floor(to), Math.floor(from) + 1)];
    const last = columns.at(-1);
    if (last?.left === left && last.right === right) last.steps.push(step);
    else columns.push({ left, right, steps: [step] });
  }
  return columns;
}

function stackOf(steps: Step[]): number[] {
  const count = steps.reduce((total, step) => total + step.count, 0);
  const slowest = steps.reduce((a, b) => (b.meanMs > a.meanMs ? b : a));
  const mean = (of: (step: Step) => number) => steps.reduce((total, step) => total + of(step) * step.count, 0) / count;
  if (
    slowest.meanMs >
    STANDS_OUT *
      quantile(
        steps.map((step) => step.meanMs),
        0.5,
      )
  )
    return slowest.budget;
  return CATEGORIES.map((_, index) => mean((step) => step.budget[index]!));
}

function labelCutOff(plot: uPlot, cut: { x: number; ms: number }[]) {
  const { ctx, bbox } = plot;
  const taken: [number, number][] = [];
  ctx.font = canvasFont(uPlot.pxRatio);
  for (const { x, ms } of cut.sort((a, b) => b.ms - a.ms)) {
    const label = `↑${formatMs(ms)}`;
    const width = ctx.measureText(label).width + 6 * uPlot.pxRatio;
    const left = Math.min(x - 4 * uPlot.pxRatio, ctx.canvas.width - width);
    if (taken.length === MOST_LABELS || taken.some(([from, to]) => left < to && from < left + width)) continue;
    taken.push([left, left + width]);
    paintText(plot, label, left, bbox.top - 7 * uPlot.pxRatio, "spike");
  }
}

export function paintStacks(plot: uPlot, steps: Step[], topMs: number) {
  const { ctx } = plot;
  const yOf = (ms: number) => plot.valToPos(ms, "y", true);
  const cut: { x: number; ms: number }[] = [];
  const columns = columnsOf(plot, steps).map((column) => ({
    ...column,
    worst: largest(column.steps.map((step) => step.worst.ms)),
  }));
  // The slowest come last, so that no neighbour covers them.
  for (const { left, right, steps: members, worst } of columns.sort((a, b) => a.worst - b.worst)) {
    const stack = stackOf(members);
    const total = stack.reduce((a, b) => a + b);
    const width = right - left - (right - left > 4 * uPlot.pxRatio ? 1 : 0);
    if (worst > topMs) cut.push({ x: (left + right) / 2, ms: worst });
    if (worst > STANDS_OUT * total) {
      ctx.fillStyle = themed("arrow");
      ctx.fillRect(left + Math.floor(width / 2), yOf(Math.min(worst, topMs)), 1, yOf(0) - yOf(Math.min(worst, topMs)));
    }
    let below = 0;
    stack.forEach((ms, index) => {
      const above = below + ms * Math.min(topMs / total, 1);
      ctx.fillStyle = themed(`tone-${CATEGORIES[index]}`);
      if (ms > 0) ctx.fillRect(left, yOf(above), width, yOf(below) - yOf(above));
      below = above;
    });
  }
  labelCutOff(plot, cut);
}
