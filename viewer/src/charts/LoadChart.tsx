import { useMemo } from "preact/hooks";
import uPlot from "uplot";
import type { Process, Span } from "../data";
import { usePage } from "../page/context";
import { go, timelineAnchor } from "../page/route";
import { formatAt, formatShare } from "../util/format";
import { themed } from "../util/theme";
import { Chart, type Plan } from "./Chart";
import { paintText, xIn } from "./marks";

function paintPhase(plot: uPlot, span: Span, name: string, colour: string) {
  const { ctx, bbox } = plot;
  const [left, right] = [xIn(plot, span.start_ms), xIn(plot, span.end_ms)];
  ctx.fillStyle = themed(colour);
  ctx.globalAlpha = 0.2;
  ctx.fillRect(left, bbox.top, right - left, bbox.height);
  ctx.globalAlpha = 1;
  if (right - left > 60 * uPlot.pxRatio) paintText(plot, name, left + 5 * uPlot.pxRatio, bbox.top + 9 * uPlot.pxRatio);
}

function planOf(process: Process, index: number, startupMs: number, opens: boolean): Plan {
  const { life, hung, gpu_load: load } = process;
  const bins = (load?.busy ?? []).flatMap((busy, bin) => {
    const span = { start_ms: load!.start_ms + bin * load!.bin_ms, end_ms: load!.start_ms + (bin + 1) * load!.bin_ms };
    const describe = () => (
      <>
        <b>{formatShare(busy / 1000)} busy</b> at {formatAt(span.start_ms, load!.bin_ms)}
      </>
    );
    return busy < 0
      ? []
      : { ...span, y: busy / 1000, describe, open: opens ? () => go(timelineAnchor(index, span)) : undefined };
  });
  return {
    height: 76,
    xRange: [life.start_ms, Math.max(life.end_ms, life.start_ms + 1e-3)],
    yRange: [0, 1],
    yTicks: [0, 1],
    formatY: formatShare,
    targets: [bins],
    paint(plot) {
      const { ctx, bbox } = plot;
      paintPhase(plot, { start_ms: life.start_ms, end_ms: life.start_ms + startupMs }, "start-up", "tone-init");
      if (hung) paintPhase(plot, hung, "hung", "spike");
      // Bins that share a column of pixels add up to its height.
      const heights = new Float64Array(ctx.canvas.width + 1);
      for (const { start_ms, end_ms, y } of bins) {
        const [left, right] = [xIn(plot, start_ms), xIn(plot, end_ms)];
        for (let x = Math.floor(left); x < right; ++x)
          heights[x]! += y * bbox.height * (Math.min(right, x + 1) - Math.max(left, x));
      }
      ctx.fillStyle = themed("tone-gpu");
      heights.forEach((height, x) => ctx.fillRect(x, bbox.top + bbox.height - height, 1, height));
    },
  };
}

/** The share of the time in which the GPU was busy, from exec to the end. */
export function LoadChart({ index }: { index: number }) {
  const { data, range, setRange } = usePage();
  const process = data.processes[index]!;
  const plan = useMemo(() => planOf(process, index, data.report.startup[index]!.ms, !data.live), [process, index]);
  return <Chart label="GPU busy over the run" {...{ plan, range, setRange }} />;
}
