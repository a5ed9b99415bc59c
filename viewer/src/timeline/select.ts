// Finds the slice that a pointer or a key means.
import type { Span } from "../data";
import { type Box, positionsIn, type Row } from "../model/scene";
import { nearest } from "../util/numbers";
import { AXIS_HEIGHT, type Layout, ROW_HEIGHT } from "./layout";

function nearestIn(row: Row | undefined, time: number, slack: number): Box | undefined {
  const [from, to] = row ? positionsIn(row, time, time) : [0, 0];
  const boxes = row?.boxes.slice(Math.max(from - 1, 0), to + 1) ?? [];
  return boxes[nearest(boxes, (box) => Math.max(box.start - time, time - box.end, 0), slack)];
}

export const boxAt = ({ rows }: Layout, time: number, y: number, slack: number) =>
  nearestIn(rows[Math.floor((y - AXIS_HEIGHT) / ROW_HEIGHT)], time, slack);

/** The slice that is most like the span. Among equals, causes come first, then the GPU's work and the calls. */
export function boxLike({ rows }: Layout, { start_ms, end_ms }: Span): Box | undefined {
  const layers: Row["layer"][] = ["cause", "stream", "call"];
  const boxes = layers.flatMap((layer) =>
    rows.flatMap((row) => (row.layer === layer ? row.boxes.slice(...positionsIn(row, start_ms, end_ms)) : [])),
  );
  const likeness = ({ start, end }: Box) =>
    (Math.min(end, end_ms) - Math.max(start, start_ms)) / (Math.max(end, end_ms) - Math.min(start, start_ms) || 1);
  return boxes[nearest(boxes, (box) => -likeness(box))];
}

export const along = (from: Box, by: number): Box => from.row!.boxes[from.row!.boxes.indexOf(from) + by] ?? from;

export const across = ({ rows }: Layout, from: Box, by: number): Box =>
  nearestIn(rows[rows.indexOf(from.row!) + by], (from.start + from.end) / 2, Infinity) ?? from;

/** Where its edge leads. */
export const followed = (box: Box) => box.work ?? box.cause;
