import type { Budget, Focus, Process, Span, StepColumns } from "../data";
import { firstIndex, sum } from "../util/numbers";
import { CATEGORIES } from "../util/tones";

/** One step, or a group of them. */
export interface Step extends Span {
  count: number;
  /** The mean, in the order of CATEGORIES. */
  budget: number[];
  meanMs: number;
  isWarm: boolean;
  worst: Focus;
}

function rowsOf(columns?: StepColumns): Step[] {
  return (columns?.start_ms ?? []).map((start_ms, row) => {
    const { end_ms: ends, count, worst_ms, worst_at_ms, budget: parts, warm_from, number } = columns!;
    const [end_ms, ms, worstAt] = [ends[row]!, worst_ms[row]!, worst_at_ms?.[row]];
    const budget = CATEGORIES.map((category) => (parts[category]?.[row] ?? 0) / 1e6);
    const span = worstAt === undefined ? { start_ms, end_ms } : { start_ms: worstAt, end_ms: worstAt + ms };
    const worst: Focus = { ...span, kind: "step", ms, number: number?.[row] };
    return { start_ms, end_ms, count: count?.[row] ?? 1, budget, meanMs: sum(budget), isWarm: row >= warm_from, worst };
  });
}

/** Those that begin in the span. */
export function within<T extends Span>(sorted: T[], span: Span): T[] {
  const from = (time: number) => firstIndex(sorted.length, (index) => sorted[index]!.start_ms >= time);
  return sorted.slice(from(span.start_ms), from(span.end_ms));
}

function decode(process: Process) {
  const single = rowsOf(process.single_steps);
  const unpacked = (group: Step) => {
    const members = within(single, group);
    return members.length === group.count ? members : group;
  };
  const all = process.step_groups ? rowsOf(process.step_groups).flatMap(unpacked) : single;
  // The figures leave warm-up out, and its cold steps would dwarf the rest.
  return { single, charted: all.some((step) => step.isWarm) ? all.filter((step) => step.isWarm) : all };
}

const decoded = new WeakMap<Process, ReturnType<typeof decode>>();

export function stepsOf(process: Process) {
  if (!decoded.has(process)) decoded.set(process, decode(process));
  return decoded.get(process)!;
}

/** The mean of those steps, in the form of the report's. */
export function budgetOf(steps: Step[]): Budget {
  const count = sum(steps.map((step) => step.count));
  const means = CATEGORIES.map((_, index) => sum(steps.map((step) => step.budget[index]! * step.count)) / count);
  const parts = CATEGORIES.map((category, index) => ({
    category,
    ms: means[index]!,
    share: means[index]! / sum(means),
  }));
  return parts.filter(({ ms }) => ms > 0).sort((a, b) => b.ms - a.ms);
}

/** The step with that end, if the page has it. The start of a group's worst step is only known roughly. */
export function stepEndingAt(process: Process, endMs: number): Step | undefined {
  const [{ single }, slackMs] = [stepsOf(process), 2e-6];
  const step = single[firstIndex(single.length, (index) => single[index]!.end_ms > endMs - slackMs)];
  return step && step.end_ms < endMs + slackMs ? step : undefined;
}
