import type { PageData } from "../data";
import { StepChart } from "../pictures/StepChart";

const MOST_CHARTS = 8;

function verdictOn({ live, caveats, trace, calls, kernels, processes }: PageData): [heading: string, text: string] {
  if (live) {
    return live.processes === 0
      ? ["No process is being watched", "Findings appear here once a traced program connects."]
      : ["No findings so far", "They appear here as the service makes them."];
  }
  if (!calls?.rows.length && !kernels?.rows.length) return ["Nothing to check", "This trace holds no GPU work."];
  if (caveats.length > 0 || !trace.complete || trace.dropped > 0) {
    return ["No findings in what this trace could show", "It lacks some evidence, so a problem may have gone unseen."];
  }
  return processes.some((process) => process.steps)
    ? ["No findings", "No stall, spike, hidden wait or misaligned pointer was large enough to report."]
    : ["No findings", "The program has no repeating steps, so spikes could not be looked for."];
}

export function NoFindings({ data }: { data: PageData }) {
  const [heading, text] = verdictOn(data);
  return (
    <section class="verdict">
      <h2>{heading}</h2>
      <p class="muted">{text}</p>
      {data.processes.slice(0, MOST_CHARTS).map(({ series, label }, index) => {
        const warmAtMs = data.trace.processes[index]?.warm_at_ms;
        return (
          series && <StepChart key={index} caption={`Step time of ${label}`} series={series} warmAtMs={warmAtMs} />
        );
      })}
    </section>
  );
}
