import { useMemo } from "preact/hooks";
import type { Finding, StepSeries } from "../data";
import { counted, formatMs, formatTick, grouped } from "../util/format";
import { Chart, type Plan } from "./Chart";
import { paintDots, paintRule, type Point } from "./marks";
import { bucketPoints, spikePoints, type Spikes } from "./points";

// A drifting phase smears the fold. Spread out by time in the run, such spikes still form lines.
const LEAST_TIGHTNESS = 0.6;
// As a share of the period.
const IN_PHASE = 0.05;

interface Props {
  series?: StepSeries;
  spikes: Spikes;
  finding: Finding;
}

/** `fold` maps a position to its distance from the spikes' mean phase; `tightness` is 1 if they all share it. */
function folding(points: Point[], period: number) {
  let [sine, cosine] = [0, 0];
  for (const { x } of points) {
    sine += Math.sin((2 * Math.PI * x) / period);
    cosine += Math.cos((2 * Math.PI * x) / period);
  }
  const phase = (Math.atan2(sine, cosine) / (2 * Math.PI)) * period;
  const fold = (point: Point) => ({ ...point, x: point.x - phase - Math.round((point.x - phase) / period) * period });
  return { period, points, fold, tightness: Math.hypot(sine, cosine) / (points.length || 1) };
}

function foldedPlan({ series, spikes, finding }: Props): { caption: string; legend: string; plan: Plan } | undefined {
  const { ms, steps } = finding.period ?? {};
  const timed = spikePoints(spikes);
  const numbered = steps ? timed.flatMap((point) => (point.step === null ? [] : { ...point, x: point.step! })) : [];
  const byTime = ms ? folding(timed, ms) : undefined;
  const byStep = steps && numbered.length > 0 ? folding(numbered, steps) : undefined;
  const best = byStep && byStep.tightness >= (byTime?.tightness ?? 0) ? byStep : byTime;
  if (!best) return undefined;

  const { period, points, fold } = best;
  const inSteps = best === byStep;
  const caption = `Folded on ${inSteps ? counted(Number(period.toFixed(1)), "step") : formatMs(period)}`;
  const axis: Pick<Plan, "xRange" | "formatX"> = {
    xRange: [-period / 2, period / 2],
    formatX: inSteps ? (x) => String(x).replace("-", "−") : formatTick,
  };
  if (best.tightness < LEAST_TIGHTNESS) {
    const byRunTime = points.map((point) => ({ ...fold(point), y: point.atMs }));
    const plan = { ...axis, spikes: byRunTime, steps: [], levels: [], linear: true, paint() {} };
    return { caption, legend: "upward: time in the run", plan };
  }

  // Buckets know when their worst step was, but not its number.
  const others = inSteps ? [] : bucketPoints(series).map(fold);
  const typical = finding.typical_ms ?? 0;
  const folded = points.map(fold);
  const inPhase = folded.filter(({ x }) => Math.abs(x) <= period * IN_PHASE).length;
  const paint: Plan["paint"] = (plot) => {
    paintDots(plot, others, "band", 1.5);
    if (inSteps && typical > 0) paintRule(plot, "y", typical, "typical step");
  };
  return {
    caption,
    legend: `${grouped(inPhase)} of ${grouped(folded.length)} in phase`,
    plan: { ...axis, spikes: folded, steps: others, levels: [typical], paint },
  };
}

export function FoldChart({ series, spikes, finding }: Props) {
  const folded = useMemo(() => foldedPlan({ series, spikes, finding }), [series, spikes, finding]);
  return folded ? <Chart name="fold" {...folded} /> : null;
}
