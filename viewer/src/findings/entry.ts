import type { Exhibit, Finding, PageData, Process } from "../data";
import { formatMs } from "../util/format";

/** A finding, with all that the page's parallel lists say about it. */
export interface Entry {
  rank: number;
  /** The text report shows it too. */
  isLeading: boolean;
  finding: Finding;
  exhibit: Exhibit;
  process?: Process;
}

/** In the text report's order, and then the rest by time lost. */
export function entriesOf({ report: { findings }, exhibits, processes, leading }: PageData): Entry[] {
  return [...new Set([...leading, ...findings.keys()])].map((index, position) => {
    const exhibit = exhibits[index]!;
    return {
      rank: position + 1,
      isLeading: position < leading.length,
      finding: findings[index]!,
      exhibit,
      process: processes[exhibit.process ?? -1],
    };
  });
}

export const isLinkedAs = (exhibit: Exhibit, id?: number) =>
  id !== undefined && (exhibit.id === id || Boolean(exhibit.live?.earlier_ids.includes(id)));

export const SEVERITY_NAMES = { error: "Error", warning: "Warning", info: "Note" };

export function costOf(finding: Finding): string {
  if (finding.fault) return "fault";
  return finding.lost_ms > 0 ? formatMs(finding.lost_ms) : "not measured";
}
