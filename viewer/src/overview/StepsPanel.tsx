import { useState } from "preact/hooks";
import { StepsChart } from "../charts/StepsChart";
import type { Span } from "../data";
import { budgetOf, type Step, stepsOf, within } from "../model/steps";
import { usePage } from "../page/context";
import { FullRange } from "../page/FullRange";
import { timelineAnchor } from "../page/route";
import { partsOf, Stack } from "../pictures/Stack";
import { counted, formatMs, formatSpan } from "../util/format";
import { sum } from "../util/numbers";
import { CATEGORY_NAMES } from "../util/tones";

function Selection({ index, range, steps, zoom }: { index: number; range: Span; steps: Step[]; zoom: () => void }) {
  const { data, setRange } = usePage();
  const budget = budgetOf(steps);
  const isRough = steps.some((step) => step.count > 1);
  return (
    <div class="selected" role="status">
      <p>
        <b>{formatSpan(range)}</b>
        {steps.length > 0 && (
          <span>
            {isRough && "about "}
            {counted(sum(steps.map((step) => step.count)), "step")} of {formatMs(sum(budget.map(({ ms }) => ms)))}
          </span>
        )}
        {!data.live && (
          <>
            <a class="link" href={`#${timelineAnchor(index, range)}`}>
              Timeline
            </a>
            <a class="link" href="#calls">
              Calls
            </a>
            <a class="link" href="#kernels">
              Kernels
            </a>
          </>
        )}
        {steps.length > 0 && <button onClick={zoom}>Zoom in</button>}
        <button onClick={() => setRange()}>Clear</button>
      </p>
      {steps.length > 0 && <Stack parts={partsOf(budget)} />}
      {isRough && !data.live && (
        <p class="muted">
          For each of these steps by itself: <FullRange span={range} />
        </p>
      )}
    </div>
  );
}

export function StepsPanel({ index, height }: { index: number; height: number }) {
  const { data, range } = usePage();
  const [extent, setExtent] = useState(data.range);
  const process = data.processes[index]!;
  const steps = stepsOf(process).charted;
  const selection = range && (
    <Selection index={index} range={range} steps={within(steps, range)} zoom={() => setExtent(range)} />
  );
  if (steps.length === 0) return selection ? <section class="panel">{selection}</section> : null;
  const isGrouped = steps.some((step) => step.count > 1);
  return (
    <section class="panel steps" aria-label="Steps over time">
      <header>
        <h2>Steps over time</h2>
        <span class="legend">
          {budgetOf(steps)
            .filter(({ share }) => share >= 0.005)
            .map(({ category }) => (
              <span key={category} class="key" data-tone={category}>
                {CATEGORY_NAMES[category]}
              </span>
            ))}
        </span>
        {extent && <button onClick={() => setExtent(undefined)}>Show all</button>}
      </header>
      <StepsChart index={index} height={height} extent={extent} />
      {selection ?? (
        <p class="hint">
          {isGrouped && "Each bar is the mean of neighbouring steps, and a thin line is their worst. "}
          {!data.live && "Click a step for its timeline. "}Drag to select a range.
        </p>
      )}
    </section>
  );
}
