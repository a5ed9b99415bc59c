// Places the slices of a moment and of its normal step on one set of rows, so that the two line up.
import type { Excerpt, Lane } from "../data";
import { type Tone, toneOf } from "../util/tones";

export const AXIS_HEIGHT = 24;
export const ROW_HEIGHT = 20;
const LANE_PADDING = 3;
// Deeper slices share the last row.
const MOST_ROWS = 8;

const LAYER_NAMES = { range: "ranges", call: "calls", nested: "driver", activity: "activity", scheduler: "scheduler" };
const LAYER_ORDER = Object.keys(LAYER_NAMES);

export interface Track {
  group: string;
  name: string;
  startsGroup: boolean;
  top: number;
  height: number;
}

/** Times are in nanoseconds from the start of the focus. */
export interface Box {
  start: number;
  end: number;
  top: number;
  label: string;
  kind: string;
  detail: string;
  tone: Tone;
  track: Track;
  /** For device work, the call that submitted it; for a call, the first of its work. */
  partner?: Box;
}

export interface Scene {
  excerpt: Excerpt;
  start: number;
  end: number;
  focusEnd: number;
  /** From the top down, each by start, and none empty. */
  rows: Box[][];
  arrows: [call: Box, work: Box][];
}

export interface Layout {
  tracks: Track[];
  height: number;
  scenes: Scene[];
}

const onGpu = (lane: Lane) => lane.layer === "stream";

const compareLanes = (a: Lane, b: Lane) =>
  Number(onGpu(a)) - Number(onGpu(b)) ||
  (a.device ?? 0) - (b.device ?? 0) ||
  a.owner - b.owner ||
  LAYER_ORDER.indexOf(a.layer) - LAYER_ORDER.indexOf(b.layer);

function namesOf({ layer, owner, device }: Lane) {
  if (layer === "stream") return { group: `GPU ${device ?? 0}`, name: `stream ${owner}` };
  return { group: owner === 0 ? "Process" : `Thread ${owner}`, name: LAYER_NAMES[layer] };
}

/** Puts each slice in the first row that is free, and returns the rows. */
function pack(lane: Lane, origin: number, track: Track, texts: string[], links: Map<Box, number>): Box[][] {
  const rows: Box[][] = [];
  for (const [from, length, label, kindIndex, detail, link] of lane.slices) {
    const start = from - origin;
    const free = rows.findIndex((row) => row.at(-1)!.end <= start);
    const depth = free >= 0 ? free : Math.min(rows.length, MOST_ROWS - 1);
    const kind = texts[kindIndex] ?? "";
    const top = track.top + LANE_PADDING + depth * ROW_HEIGHT;
    const words = { label: texts[label] || kind, kind, detail: texts[detail] ?? "" };
    const box = { start, end: start + length, top, tone: toneOf(kind), track, ...words };
    (rows[depth] ??= []).push(box);
    if (link !== 0) links.set(box, link);
  }
  return rows;
}

function joinArrows(links: Map<Box, number>, streams: Set<Track>): Scene["arrows"] {
  const calls = new Map<number, Box>();
  const arrows: Scene["arrows"] = [];
  // Threads come before streams, so each call is known before its work.
  for (const [box, link] of links) {
    const call = calls.get(link);
    if (!streams.has(box.track)) {
      calls.set(link, call ?? box);
    } else if (call) {
      box.partner = call;
      call.partner ??= box;
      arrows.push([call, box]);
    }
  }
  return arrows.sort((a, b) => a[1].start - b[1].start);
}

export function layOut(excerpts: Excerpt[], texts: string[]): Layout {
  const drafts = excerpts.map((excerpt) => ({ excerpt, rows: [] as Box[][], links: new Map<Box, number>() }));
  const lanes = drafts.flatMap((draft) => draft.excerpt.lanes.map((lane) => ({ lane, draft })));
  const tracks: Track[] = [];
  const streams = new Set<Track>();
  const bottom = () => (tracks.at(-1)?.top ?? AXIS_HEIGHT) + (tracks.at(-1)?.height ?? 0);

  for (const { lane, draft } of lanes.sort((a, b) => compareLanes(a.lane, b.lane))) {
    const { group, name } = namesOf(lane);
    const startsGroup = tracks.at(-1)?.group !== group;
    if (startsGroup || tracks.at(-1)?.name !== name)
      tracks.push({ group, name, startsGroup, top: bottom(), height: 0 });
    const track = tracks.at(-1)!;
    if (onGpu(lane)) streams.add(track);
    const rows = pack(lane, draft.excerpt.focus_ns[0], track, texts, draft.links);
    track.height = Math.max(track.height, rows.length * ROW_HEIGHT + 2 * LANE_PADDING);
    draft.rows.push(...rows);
  }

  const scenes = drafts.map(({ excerpt, rows, links }) => {
    const [origin, focusEnd] = excerpt.focus_ns;
    const times = { start: -origin, end: excerpt.length_ns - origin, focusEnd: focusEnd - origin };
    return { excerpt, rows, arrows: joinArrows(links, streams), ...times };
  });
  return { tracks, height: bottom(), scenes };
}
