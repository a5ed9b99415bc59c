import { useMemo } from "preact/hooks";
import { Chart, type Plan } from "../charts/Chart";
import { xIn } from "../charts/marks";
import type { ComparisonData } from "../data";
import { formatMs, formatShare, formatTick } from "../util/format";
import { largest, smallest } from "../util/numbers";
import { themed } from "../util/theme";

const BINS = 60;
// Beyond this ratio, a linear axis would put the quicker run into one bin.
const LOG_FROM = 30;

/** Two histograms on one axis: before points up, and after points down. */
function planOf(sides: number[][], unit: string): Plan {
  const [least, most] = [Math.max(smallest(sides.flat()), 1e-4), Math.max(largest(sides.flat()), 1e-4)];
  const isLog = most / least > LOG_FROM;
  const [toX, toMs] = isLog ? [Math.log10, (x: number) => 10 ** x] : [Number, Number];
  const xRange: [number, number] = isLog ? [toX(least) - 0.1, toX(most) + 0.1] : [0, most * 1.05];
  const width = (xRange[1] - xRange[0]) / BINS;
  const targets = sides.map((times, side) => {
    const shares = Array<number>(BINS).fill(0);
    for (const ms of times) shares[Math.floor((toX(Math.max(ms, least)) - xRange[0]) / width)]! += 1 / times.length;
    return shares.flatMap((share, bin) => {
      const [start_ms, end_ms] = [xRange[0] + bin * width, xRange[0] + (bin + 1) * width];
      const describe = () =>
        `${side === 0 ? "Before" : "After"}: ${formatShare(share)} of the ${unit}s took ${formatMs(toMs(start_ms))} to ${formatMs(toMs(end_ms))}`;
      return share > 0 ? { start_ms, end_ms, y: side === 0 ? share : -share, describe } : [];
    });
  });
  const top = largest(targets.flat().map(({ y }) => Math.abs(y))) * 1.05;
  return {
    height: 230,
    xRange,
    yRange: [-top, top],
    yTicks: [-top / 2, top / 2],
    formatX: isLog ? (x) => formatMs(toMs(x)) : formatTick,
    formatY: (y) => (y > 0 ? "before" : "after"),
    targets,
    rowAt: (y) => (y > 0 ? 0 : 1),
    paint(plot) {
      const middle = plot.valToPos(0, "y", true);
      for (const { start_ms, end_ms, y } of targets.flat()) {
        plot.ctx.fillStyle = themed(y > 0 ? "arrow" : "accent");
        const height = Math.sign(y) * Math.max(Math.abs(middle - plot.valToPos(y, "y", true)), 2);
        plot.ctx.fillRect(xIn(plot, start_ms), middle, xIn(plot, end_ms) - xIn(plot, start_ms) - 1, -height);
      }
    },
  };
}

export function Distributions({ data: { before, after, unit } }: { data: ComparisonData }) {
  const sides = [before.percentiles_ms, after.percentiles_ms];
  const plan = useMemo(() => (sides.flat().length > 0 ? planOf(sides, unit) : undefined), [before, after]);
  if (!plan) return null;
  return (
    <section class="panel" data-picture="distributions">
      <header>
        <h2>How long the {unit}s took</h2>
      </header>
      <Chart label="Both distributions" plan={plan} />
    </section>
  );
}
