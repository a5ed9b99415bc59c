// What collector/report/view_data.cc writes into the page. docs/json.md describes `trace` and `findings`.
// Every string may come from a traced program. Times named `at_ms` count from the start of the trace.

export interface PageData {
  title: string;
  /** Set on the page of `coldtrace serve`, whose `view.json` has the latest of this object. */
  live?: { processes: number };
  /** What the trace lacks, and ranks whose steps stand out: whole sentences. */
  caveats: string[];
  trace: Trace;
  /** In the order of `trace.processes`. */
  processes: Process[];
  /** Ranked. */
  findings: Finding[];
  /** In the order of `findings`. */
  exhibits: Exhibit[];
  findings_left_out: number;
  /** Empty unless `--request` names them. */
  requests: Requests[];
  /** Slices name their texts by index. The first is empty. */
  texts: string[];
  /** Neither is on the live page. */
  calls?: Table;
  kernels?: Table;
}

export interface Requests {
  pid: number;
  count: number;
  p50_ms: number;
  p99_ms: number;
  slowest: { label: string; at_ms: number; ms: number; behind?: string; causes: { cause: string; ms: number }[] }[];
}

export interface Trace {
  complete: boolean;
  events: number;
  dropped: number;
  duration_ms: number;
  processes: { pid: number; rank?: number; warm_at_ms?: number }[];
}

export interface Process {
  label: string;
  headline: string;
  device?: string;
  steps?: { count: number; p50_ms: number; p99_ms: number; worst_ms: number };
  series?: StepSeries;
}

/** Buckets of steps, as columns. Idleness is not counted, and the steps of start-up are left out. */
export interface StepSeries {
  /** Of the bucket's worst step. Rising, but for the first. */
  at_ms: number[];
  count: number[];
  min_ms: number[];
  /** The mean of all but the worst. */
  usual_ms: number[];
  max_ms: number[];
}

export interface Finding {
  kind: "first-call" | "spike" | "misaligned" | "idle-wake" | "hidden-sync" | "bottleneck" | "hang";
  severity: "error" | "warning" | "info";
  title: string;
  remedy: string;
  fixes?: { id: string; text: string }[];
  api?: string;
  kernel?: string;
  site?: { function?: string; file?: string; line?: number };
  count: number;
  lost_ms: number;
  worst_ms: number;
  typical_ms?: number;
  first_at_ms: number;
  after_warmup: boolean;
  causes: Cause[];
  period?: { ms?: number; steps?: number };
  shift?: { step_ms: number; lasted_ms: number };
  idle_ms?: number;
  wakes?: { idle_ms: number; count: number; host_ms: number; device_ms?: number }[];
  share?: number;
  slowdown?: number;
  pointers?: { argument: number; byte: number; alignment: number; offset?: number }[];
  alignments?: { alignment: number; launches: number; median_ms: number; slowdown?: number }[];
  whole_graph?: boolean;
  fallback?: { forced_by: ("pointer" | "dimension")[] };
  fault?: { launches: { kernel: string; count: number; alignment: number }[]; type?: string; needs?: number };
  ranks?: { pid: number; rank?: number; count: number; lost_ms: number; worst_ms: number }[];
  stands_out?: boolean;
  others_lost_ms?: number;
}

export interface Cause {
  cause: string;
  ms: number;
  basis: "measured" | "inferred";
  evidence: string;
}

export interface Exhibit {
  /** For links. On the live page it stays the same while ranks change. */
  id: number;
  /** An index into `processes`. */
  process: number;
  place: string;
  notes: string[];
  /** Every one, in order. `ms` is the whole step's, which can be more than the series shows for that time. */
  spikes?: { at_ms: number[]; ms: number[]; step: (number | null)[] };
  /** Only for the first 32 findings, and not on the live page. */
  moment?: Excerpt;
  normal?: Excerpt;
  /** On the live page: the relative address of the page of its saved seconds, and a UTC time. */
  window?: string;
  last_seen_at?: string;
}

/** Its times in nanoseconds count from its start. Slices may reach past either end. */
export interface Excerpt {
  at_ms: number;
  length_ns: number;
  focus_ns: [start: number, end: number];
  /** Short slices far from the edges of the focus, for which there was no room. */
  left_out: number;
  /** Each thread's together, and then the streams. */
  lanes: Lane[];
}

export interface Lane {
  layer: "range" | "call" | "nested" | "activity" | "scheduler" | "stream";
  /** The thread or the stream. Thread 0 is the whole process. */
  owner: number;
  device?: number;
  /** By start. They may overlap. */
  slices: Slice[];
}

/** A call and the device work that it submitted have the same `link`, unless that is 0. */
export type Slice = [start: number, length: number, label: number, kind: number, detail: number, link: number];

export interface Table {
  /** The largest total first. */
  rows: Row[];
  left_out: number;
}

export interface Row {
  name: string;
  full_name?: string;
  kind: string;
  count: number;
  first_ms: number;
  median_ms: number;
  p99_ms: number;
  worst_ms: number;
  total_ms: number;
}
