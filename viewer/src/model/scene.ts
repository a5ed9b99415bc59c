// A process's slices, placed on rows. The page's timelines are read only when one is first needed.
import type { Lane, Process, Timelines } from "../data";
import { grouped } from "../util/format";
import { firstIndex } from "../util/numbers";
import { type Tone, toneOf } from "../util/tones";
import { criticalPath } from "./path";
import { stepsOf } from "./steps";

// Deeper slices share the last row.
const MOST_ROWS = 5;
const LAYER_NAMES = {
  cause: "causes",
  range: "ranges",
  call: "calls",
  nested: "driver",
  activity: "activity",
  scheduler: "scheduler",
};

export interface Style {
  label: string;
  kind: string;
  detail: string;
  tone: Tone;
}

export interface Box {
  start: number;
  end: number;
  style: Style;
  row?: Row;
  /** What it points back to: a kernel's launch, the work that ended a wait, or the slice under a piece of the path. */
  cause?: Box;
  /** The first work of a launch. */
  work?: Box;
}

export interface Row {
  group: string;
  name: string;
  layer: Lane["layer"] | "steps" | "path";
  /** By start. */
  boxes: Box[];
  /** For each box, the latest end up to it. */
  reach: number[];
}

let timelines: { lanes: Timelines["lanes"]; styles: Style[] } | undefined;

function readTimelines() {
  const { texts, styles, lanes } = JSON.parse(document.getElementById("timelines")!.textContent) as Timelines;
  const styleOf = ([label, kindIndex, detail]: Timelines["styles"][number]): Style => {
    const kind = texts[kindIndex] ?? "";
    return { label: texts[label] || kind, kind, detail: texts[detail] ?? "", tone: toneOf(kind) };
  };
  return { lanes, styles: styles.map(styleOf) };
}

/** Puts each box in the first row that is free. */
function pack(boxes: Box[], names: Pick<Row, "group" | "name" | "layer">): Row[] {
  const rows: Row[] = [];
  for (const box of boxes) {
    // Times in milliseconds are rounded, so neighbours may seem to overlap.
    const free = rows.findIndex((row) => row.reach.at(-1)! <= box.start + 5e-7);
    const row = (rows[free >= 0 ? free : Math.min(rows.length, MOST_ROWS - 1)] ??= { ...names, boxes: [], reach: [] });
    row.reach.push(Math.max(row.reach.at(-1) ?? -Infinity, box.end));
    row.boxes.push(box);
    box.row = row;
  }
  return rows;
}

function namesOf({ layer, owner, device }: Lane) {
  if (layer === "stream") return { layer, group: `GPU ${device}`, name: `stream ${owner}` };
  return { layer, group: owner === 0 ? "Process" : `Thread ${owner}`, name: LAYER_NAMES[layer] };
}

export interface DecodedLane {
  lane: Lane;
  boxes: Box[];
}

function decode(index: number): DecodedLane[] {
  const { lanes, styles } = (timelines ??= readTimelines());
  const all: Box[] = [];
  const decoded = (lanes[index] ?? []).map((lane) => {
    const first = all.length;
    for (let at = 0, start = 0; at < lane.slices.length; at += 4) {
      start += lane.slices[at]!;
      const [end, style] = [start + lane.slices[at + 1]!, styles[lane.slices[at + 2]!]!];
      all.push({ start: start / 1e6, end: end / 1e6, style, row: undefined, cause: undefined, work: undefined });
    }
    return { lane, boxes: all.slice(first) };
  });
  for (const { lane, boxes } of decoded) {
    boxes.forEach((box, position) => {
      const cause = lane.slices[4 * position + 3]!;
      if (cause > 0) box.cause = all[cause - 1];
      if (box.cause && lane.layer === "stream") box.cause.work ??= box;
    });
  }
  return decoded;
}

const knownLanes = new Map<number, DecodedLane[]>();
const knownRows = new Map<number, Row[]>();

export function lanesOf(index: number): DecodedLane[] {
  if (!knownLanes.has(index)) knownLanes.set(index, decode(index));
  return knownLanes.get(index)!;
}

function layOut(process: Process, lanes: DecodedLane[]): Row[] {
  const steps = stepsOf(process).single.map(({ start_ms, end_ms, worst }): Box => {
    const style: Style = { label: `step ${grouped(worst.number ?? 0)}`, kind: "step", detail: "", tone: "idle" };
    return { start: start_ms, end: end_ms, style };
  });
  return [
    ...pack(steps, { group: "Account", name: "steps", layer: "steps" }),
    ...pack(criticalPath(lanes, process.omissions ?? []), { group: "Account", name: "critical path", layer: "path" }),
    ...lanes.flatMap(({ lane, boxes }) => pack(boxes, namesOf(lane))),
  ];
}

/** From the top down. */
export function rowsOf(process: Process, index: number): Row[] {
  if (!knownRows.has(index)) knownRows.set(index, layOut(process, lanesOf(index)));
  return knownRows.get(index)!;
}

/** The positions of the boxes that may reach into that time: from the first, up to the second. */
export const positionsIn = ({ boxes, reach }: Row, start: number, end: number): [number, number] => [
  firstIndex(boxes.length, (index) => reach[index]! >= start),
  firstIndex(boxes.length, (index) => boxes[index]!.start > end),
];
