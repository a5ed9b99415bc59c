// A table's rows for a range of time.
import type { PageData, Row, Span, Table } from "../data";
import { firstIndex, sum } from "../util/numbers";
import { lanesOf } from "./scene";

export type TableName = "calls" | "kernels";
export type RangeRow = Omit<Row, "first_ms" | "median_ms" | "p99_ms"> & Partial<Row>;

export interface RangeTable {
  rows: RangeRow[];
  /** If the page lacks slices there: the wider range that the totals are of. */
  roundedTo?: Span;
}

function fromSlices(data: PageData, name: TableName, range: Span): Row[] {
  const groups = new Map<string, { start: number; ms: number; process: number }[]>();
  data.processes.forEach((_, process) => {
    for (const { lane, boxes } of lanesOf(process)) {
      if (lane.layer !== (name === "calls" ? "call" : "stream")) continue;
      const from = (time: number) => firstIndex(boxes.length, (index) => boxes[index]!.start >= time);
      for (const { start, end, style } of boxes.slice(from(range.start_ms), from(range.end_ms))) {
        if (style.kind === "unfinished") continue;
        if (!groups.has(style.label)) groups.set(style.label, []);
        groups.get(style.label)!.push({ start, ms: Math.round((end - start) * 1e6) / 1e6, process });
      }
    }
  });
  return data[name]!.rows.flatMap((row) => {
    const slices = groups.get(row.name)?.sort((a, b) => a.ms - b.ms);
    if (!slices) return [];
    const at = (share: number) => slices[Math.ceil(share * slices.length) - 1]!;
    const first = slices.reduce((a, b) => (b.start < a.start ? b : a));
    const times = {
      first_ms: first.ms,
      median_ms: at(0.5).ms,
      p99_ms: at(0.99).ms,
      total_ms: sum(slices.map(({ ms }) => ms)),
    };
    return {
      ...row,
      ...times,
      count: slices.length,
      worst_ms: at(1).ms,
      worst_at_ms: at(1).start,
      worst_process: at(1).process,
    };
  });
}

function fromBins({ rows, start_ms, bin_ms }: Table, range: Span): RangeTable {
  const [first, last] = [
    Math.floor((range.start_ms - start_ms) / bin_ms),
    Math.ceil((range.end_ms - start_ms) / bin_ms),
  ];
  const rowOf = ({ name, full_name, kind, bins = [] }: Row): RangeRow[] => {
    const cells = bins.filter(([bin]) => bin >= first && bin < last);
    if (cells.length === 0) return [];
    const [, , , worst_ms, worst_at_ms, worst_process] = cells.reduce((a, b) => (b[3] > a[3] ? b : a));
    const [count, total_ms] = [sum(cells.map((cell) => cell[1])), sum(cells.map((cell) => cell[2]))];
    return [{ name, full_name, kind, count, total_ms, worst_ms, worst_at_ms, worst_process }];
  };
  return {
    rows: rows.flatMap(rowOf),
    roundedTo: { start_ms: start_ms + first * bin_ms, end_ms: start_ms + last * bin_ms },
  };
}

export const overlaps = (a: Span, b: Span) => a.start_ms < b.end_ms && b.start_ms < a.end_ms;

/** Of the slices that begin in the range. */
export function tableIn(data: PageData, name: TableName, range?: Span): RangeTable {
  if (!range) return { rows: data[name]!.rows };
  const isWhole = data.processes.every(({ omissions = [] }) => !omissions.some((one) => overlaps(one, range)));
  return isWhole ? { rows: fromSlices(data, name, range) } : fromBins(data[name]!, range);
}
