// The critical path, by the rule of a step's budget: initialisation comes first. While the GPU has work, the time is the GPU's. The rest is the host's.
import type { Span } from "../data";
import { firstIndex } from "../util/numbers";
import type { Tone } from "../util/tones";
import type { Box, DecodedLane, Style } from "./scene";

// A longer gap has a cause of its own.
const LONGEST_DISPATCH_MS = 0.2;
const DISPATCH: Style = { label: "dispatch", kind: "launch", detail: "the host's work between calls", tone: "launch" };

const COLLECTIVE_KERNEL = /^nccl/i;

/** The path, with its holes filled by those parts of `boxes` that lie in them. */
function fill(path: Box[], boxes: Box[], toneOf: (box: Box) => Tone): Box[] {
  const filled: Box[] = [];
  const styles = new Map<Style, Style>();
  let [next, reached] = [0, -Infinity];
  const add = (box: Box, start: number, end: number) => {
    if (end <= start) return;
    if (!styles.has(box.style)) styles.set(box.style, { ...box.style, tone: toneOf(box) });
    filled.push({ start, end, style: styles.get(box.style)!, row: undefined, cause: box, work: undefined });
  };
  for (const box of boxes.sort((a, b) => a.start - b.start)) {
    for (; next < path.length && path[next]!.start < box.end; ++next) {
      add(box, Math.max(box.start, reached), path[next]!.start);
      filled.push(path[next]!);
      reached = Math.max(reached, path[next]!.end);
    }
    add(box, Math.max(box.start, reached), box.end);
    reached = Math.max(reached, box.end);
  }
  return filled.concat(path.slice(next));
}

function withDispatch(path: Box[]): Box[] {
  return path.flatMap((piece, index) => {
    const start = path[index - 1]?.end ?? piece.start;
    const isBrief = piece.start > start && piece.start - start < LONGEST_DISPATCH_MS;
    return isBrief
      ? [{ start, end: piece.start, style: DISPATCH, row: undefined, cause: undefined, work: undefined }, piece]
      : piece;
  });
}

export function criticalPath(lanes: DecodedLane[], omissions: Span[]): Box[] {
  const launches = ({ lane, boxes }: DecodedLane) =>
    lane.layer === "call" && boxes.some(({ style }) => style.kind.endsWith("launch"));
  const threads = new Set([0, ...lanes.filter(launches).map(({ lane }) => lane.owner)]);
  const boxesOf = (layer: string) =>
    lanes.flatMap(({ lane, boxes }) =>
      lane.layer === layer && (layer === "stream" || threads.size === 1 || threads.has(lane.owner)) ? boxes : [],
    );
  const [work, causes, calls] = [boxesOf("stream"), boxesOf("cause"), boxesOf("call")];
  const own = (box: Box) => box.style.tone;
  const isCompute = ({ style }: Box) => style.tone === "gpu" && !COLLECTIVE_KERNEL.test(style.label);

  let path = fill(
    [],
    causes.filter((box) => own(box) === "init"),
    own,
  );
  path = fill(path, work.filter(isCompute), own);
  const measured = new Set(path.map((piece) => piece.cause));
  path = fill(
    path,
    work.filter((box) => !isCompute(box)),
    (box) => (own(box) === "gpu" ? "collective" : own(box)),
  );
  path = fill(
    path,
    causes.filter((box) => own(box) !== "idle"),
    own,
  );
  // Without device times, a wait stands for the work that it waits for.
  path = fill(path, calls, (box) =>
    work.length > 0 || own(box) !== "wait" ? (own(box) === "stall" ? "stall" : "launch") : "gpu",
  );
  path = fill(
    path,
    causes.filter((box) => own(box) === "idle"),
    own,
  );

  // Where slices were left out, the GPU may have been busy under the host's.
  const isWhole = ({ start }: Box) =>
    (omissions[firstIndex(omissions.length, (index) => omissions[index]!.end_ms > start)]?.start_ms ?? Infinity) >
    start;
  return withDispatch(path).filter((piece) => isWhole(piece) || measured.has(piece.cause));
}
