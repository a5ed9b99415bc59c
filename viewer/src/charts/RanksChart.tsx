import { useMemo } from "preact/hooks";
import uPlot from "uplot";
import type { PageData, Process } from "../data";
import { type Step, stepsOf } from "../model/steps";
import { usePage } from "../page/context";
import { go, timelineAnchor } from "../page/route";
import { formatAt, formatMs, nameOfProcess } from "../util/format";
import { clamp, firstIndex, largest, quantile, smallest } from "../util/numbers";
import { themed } from "../util/theme";
import { CATEGORIES } from "../util/tones";
import { Chart, type Plan, type Target } from "./Chart";
import { paintText, xIn } from "./marks";

const COLUMNS = 240;
// A rank holds the others up where its own work exceeds theirs by this share of the step.
const LATE_SHARE = 0.15;
const COLLECTIVE = CATEGORIES.indexOf("collective");

export interface Rank {
  name: string;
  /** Absent if it has no trace. */
  index?: number;
  process?: Process;
  steps: Step[];
  isCulprit: boolean;
}

const ownWork = (step: Step) => step.meanMs - step.budget[COLLECTIVE]!;

export function ranksOf({ report, processes, jobs, exhibits }: PageData, job: number): Rank[] {
  const culprits = report.findings.flatMap(({ kind, late, unseen_ranks }, position) =>
    (kind === "hang" && !unseen_ranks) || late ? [exhibits[position]!.process] : [],
  );
  const traced = jobs[job]!.processes.map((index) => {
    const [process, own] = [processes[index]!, report.trace.processes[index]!];
    return {
      rank: own.rank,
      name: nameOfProcess(own),
      index,
      process,
      steps: stepsOf(process).charted,
      isCulprit: culprits.includes(index),
    };
  });
  const missing = jobs[job]!.missing_ranks.map((rank) => ({
    rank,
    name: `rank ${rank}`,
    steps: [],
    isCulprit: false,
  }));
  return [...traced, ...missing].sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
}

/** The median rank's own work, in each of the columns. */
function usualWork(ranks: Rank[], [start, end]: [number, number]): number[] {
  return Array.from({ length: COLUMNS }, (_, column) => {
    const time = start + ((column + 0.5) * (end - start)) / COLUMNS;
    const at = ({ steps }: Rank) =>
      steps[
        Math.min(
          firstIndex(steps.length, (index) => steps[index]!.end_ms >= time),
          steps.length - 1,
        )
      ];
    return quantile(ranks.flatMap((rank) => at(rank) ?? []).map(ownWork), 0.5);
  });
}

function paintRank(plot: uPlot, rank: Rank, top: number, height: number, isLate: (step: Step) => boolean) {
  const { ctx, bbox } = plot;
  const fill = (colour: string, start: number, end: number, share = 1) => {
    const left = Math.floor(xIn(plot, start));
    ctx.fillStyle = themed(colour);
    ctx.fillRect(left, top + height * (1 - share), Math.max(Math.floor(xIn(plot, end)) - left, 1), height * share);
  };
  const note = (text: string, left: number, colour?: string) =>
    height >= 10 * uPlot.pxRatio && paintText(plot, text, left + 6 * uPlot.pxRatio, top + height / 2, colour);
  for (const step of rank.steps) {
    fill("waiting", step.start_ms, step.end_ms);
    fill(isLate(step) ? "spike" : "tone-launch", step.start_ms, step.end_ms, ownWork(step) / (step.meanMs || 1));
  }
  if (rank.steps.length === 0) note(rank.process ? "no steps on the GPU" : "no trace", bbox.left);
  const hung = rank.process?.hung;
  if (!hung) return;
  fill(rank.isCulprit ? "spike" : "waiting", hung.start_ms, hung.end_ms);
  note(rank.isCulprit ? "hangs" : "waits", xIn(plot, hung.start_ms), rank.isCulprit ? "surface" : "text");
}

function targetsOf({ name, index, steps }: Rank, y: number): Target[] {
  return steps.map((step) => ({
    ...{ start_ms: step.start_ms, end_ms: step.end_ms, y },
    describe: () => (
      <>
        <b>{name}</b> at {formatAt(step.start_ms, step.meanMs)}: {formatMs(ownWork(step))} of its own work,{" "}
        {formatMs(step.budget[COLLECTIVE]!)} in collectives
      </>
    ),
    open: () => go(timelineAnchor(index!, step.worst)),
  }));
}

function planOf(ranks: Rank[]): Plan {
  const spans = ranks.flatMap(({ steps, process }) =>
    [steps[0], steps.at(-1), process?.hung].flatMap((span) => span ?? []),
  );
  const xRange: [number, number] =
    spans.length > 0
      ? [smallest(spans.map((span) => span.start_ms)), largest(spans.map((span) => span.end_ms))]
      : [0, 1];
  const usual = usualWork(ranks, xRange);
  const columnOf = (step: Step) =>
    Math.floor((((step.start_ms + step.end_ms) / 2 - xRange[0]) / (xRange[1] - xRange[0])) * COLUMNS);
  const isLate = (step: Step) =>
    ownWork(step) - usual[clamp(columnOf(step), 0, COLUMNS - 1)]! > LATE_SHARE * step.meanMs;

  const rowPx = clamp(Math.floor(320 / ranks.length), 1, 28);
  const yOf = (row: number) => ranks.length - row - 0.5;
  const [labelEvery, culprit] = [
    2 ** Math.max(Math.ceil(Math.log2(14 / rowPx)), 0),
    ranks.findIndex((rank) => rank.isCulprit),
  ];
  const isLabelled = (row: number) =>
    row === culprit || (row % labelEvery === 0 && (culprit < 0 || Math.abs(row - culprit) * rowPx >= 12));
  return {
    height: ranks.length * rowPx + 28,
    xRange,
    yRange: [0, ranks.length],
    yTicks: ranks.flatMap((_, row) => (isLabelled(row) ? yOf(row) : [])),
    formatY: (y) => ranks[Math.floor(ranks.length - y)]?.name ?? "",
    targets: ranks.map((rank, row) => targetsOf(rank, yOf(row))),
    rowAt: (y) => Math.floor(ranks.length - y),
    paint(plot) {
      const height = plot.bbox.height / ranks.length;
      const gap = rowPx > 3 ? Math.ceil(height / 10) : 0;
      ranks.forEach((rank, row) => paintRank(plot, rank, plot.bbox.top + row * height, height - gap, isLate));
    },
  };
}

export function RanksChart({ ranks }: { ranks: Rank[] }) {
  const { range, setRange } = usePage();
  const plan = useMemo(() => planOf(ranks), [ranks]);
  return <Chart label="Ranks over time" {...{ plan, range, setRange }} />;
}
