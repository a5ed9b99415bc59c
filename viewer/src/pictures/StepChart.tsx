import { useMemo } from "preact/hooks";
import uPlot from "uplot";
import type { Finding, StepSeries } from "../data";
import { counted, formatMs, formatTick } from "../util/format";
import { largest, smallest } from "../util/numbers";
import { themed } from "../util/theme";
import { Chart, type Plan } from "./Chart";
import { paintDots, paintRule } from "./marks";
import { type Bucket, bucketPoints, spikePoints, type Spikes } from "./points";

const MOST_DOTTED_BUCKETS = 60;

interface Props {
  caption: string;
  series?: StepSeries;
  spikes?: Spikes;
  finding?: Finding;
  warmAtMs?: number;
}

function paintBand(plot: uPlot, buckets: Bucket[]) {
  const { ctx, bbox } = plot;
  const trace = (some: Bucket[], time: "minMs" | "usualMs") =>
    some.forEach((one) => ctx.lineTo(plot.valToPos(one.x, "x", true), plot.valToPos(one[time], "y", true)));
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  ctx.lineJoin = "round";
  ctx.lineWidth = uPlot.pxRatio;

  ctx.beginPath();
  trace(buckets, "usualMs");
  trace([...buckets].reverse(), "minMs");
  ctx.fillStyle = themed("band");
  ctx.fill();
  // Stems, since a line from one worst step to the next would show slow steps that never were.
  for (const { x, ms, minMs } of buckets) {
    const [top, bottom] = [plot.valToPos(ms, "y", true), plot.valToPos(minMs, "y", true)];
    ctx.fillRect(Math.round(plot.valToPos(x, "x", true) - uPlot.pxRatio), top, 2 * uPlot.pxRatio, bottom - top);
  }

  ctx.beginPath();
  trace(buckets, "usualMs");
  ctx.strokeStyle = themed("accent");
  ctx.stroke();
  ctx.restore();
  if (buckets.length <= MOST_DOTTED_BUCKETS) paintDots(plot, buckets, "accent", 2);
}

function planOf({ series, spikes, finding, warmAtMs }: Props): Plan {
  const steps = bucketPoints(series);
  const marked = spikePoints(spikes);
  const times = [...steps, ...marked].map((point) => point.x);
  const [first, last] = [smallest(times), largest(times)];
  const margin = (last - first) * 0.02 || 1;
  const { shift, typical_ms: before = 0, first_at_ms: shiftAtMs = 0 } = finding ?? {};
  return {
    xRange: [Math.max(0, first - margin), last + margin],
    formatX: formatTick,
    spikes: marked,
    steps,
    levels: steps.map((bucket) => bucket.minMs).concat(before, shift?.step_ms ?? 0),
    paint(plot) {
      paintBand(plot, steps);
      // A shift's label would often lie on this one.
      if (warmAtMs !== undefined) paintRule(plot, "x", warmAtMs, shift ? "" : "warm-up ends");
      if (!shift) return;
      paintRule(plot, "x", shiftAtMs, `shift begins, lasts ${formatMs(shift.lasted_ms)}`, "spike");
      paintRule(plot, "y", shift.step_ms, `${formatMs(before)} → ${formatMs(shift.step_ms)}`, "spike");
      if (before > 0) paintRule(plot, "y", before, "");
    },
  };
}

export function StepChart(props: Props) {
  const { caption, series, spikes, finding, warmAtMs } = props;
  const plan = useMemo(() => planOf(props), [series, spikes, finding, warmAtMs]);
  const legend = (
    <>
      {series && <span class="key line">usual</span>}
      {series && <span class="key band">range</span>}
      {spikes && <span class="key dot">{counted(spikes.ms.length, "spike")}</span>}
    </>
  );
  return <Chart name={finding?.shift ? "shift" : "steps"} caption={caption} legend={legend} plan={plan} />;
}
