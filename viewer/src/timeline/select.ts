// Finds the slice that a pointer or a key means.
import { nearest } from "../util/numbers";
import { type Box, ROW_HEIGHT, type Scene } from "./layout";

const distanceTo = (time: number) => (box: Box) => Math.max(box.start - time, time - box.end, 0);

export function boxAt(scene: Scene, time: number, y: number, slackNs: number): Box | undefined {
  const row = scene.rows.find(([box]) => y >= box!.top && y < box!.top + ROW_HEIGHT) ?? [];
  return row[nearest(row, distanceTo(time), slackNs)];
}

/** What fills most of the focus, which is usually the stall. The tracer's own work and ranges only surround it. */
export function mainBox(scene: Scene): Box | undefined {
  const boxes = scene.rows.flat();
  const overlap = (box: Box) => Math.min(box.end, scene.focusEnd) - Math.max(box.start, 0);
  return boxes[nearest(boxes, (box) => -overlap(box) / (box.tone === "other" ? 100 : 1))];
}

export function along(scene: Scene, from: Box, by: number): Box {
  const row = scene.rows.find((boxes) => boxes[0]!.top === from.top)!;
  return row[row.indexOf(from) + by] ?? from;
}

export function across(scene: Scene, from: Box, by: number): Box {
  const row = scene.rows[scene.rows.findIndex((boxes) => boxes[0]!.top === from.top) + by] ?? [];
  return row[nearest(row, distanceTo((from.start + from.end) / 2))] ?? from;
}
