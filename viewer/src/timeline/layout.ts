// Which of a process's rows a timeline shows, and where. Both panes share it, so that they line up.
import { positionsIn, type Row } from "../model/scene";
import type { View } from "./view";

export const AXIS_HEIGHT = 24;
export const ROW_HEIGHT = 22;
// A server may have thousands of threads.
const MOST_ROWS = 60;

export interface Layout {
  rows: Row[];
  tops: Map<Row, number>;
  height: number;
  /** Rows with slices in view for which there is no room. */
  hidden: number;
}

const hasSlicesIn = (row: Row, { start, span }: View) => {
  const [from, to] = positionsIn(row, start, start + span);
  return from < to;
};

/** Rows that were shown stay while there is room, so that the picture does not jump as it moves. */
export function layOut(all: Row[], views: View[], before?: Layout): Layout {
  const inView = all.filter((row) => views.some((view) => hasSlicesIn(row, view)));
  if (before?.hidden === 0 && inView.every((row) => before.tops.has(row))) return before;
  const isVital = (row: Row) => row.layer === "stream" || row.group === "Account";
  const wanted = new Set([...inView.filter(isVital), ...inView, ...(before?.rows ?? [])]);
  const kept = new Set([...wanted].slice(0, MOST_ROWS));
  const rows = all.filter((row) => kept.has(row));
  const tops = new Map(rows.map((row, index) => [row, AXIS_HEIGHT + index * ROW_HEIGHT]));
  return {
    rows,
    tops,
    height: AXIS_HEIGHT + Math.max(rows.length, 2) * ROW_HEIGHT,
    hidden: Math.max(inView.length - MOST_ROWS, 0),
  };
}
