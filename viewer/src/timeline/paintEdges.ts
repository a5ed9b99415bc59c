import { type Box, positionsIn } from "../model/scene";
import { clamp } from "../util/numbers";
import { themed } from "../util/theme";
import { type Context, type Frame, xInView, xOf } from "./frame";
import { BOX_HEIGHT, BOX_TOP } from "./paintRows";

// Closer arrows would hide the slices; zooming in brings them back.
const ARROW_SPACE = 40;
const MOST_BOXES_WITH_ARROWS = 4000;

/** From a launch down to the start of its work, or from the end of some work to the wait that it ended. */
function paintEdge(ctx: Context, frame: Frame, effect: Box) {
  const { cause } = effect;
  const [causeTop, effectTop] = [cause, effect].map((box) => frame.layout.tops.get(box!.row!));
  if (causeTop === undefined || effectTop === undefined || effect.row!.layer === "path") return;
  const isWork = effect.row!.layer === "stream";
  const at = (time: number) => clamp(xOf(frame, time), -20 * frame.width, 20 * frame.width);
  const [from, to] = isWork
    ? [at(Math.min(cause!.end, effect.start)), at(effect.start)]
    : [at(cause!.end), at(effect.end)];
  const down = effectTop > causeTop ? 1 : -1;
  const start = causeTop + BOX_TOP + (down > 0 ? BOX_HEIGHT : 0);
  const end = effectTop + BOX_TOP + (down > 0 ? 0 : BOX_HEIGHT);
  ctx.setLineDash(isWork ? [] : [3, 2]);
  ctx.beginPath();
  ctx.moveTo(from, start);
  ctx.bezierCurveTo(from, (start + end) / 2, to, (start + end) / 2, to, end - 4 * down);
  ctx.stroke();
  ctx.setLineDash([]);
  ctx.beginPath();
  ctx.moveTo(to, end);
  ctx.lineTo(to - 3, end - 5 * down);
  ctx.lineTo(to + 3, end - 5 * down);
  ctx.fill();
}

/** Returns how many. An edge with one end out of view is drawn only for a marked slice. */
export function paintEdges(ctx: Context, frame: Frame): number {
  const { view, layout } = frame;
  let painted = 0;
  ctx.strokeStyle = ctx.fillStyle = themed("arrow");
  for (const row of layout.rows) {
    const [from, to] = positionsIn(row, view.start, view.start + view.span);
    if ((row.layer !== "stream" && row.layer !== "call") || to - from > MOST_BOXES_WITH_ARROWS) continue;
    let lastX = -Infinity;
    for (const box of row.boxes.slice(from, to)) {
      const x = xOf(frame, box.start);
      if (!box.cause || box.cause.end < view.start || x - lastX < ARROW_SPACE) continue;
      paintEdge(ctx, frame, box);
      [painted, lastX] = [painted + 1, x];
    }
  }
  return painted;
}

export function paintMark(ctx: Context, frame: Frame, box: Box) {
  const top = frame.layout.tops.get(box.row!);
  if (top === undefined) return;
  ctx.strokeStyle = ctx.fillStyle = themed("text");
  ctx.lineWidth = 1.5;
  const left = xInView(frame, box.start);
  ctx.strokeRect(left, top + BOX_TOP, Math.max(xInView(frame, box.end) - left, 2), BOX_HEIGHT);
  for (const effect of [box, box.work]) if (effect?.cause) paintEdge(ctx, frame, effect);
}
