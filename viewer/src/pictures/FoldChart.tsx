import { useMemo } from "preact/hooks";
import { Chart, type Plan } from "../charts/Chart";
import { paintDots, paintRule } from "../charts/marks";
import type { Exhibit, Finding } from "../data";
import { counted, formatAt, formatMs, grouped } from "../util/format";
import { largest } from "../util/numbers";

// A drifting phase smears the fold. Spread out by time in the run, such spikes still form lines.
const LEAST_TIGHTNESS = 0.6;
// As a share of the period.
const IN_PHASE = 0.05;

interface Props {
  spikes: NonNullable<Exhibit["spikes"]>;
  finding: Finding;
}

/** Each position's distance from their mean phase. `tightness` is 1 if they all share it. */
function folding(positions: number[], period: number) {
  let [sine, cosine] = [0, 0];
  for (const x of positions) {
    sine += Math.sin((2 * Math.PI * x) / period);
    cosine += Math.cos((2 * Math.PI * x) / period);
  }
  const phase = (Math.atan2(sine, cosine) / (2 * Math.PI)) * period;
  const offsets = positions.map((x) => x - phase - Math.round((x - phase) / period) * period);
  return { period, offsets, tightness: Math.hypot(sine, cosine) / (positions.length || 1) };
}

function foldedPlan({ spikes, finding }: Props) {
  const { ms, steps } = finding.period ?? {};
  const numbers = spikes.step.flatMap((step) => step ?? []);
  const byTime = ms ? folding(spikes.at_ms, ms) : undefined;
  const byStep = steps && numbers.length === spikes.step.length ? folding(numbers, steps) : undefined;
  const best = byStep && byStep.tightness >= (byTime?.tightness ?? 0) ? byStep : byTime;
  if (!best) return undefined;

  const { period, offsets } = best;
  const isTight = best.tightness >= LEAST_TIGHTNESS;
  const points = offsets.map((x, index) => ({ x, y: (isTight ? spikes.ms : spikes.at_ms)[index]! }));
  const describe = (index: number) => () => (
    <>
      <b>{formatMs(spikes.ms[index]!)}</b> at {formatAt(spikes.at_ms[index]!)}
    </>
  );
  const plan: Plan = {
    height: 180,
    headroom: 16,
    xRange: [-period / 2, period / 2],
    yRange: [0, largest(points.map(({ y }) => y)) * 1.1 || 1],
    formatX: best === byStep ? (x) => String(x).replace("-", "−") : undefined,
    targets: [points.map(({ x, y }, index) => ({ start_ms: x, end_ms: x, y, describe: describe(index) }))],
    paint(plot) {
      if (isTight && finding.typical_ms) paintRule(plot, "y", finding.typical_ms, "usual step");
      plot.root.dataset.spikes = String(paintDots(plot, points, "spike", points.length > 100 ? 2 : 3));
    },
  };
  const inPhase = offsets.filter((x) => Math.abs(x) <= period * IN_PHASE).length;
  return {
    plan,
    caption: `Folded on ${best === byStep ? counted(Number(period.toFixed(1)), "step") : formatMs(period)}`,
    legend: isTight ? `${grouped(inPhase)} of ${grouped(offsets.length)} in phase` : "upward: time in the run",
  };
}

export function FoldChart({ spikes, finding }: Props) {
  const folded = useMemo(() => foldedPlan({ spikes, finding }), [spikes, finding]);
  if (!folded) return null;
  return (
    <figure data-picture="fold">
      <figcaption>
        {folded.caption} <span class="legend">{folded.legend}</span>
      </figcaption>
      <Chart label={folded.caption} plan={folded.plan} />
    </figure>
  );
}
