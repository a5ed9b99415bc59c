import type { Exhibit, Finding, PageData, Process } from "../data";
import { formatMs } from "../util/format";

/** A finding, with all that the page's parallel lists say about it. */
export interface Entry {
  rank: number;
  finding: Finding;
  exhibit: Exhibit;
  process?: Process;
  warmAtMs?: number;
}

export function entriesOf(data: PageData): Entry[] {
  return data.findings.map((finding, index) => {
    const exhibit = data.exhibits[index]!;
    const warmAtMs = data.trace.processes[exhibit.process]?.warm_at_ms;
    return { rank: index + 1, finding, exhibit, process: data.processes[exhibit.process], warmAtMs };
  });
}

export const SEVERITY_NAMES = { error: "Error", warning: "Warning", info: "Note" };

export function costOf(finding: Finding): string {
  if (finding.fault) return "fault";
  return finding.lost_ms > 0 ? formatMs(finding.lost_ms) : "not measured";
}
