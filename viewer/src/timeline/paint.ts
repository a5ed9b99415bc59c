import { formatTick } from "../util/format";
import { clamp, roundStep } from "../util/numbers";
import { canvasFont, themed } from "../util/theme";
import { AXIS_HEIGHT, type Box, type Layout, ROW_HEIGHT, type Scene } from "./layout";
import type { View } from "./view";

const BOX_HEIGHT = ROW_HEIGHT - 2;
const TICK_SPACE = 70;
// Closer arrows would hide the slices; zooming in brings them back.
const ARROW_SPACE = 16;

export interface Frame {
  layout: Layout;
  scene: Scene;
  view: View;
  width: number;
  focusColour: string;
  marked: Box[];
}

type Context = CanvasRenderingContext2D;

const xOf = ({ view, width }: Frame, time: number) => ((time - view.start) / view.span) * width;

/** Cut near the edges, as canvases misplace very large shapes. */
function extent(frame: Frame, start: number, end: number): [left: number, width: number] {
  const left = clamp(xOf(frame, start), -4, frame.width + 4);
  return [left, clamp(xOf(frame, end), -4, frame.width + 4) - left];
}

function fillTime(ctx: Context, frame: Frame, start: number, end: number, top: number, height: number) {
  const [left, width] = extent(frame, start, end);
  ctx.fillRect(left, top, Math.max(width, 1), height);
}

function paintBackground(ctx: Context, frame: Frame) {
  const { layout, scene, view, width } = frame;
  ctx.fillStyle = themed("unrecorded");
  fillTime(ctx, frame, -Infinity, scene.start, AXIS_HEIGHT, layout.height);
  fillTime(ctx, frame, scene.end, Infinity, AXIS_HEIGHT, layout.height);
  ctx.fillStyle = themed(frame.focusColour);
  fillTime(ctx, frame, 0, scene.focusEnd, AXIS_HEIGHT - 3, 3);
  ctx.globalAlpha = 0.07;
  fillTime(ctx, frame, 0, scene.focusEnd, AXIS_HEIGHT, layout.height);
  ctx.globalAlpha = 1;

  const step = roundStep((view.span * TICK_SPACE) / width);
  for (let tick = Math.floor(view.start / step); tick * step < view.start + view.span; ++tick) {
    const x = Math.round(xOf(frame, tick * step));
    ctx.fillStyle = themed("grid");
    ctx.fillRect(x, 4, 1, layout.height);
    ctx.fillStyle = themed("muted");
    const label = formatTick((tick * step) / 1e6, step / 1e6);
    if (x >= 0 && x + 4 + ctx.measureText(label).width < width) ctx.fillText(label, x + 4, 11);
  }
  for (const track of layout.tracks) {
    ctx.fillStyle = themed(track.startsGroup ? "border" : "grid");
    ctx.fillRect(0, track.top, width, 1);
  }
}

function paintLabel(ctx: Context, box: Box, left: number, room: number) {
  // A slice with no name of its own is told from its like by its place.
  const label = box.label === box.kind && box.detail ? `${box.label} · ${box.detail}` : box.label;
  const full = ctx.measureText(label).width;
  const letters = Math.floor((label.length * room) / full) - 2;
  if (full > room && letters < 3) return;
  ctx.fillStyle = themed("on-tone");
  ctx.fillText(full > room ? `${label.slice(0, letters)}…` : label, left, box.top + BOX_HEIGHT / 2 + 1.5, room);
}

function paintRow(ctx: Context, frame: Frame, row: Box[]) {
  let paintedTo = -Infinity;
  for (const box of row) {
    const [left, width] = extent(frame, box.start, box.end);
    if (left > frame.width) break;
    if (left + width < 0 || (width < 1 && left + width < paintedTo)) continue;
    ctx.fillStyle = themed(`tone-${box.tone}`);
    ctx.beginPath();
    if (width > 4) ctx.roundRect(left, box.top + 1, width - 0.5, BOX_HEIGHT, 2);
    else ctx.rect(Math.round(left), box.top + 1, Math.max(Math.round(width), 1), BOX_HEIGHT);
    ctx.fill();
    paintedTo = Math.round(left) + 0.5;
    if (width > 28) paintLabel(ctx, box, Math.max(left, 0) + 4, width - 8 + Math.min(left, 0));
  }
}

function paintArrow(ctx: Context, frame: Frame, [call, work]: [Box, Box]) {
  const far = 20 * frame.width;
  const from = clamp(xOf(frame, Math.min((call.start + call.end) / 2, work.start)), -far, far);
  const to = clamp(xOf(frame, work.start), -far, far);
  const [top, bottom] = [call.top + ROW_HEIGHT - 1, work.top + 1];
  ctx.beginPath();
  ctx.moveTo(from, top);
  ctx.bezierCurveTo(from, (top + bottom) / 2, to, (top + bottom) / 2 - 4, to, bottom - 4);
  ctx.stroke();
  ctx.beginPath();
  ctx.moveTo(to, bottom);
  ctx.lineTo(to - 3, bottom - 5);
  ctx.lineTo(to + 3, bottom - 5);
  ctx.fill();
}

function paintArrows(ctx: Context, frame: Frame): number {
  let [painted, lastX] = [0, -Infinity];
  ctx.strokeStyle = ctx.fillStyle = themed("arrow");
  for (const arrow of frame.scene.arrows) {
    const x = xOf(frame, arrow[1].start);
    if (x < 0 || x > frame.width || x - lastX < ARROW_SPACE) continue;
    paintArrow(ctx, frame, arrow);
    [painted, lastX] = [painted + 1, x];
  }
  return painted;
}

function paintMark(ctx: Context, frame: Frame, box: Box) {
  ctx.strokeStyle = ctx.fillStyle = themed("text");
  ctx.lineWidth = 1.5;
  const [left, width] = extent(frame, box.start, box.end);
  ctx.strokeRect(left, box.top + 1, Math.max(width, 2), BOX_HEIGHT);
  for (const arrow of frame.scene.arrows) if (arrow.includes(box)) paintArrow(ctx, frame, arrow);
}

export function paint(canvas: HTMLCanvasElement, frame: Frame) {
  canvas.width = Math.round(frame.width * devicePixelRatio);
  canvas.height = Math.round(frame.layout.height * devicePixelRatio);
  const ctx = canvas.getContext("2d")!;
  ctx.scale(devicePixelRatio, devicePixelRatio);
  ctx.font = canvasFont();
  ctx.textBaseline = "middle";
  paintBackground(ctx, frame);
  for (const row of frame.scene.rows) paintRow(ctx, frame, row);
  canvas.dataset.arrows = String(paintArrows(ctx, frame));
  for (const box of frame.marked) paintMark(ctx, frame, box);
}
