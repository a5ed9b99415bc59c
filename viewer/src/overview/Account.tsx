// The top of every page: where one process's time went.
import { LoadChart } from "../charts/LoadChart";
import type { PageData } from "../data";
import type { Entry } from "../findings/entry";
import { stepsOf } from "../model/steps";
import { usePage } from "../page/context";
import { findingAnchor, timelineAnchor } from "../page/route";
import { partsOf, Stack } from "../pictures/Stack";
import { counted, formatDate, formatMs, formatShare, grouped } from "../util/format";

const RUN_PARTS = {
  startup: ["start-up", "init"],
  steps: ["steps", "steps"],
  idle: ["idle", "idle"],
  hung: ["hung", "stall"],
  shutdown: ["shutdown", "tracer"],
} as const;

function noteOn({ processes, report, live }: PageData, index: number): string {
  const { launches, graphs } = report.trace.processes[index]!;
  if (live) return index < live.watched ? "" : ", no longer watched";
  const hasRuns = processes.some(({ run }) => run > 0);
  return (
    (hasRuns ? `, ${formatDate(processes[index]!.began)}` : "") +
    (launches + graphs === 0 && !processes[index]!.single_steps ? ", no GPU work" : "")
  );
}

function Identity({ index, pick }: { index: number; pick: (index: number) => void }) {
  const { data } = usePage();
  const { label, device, began } = data.processes[index]!;
  const { events, dropped } = data.report.trace.processes[index]!;
  return (
    <header>
      {data.processes.length === 1 ? (
        <h2>
          {label}
          {data.live && noteOn(data, index)}
        </h2>
      ) : (
        <select aria-label="Process" value={index} onChange={(event) => pick(Number(event.currentTarget.value))}>
          {data.processes.map((process, position) => (
            <option key={position} value={position}>
              {process.label}
              {noteOn(data, position)}
            </option>
          ))}
        </select>
      )}
      <span class="muted">{[device, formatDate(began), counted(events, "event")].filter(Boolean).join(" · ")}</span>
      {dropped > 0 && <b class="far">{grouped(dropped)} dropped</b>}
    </header>
  );
}

function Answer({ entries }: { entries: Entry[] }) {
  const entry =
    entries.find(({ isLeading, finding }) => isLeading && finding.severity !== "info") ??
    entries.find(({ finding }) => finding.kind === "bottleneck");
  if (!entry) return null;
  const { finding, exhibit } = entry;
  return (
    <p class={`answer ${finding.severity}`}>
      <a href={`#${findingAnchor(exhibit.id)}`}>{finding.title}</a>
      {exhibit.live && <span>{exhibit.live.program}</span>}
      {exhibit.place && <code>{exhibit.place}</code>}
    </p>
  );
}

function UsualStep({ index }: { index: number }) {
  const { data } = usePage();
  const process = data.processes[index]!;
  const steps = data.report.steps[process.steps ?? -1];
  if (!steps) return <p class="muted no-steps">{process.no_steps}</p>;
  const worst = data.live
    ? undefined
    : stepsOf(process).charted.find((step) => step.worst.ms === steps.worst_ms)?.worst;
  const worstText = `worst ${formatMs(steps.worst_ms)}`;
  return (
    <figure data-picture="budget">
      <figcaption>
        A step <b>{formatMs(steps.mean_ms)}</b>
        <span class="legend">
          <span>the mean{stepsOf(process).charted[0]?.isWarm && " after warm-up"}</span>
          <span>median {formatMs(steps.p50_ms)}</span>
          <span>p99 {formatMs(steps.p99_ms)}</span>
          {worst ? (
            <a class="link" href={`#${timelineAnchor(index, worst)}`}>
              {worstText}
            </a>
          ) : (
            <span>{worstText}</span>
          )}
        </span>
      </figcaption>
      <Stack parts={partsOf(steps.budget)} />
    </figure>
  );
}

function Load({ index }: { index: number }) {
  const { processes, report } = usePage().data;
  const process = processes[index]!;
  const { gpu_busy: busy, gpu_busy_low: low, gpu_busy_high: high } = report.steps[process.steps ?? -1] ?? {};
  if (!process.gpu_load)
    return (
      <p class="muted no-load">
        The trace has no device times for this process, so it cannot tell how busy the GPU was.
      </p>
    );
  return (
    <figure data-picture="load">
      <figcaption>
        GPU busy {busy !== undefined && <b>{formatShare(busy)}</b>}
        <span class="legend">
          {busy !== undefined && <span>over the steps</span>}
          {low !== undefined && high !== undefined && (
            <span>
              sampled: {formatShare(low)} to {formatShare(high)}
            </span>
          )}
          <span>time counts from the first GPU call</span>
        </span>
      </figcaption>
      <LoadChart index={index} />
    </figure>
  );
}

export function Account({ index, pick, entries }: { index: number; pick: (index: number) => void; entries?: Entry[] }) {
  const { wall_ms, parts } = usePage().data.report.time[index]!;
  const run = parts.map(({ part, ms }) => ({ id: part, name: RUN_PARTS[part][0], tone: RUN_PARTS[part][1], ms }));
  return (
    <section class="panel account" aria-label="Where the time went">
      <Identity index={index} pick={pick} />
      {entries && <Answer entries={entries} />}
      <div class="halves">
        <figure data-picture="run">
          <figcaption>
            The run <b>{formatMs(wall_ms)}</b>
          </figcaption>
          <Stack parts={run} namesAll />
        </figure>
        <UsualStep index={index} />
      </div>
      <Load index={index} />
    </section>
  );
}
