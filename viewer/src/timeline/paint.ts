import type { Span } from "../data";
import { formatTick } from "../util/format";
import { roundStep } from "../util/numbers";
import { canvasFont, themed } from "../util/theme";
import { type Context, type Frame, xInView, xOf } from "./frame";
import { AXIS_HEIGHT } from "./layout";
import { paintEdges, paintMark } from "./paintEdges";
import { paintPath, paintRow } from "./paintRows";

const TICK_SPACE = 70;
const HATCH_SPACE = 9;

function fillSpan(ctx: Context, frame: Frame, { start_ms, end_ms }: Span, top: number, height: number) {
  const left = xInView(frame, start_ms);
  ctx.fillRect(left, top, Math.max(xInView(frame, end_ms) - left, 1), height);
}

function paintOmissions(ctx: Context, frame: Frame) {
  const { process, layout, width } = frame;
  if (!process.omissions?.length) return;
  ctx.save();
  ctx.beginPath();
  for (const { start_ms, end_ms } of process.omissions) {
    ctx.rect(xInView(frame, start_ms), AXIS_HEIGHT, xInView(frame, end_ms) - xInView(frame, start_ms), layout.height);
  }
  ctx.clip();
  ctx.beginPath();
  for (let x = -layout.height; x < width; x += HATCH_SPACE) {
    ctx.moveTo(x, layout.height);
    ctx.lineTo(x + layout.height, 0);
  }
  ctx.strokeStyle = themed("border");
  ctx.stroke();
  ctx.restore();
}

/** Its times count from the start of the focus. */
function paintAxis(ctx: Context, frame: Frame) {
  const { layout, view, width, focus } = frame;
  const step = roundStep((view.span * TICK_SPACE) / width);
  const start = view.start - focus.start_ms;
  for (let tick = Math.floor(start / step); tick * step < start + view.span; ++tick) {
    const x = Math.round(xOf(frame, focus.start_ms + tick * step));
    ctx.fillStyle = themed("grid");
    ctx.fillRect(x, 4, 1, layout.height);
    ctx.fillStyle = themed("muted");
    const label = formatTick(tick * step, step);
    if (x >= 0 && x + 4 + ctx.measureText(label).width < width) ctx.fillText(label, x + 4, 11);
  }
  layout.rows.forEach((row, index) => {
    ctx.fillStyle = themed("border");
    if (row.group !== layout.rows[index - 1]?.group) ctx.fillRect(0, layout.tops.get(row)!, width, 1);
  });
}

/** What lies outside the focus is paler, so that the neighbouring steps are not taken for part of it. */
function paintFocus(ctx: Context, frame: Frame) {
  const { focus, moment, layout } = frame;
  ctx.fillStyle = themed("surface");
  ctx.globalAlpha = 0.45;
  fillSpan(ctx, frame, { start_ms: -Infinity, end_ms: focus.start_ms }, AXIS_HEIGHT, layout.height);
  fillSpan(ctx, frame, { start_ms: focus.end_ms, end_ms: Infinity }, AXIS_HEIGHT, layout.height);
  ctx.globalAlpha = 1;
  ctx.fillStyle = themed(frame.focusColour);
  fillSpan(ctx, frame, focus, AXIS_HEIGHT - 3, 3);
  ctx.fillStyle = themed("spike");
  if (moment) fillSpan(ctx, frame, moment, AXIS_HEIGHT - 5, 5);
}

export function paint(canvas: HTMLCanvasElement, frame: Frame) {
  const { layout } = frame;
  canvas.width = Math.round(frame.width * devicePixelRatio);
  canvas.height = Math.round(layout.height * devicePixelRatio);
  const ctx = canvas.getContext("2d")!;
  ctx.scale(devicePixelRatio, devicePixelRatio);
  ctx.font = canvasFont();
  ctx.textBaseline = "middle";
  paintOmissions(ctx, frame);
  paintAxis(ctx, frame);
  for (const [row, top] of layout.tops) paintRow(ctx, frame, row, top);
  for (const row of layout.rows) if (row.layer === "path") paintPath(ctx, frame, row);
  canvas.dataset.arrows = String(paintEdges(ctx, frame));
  paintFocus(ctx, frame);
  for (const box of frame.marked) paintMark(ctx, frame, box);
}
