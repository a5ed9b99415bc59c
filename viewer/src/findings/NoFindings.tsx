import type { PageData } from "../data";

function verdictOn({ live, caveats, report, calls, kernels }: PageData): [heading: string, text: string] {
  if (live) {
    return live.processes === 0
      ? ["No process is being watched", "Findings appear here once a traced program connects."]
      : ["No findings so far", "They appear here as the service makes them."];
  }
  if (!calls?.rows.length && !kernels?.rows.length) return ["Nothing to check", "This trace holds no GPU work."];
  if (caveats.length > 0 || !report.trace.complete || report.trace.dropped > 0) {
    return ["No trouble in what this trace could show", "It lacks some evidence, so a problem may have gone unseen."];
  }
  return report.steps.length > 0
    ? ["No trouble", "No stall, spike, hidden wait or misaligned pointer was large enough to need a fix."]
    : ["No trouble", "The program has no repeating steps, so spikes could not be looked for."];
}

export function NoFindings({ data }: { data: PageData }) {
  const [heading, text] = verdictOn(data);
  return (
    <section class="panel verdict">
      <h2>{heading}</h2>
      <p class="muted">{text}</p>
    </section>
  );
}
