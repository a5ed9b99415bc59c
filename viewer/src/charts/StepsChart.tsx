import { useMemo } from "preact/hooks";
import type { Exhibit, Finding, Process, Span } from "../data";
import { budgetOf, type Step, stepsOf } from "../model/steps";
import { usePage } from "../page/context";
import { go, timelineAnchor } from "../page/route";
import { counted, formatAt, formatMs, formatShare, grouped } from "../util/format";
import { largest } from "../util/numbers";
import { CATEGORY_NAMES } from "../util/tones";
import { Chart, type Plan } from "./Chart";
import { paintDots, paintRule } from "./marks";
import { paintStacks, topOfAxis } from "./stacks";

interface Props {
  index: number;
  height: number;
  /** By default, all the steps. */
  extent?: Span;
  /** Its spikes or its shift are marked. */
  marked?: { finding: Finding; exhibit: Exhibit };
}

function StepDetails({ step }: { step: Step }) {
  const { number, ms } = step.worst;
  const what =
    step.count > 1 ? counted(step.count, "step") : number === undefined ? "One step" : `Step ${grouped(number)}`;
  return (
    <>
      <b>
        {what} · {formatMs(step.count > 1 ? step.meanMs : ms)}
      </b>{" "}
      at {formatAt(step.start_ms, ms)}
      {step.count > 1 && `; the worst took ${formatMs(ms)}`}
      <span class="legend">
        {budgetOf([step])
          .filter(({ share }) => share >= 0.02)
          .map(({ category, share }) => (
            <span key={category} class="key" data-tone={category}>
              {formatShare(share)} {CATEGORY_NAMES[category]}
            </span>
          ))}
      </span>
    </>
  );
}

function planOf(process: Process, { index, height, extent, marked }: Props, opens: boolean): Plan {
  const all = stepsOf(process).charted;
  const { at_ms: spikesAt = [], ms: spikeTimes = [] } = marked?.exhibit.spikes ?? {};
  const start = extent?.start_ms ?? Math.min(all[0]!.start_ms, spikesAt[0] ?? Infinity);
  const end = extent?.end_ms ?? Math.max(largest(all.map((step) => step.end_ms)), spikesAt.at(-1) ?? -Infinity);
  const steps = all.filter((step) => step.end_ms >= start && step.start_ms <= end);
  const top = topOfAxis(steps.length > 0 ? steps : all);
  const spikes = spikesAt.map((x, position) => ({ x, y: Math.min(spikeTimes[position]!, top * 0.98) }));
  const { shift, typical_ms: before = 0, first_at_ms: shiftAt = 0 } = marked?.finding ?? {};
  const targetOf = (step: Step) => ({
    ...{ start_ms: step.start_ms, end_ms: step.end_ms, y: step.worst.ms },
    describe: () => <StepDetails step={step} />,
    open: opens ? () => go(timelineAnchor(index, step.worst)) : undefined,
  });
  return {
    height,
    headroom: 16,
    xRange: [start, Math.max(end, start + 1e-3)],
    yRange: [0, top],
    targets: [steps.map(targetOf)],
    paint(plot) {
      paintStacks(plot, steps, top);
      plot.root.dataset.spikes = String(paintDots(plot, spikes, "spike", spikes.length > 100 ? 2 : 3));
      if (!shift) return;
      paintRule(plot, "x", shiftAt - (marked!.exhibit.live ? 0 : process.origin_ms), "", "spike");
      paintRule(
        plot,
        "y",
        Math.min(shift.step_ms, top),
        `${formatMs(before)} → ${formatMs(shift.step_ms)} for ${formatMs(shift.lasted_ms)}`,
        "spike",
      );
    },
  };
}

export function StepsChart(props: Props) {
  const { data, range, setRange } = usePage();
  const { index, height, extent, marked } = props;
  const process = data.processes[index]!;
  const plan = useMemo(() => planOf(process, props, !data.live), [process, index, height, extent, marked]);
  return <Chart label="Step time over the run" plan={plan} {...(!marked && { range, setRange })} />;
}
