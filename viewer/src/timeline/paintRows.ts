import { type Box, positionsIn, type Row } from "../model/scene";
import { themed } from "../util/theme";
import type { Tone } from "../util/tones";
import { type Context, type Frame, xInView } from "./frame";
import { ROW_HEIGHT } from "./layout";

export const BOX_TOP = 2;
export const BOX_HEIGHT = ROW_HEIGHT - 5;
// Narrower slices are summed up by column of pixels.
const LEAST_WIDTH = 1.5;

function paintLabel(ctx: Context, { style }: Box, left: number, room: number, middle: number) {
  // A slice with no name of its own is told from its like by its place.
  const isCause = style.label === style.kind || style.kind === style.tone;
  const label = isCause && style.detail && room > 120 ? `${style.label} · ${style.detail}` : style.label;
  const full = ctx.measureText(label).width;
  const letters = Math.floor((label.length * room) / full) - 2;
  if (full > room && letters < 3) return;
  ctx.fillStyle = themed(style.tone === "idle" ? "text" : "on-tone");
  ctx.fillText(full > room ? `${label.slice(0, letters)}…` : label, left, middle, room);
}

/** Each column is as high as the share of its time that slices cover, so a mostly idle GPU looks it. */
function paintColumns(ctx: Context, cover: Map<Tone, Float32Array>, width: number, bottom: number) {
  const heights = new Float32Array(width + 1);
  for (const [tone, shares] of cover) {
    ctx.fillStyle = themed(`tone-${tone}`);
    ctx.beginPath();
    for (let x = 0; x < width; ++x) {
      if (shares[x] === 0) continue;
      const height = Math.min(Math.max(shares[x]! * BOX_HEIGHT, heights[x] === 0 ? 1 : 0), BOX_HEIGHT - heights[x]!);
      heights[x]! += height;
      ctx.rect(x, bottom - heights[x]!, 1, height);
    }
    ctx.fill();
  }
}

export function paintRow(ctx: Context, frame: Frame, row: Row, rowTop: number) {
  const { view, width } = frame;
  const [top, perMs] = [rowTop + BOX_TOP, width / view.span];
  const cover = new Map<Tone, Float32Array>();
  const [from, to] = positionsIn(row, view.start, view.start + view.span);
  for (let position = from; position < to; ++position) {
    const box = row.boxes[position]!;
    const left = Math.max((box.start - view.start) * perMs, 0);
    const right = Math.min((box.end - view.start) * perMs, width);
    if (right < left) continue;
    if (right - left >= LEAST_WIDTH) {
      ctx.fillStyle = themed(`tone-${box.style.tone}`);
      ctx.fillRect(left, top, right - left - (right - left > 4 ? 0.5 : 0), BOX_HEIGHT);
      if (right - left > 28) paintLabel(ctx, box, left + 4, right - left - 8, top + BOX_HEIGHT / 2 + 0.5);
      continue;
    }
    let shares = cover.get(box.style.tone);
    if (!shares) cover.set(box.style.tone, (shares = new Float32Array(width + 2)));
    for (let x = Math.floor(left); x <= right; ++x)
      shares[x]! += Math.max(Math.min(right, x + 1) - Math.max(left, x), 1e-6);
  }
  paintColumns(ctx, cover, width, top + BOX_HEIGHT);
}

/** Underlines the parts of slices that are on the critical path. */
export function paintPath(ctx: Context, frame: Frame, path: Row) {
  const { view, layout, width } = frame;
  const [from, to] = positionsIn(path, view.start, view.start + view.span);
  const leastMs = (LEAST_WIDTH * view.span) / width;
  ctx.fillStyle = themed("text");
  for (let position = from; position < to; ++position) {
    const { start, end, cause } = path.boxes[position]!;
    const top = end - start >= leastMs && cause ? layout.tops.get(cause.row!) : undefined;
    if (top === undefined) continue;
    const left = xInView(frame, start);
    ctx.fillRect(left, top + BOX_TOP + BOX_HEIGHT, xInView(frame, end) - left, 2);
  }
}
