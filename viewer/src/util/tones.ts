// One colour means one category of time, in budgets, causes and timelines alike.
import type { Category } from "../data";

export type Tone = Category | "wait" | "idle" | "stall";

/** In the order of a stack, from the bottom up, and in the text report's words. */
export const CATEGORY_NAMES: Record<Category, string> = {
  gpu: "GPU",
  copy: "copies",
  collective: "collectives",
  launch: "launching",
  host: "host work",
  input: "waiting for input",
  blocked: "blocked",
  preempted: "preempted",
  init: "initialising",
  tracer: "tracing",
  unknown: "unknown",
};

export const CATEGORIES = Object.keys(CATEGORY_NAMES) as Category[];

export const TONE_NAMES: Record<Tone, string> = {
  ...CATEGORY_NAMES,
  wait: "a wait for the GPU",
  idle: "idle",
  stall: "unfinished",
};

// The kinds of slice, and then the causes.
const MEMBERS: Record<Tone, string> = {
  gpu: `kernel graph queue-full gpu-shared gpu-clocks stream-wait device-slow gpu-bound device-stuck more-work pointer-offset fallback-kernel misaligned-access`,
  copy: "fill pageable-copy managed-memory",
  collective: "communicator peer-wait collective-bound late-rank collective-mismatch",
  launch: "graph-launch host-function event-record host-cold slow-call launch-bound frequent-sync",
  host: "ran alloc page-faults python-gc host-busy allocation out-of-memory host-bound",
  input: "input-wait",
  blocked: "slept python-gil child-process host-blocked other-thread queued",
  preempted: "throttled run-delay interrupts cpu-quota",
  init: `context library-load jit-compile jit-cache-load jit-cache-store driver-init context-create module-load function-load
    ptx-jit host-compile autotune library-init stack-growth device-runtime graph-setup`,
  tracer: "tracer-flush",
  unknown: "",
  wait: "sync poll",
  idle: "range mark",
  stall: "unfinished",
};

const TONES = new Map(
  Object.entries(MEMBERS).flatMap(([tone, members]) =>
    [tone, ...members.split(/\s+/)].map((member) => [member, tone as Tone] as const),
  ),
);

export const toneOf = (kindOrCause: string): Tone => (kindOrCause && TONES.get(kindOrCause)) || "unknown";
