import { Basis, Budget, Peer, PROCESS, Site } from "./common";
import { byName, described, fields, flag, integer, list, number, oneOf, optional, section, text } from "./fields";
import { Finding } from "./finding";

const Process = section("A process", "A process that `attach` borrowed has an entry for each stretch.", {
  pid: integer("As the process saw it"),
  rank: optional(integer("From its launcher's variables, or else its largest communicator")),
  name: optional(text()),
  script: optional(text()),
  host: optional(text("The program, and where it ran")),
  level: optional(text()),
  driver: optional(text("The level at the end, and the driver's CUDA version")),
  module_loading: optional(text("`lazy` or `eager`, as the driver had it")),
  persistence: optional(text("`off` if any of the machine's GPUs was out of persistence mode")),
  warm_at_ms: optional(number("When warm-up ended, if it did")),
  state: oneOf(
    ["exited", "vanished", "detached", "running", "corrupt"],
    "`vanished` means killed, crashed or replaced by `exec`",
  ),
  opencl: optional(text("The platform's name, if the process used OpenCL")),
  imported_from: optional(text("The other profiler that made the file. `level` is then `imported`")),
  saved_for: optional(
    text("If this is a window that `serve` saved, or one kept past `COLDTRACE_MAX_SIZE`: the finding's title"),
  ),
  events: integer(),
  dropped: integer(),
  emitted: integer("The first two add up to the third"),
  launches: integer("Kernel launches that the driver accepted, captured ones included"),
  kernels: integer(),
  graphs: integer("Those with device times; 0 at level `light`"),
  devices: list(fields({ device: integer(), name: text(), architecture: optional(text()), used: flag() }), "Its GPUs"),
  environment: byName(text(), "The recorded `CUDA_` variables"),
});

export const Trace = section("The trace", "", {
  complete: flag("False if the file is cut or damaged, or a process did not exit"),
  incomplete_because: optional(list(text(), "Why")),
  skipped: optional(
    list(
      fields({ path: text(), reason: oneOf(["archive", "no-trace"]) }),
      "The entries of a folder that were not read",
    ),
  ),
  events: integer(),
  dropped: integer(),
  late: integer("Events recorded; lost; and recorded, but too late for the analysis to use"),
  duration_ms: number("From the first GPU call to the last event"),
  processes: list(Process, "Empty if no GPU call was seen"),
  unavailable: list(
    fields({ source: text(), reason: text(), code: optional(text()) }),
    "Each source that the trace lacks, such as `device-times`. Match on the [code](trace-format.md#missing-sources), since the wording may change",
  ),
  in_flight: list(
    fields({ pid: integer(), thread: integer(), api: text(), since_ms: number(), for_ms: number() }),
    "The calls under way when a process was lost",
  ),
});

const Startup = section("Start-up", "", {
  ...PROCESS,
  ms: number(),
  first_step_ms: number(
    "From `exec` to the end of warm-up, and to the end of the first step. With no steps, both end with the last work",
  ),
  watched: flag("True if `record` watched the process from outside"),
  parts: list(
    fields({
      part: oneOf(
        [
          "interpreter",
          "imports",
          "read",
          "upload",
          "cuda-init",
          "code-load",
          "compile",
          "autotune",
          "graph-capture",
          "peers",
          "host",
          "gpu",
          "tracer",
          "unknown",
        ],
        "Each comes once",
      ),
      ms: number(),
      detail: text("Its time, and a text for people"),
      bytes: optional(integer("For `read` and `upload`")),
      items: optional(
        list(
          fields({
            name: text(),
            ms: number(),
            jit: optional(flag()),
            cache: optional(oneOf(["hit", "miss"])),
            uncached_ms: optional(number()),
          }),
          "Each package, library or compiler. `jit` marks its PTX, and `uncached_ms` is the work that a cache or bytecode would have saved",
        ),
      ),
    }),
    "The largest first. They add up to `ms`",
  ),
});

const MISSES = {
  missed: optional(integer("With `--deadline`: how many missed it")),
  deadline_misses: optional(
    list(
      fields({
        at_ms: number(),
        time: text(),
        ms: number(),
        cause: text(),
        after_warmup: flag(),
        label: optional(text()),
      }),
      "Each of them. `time` is in UTC",
    ),
  ),
};

const LOOP = {
  ...PROCESS,
  source: oneOf(
    ["marker", "sequence", "waits"],
    "Whether the program named its steps, its launches repeat, or only its waits divide it",
  ),
  count: integer("All its steps"),
  mean_ms: number(),
  p50_ms: number(),
  p99_ms: number(),
  p999_ms: number(),
  worst_ms: number("Of a step, without idle time"),
  per_second: number(),
  idle_share: number("Over all the time that the steps span"),
  gpu_busy: optional(number("The share of that time in which the GPU ran the loop's work")),
  gpu_busy_basis: optional(oneOf(["measured", "sampled"], "How that is known")),
  gpu_busy_low: optional(number()),
  gpu_busy_high: optional(number("The interval of a sampled share")),
  budget: described(Budget, "The largest first. They add up to `mean_ms`"),
  kernels: list(
    fields({
      kernel: text(),
      count: number(),
      ms: number(),
      basis: optional(oneOf(["sampled"])),
      low_ms: optional(number()),
      high_ms: optional(number()),
    }),
    "The ten costliest, for one step",
  ),
  operations: optional(
    byName(
      number(),
      "The kernels' time in one step by what they do, as far as their names tell, such as `matrix products`",
    ),
  ),
};

export const Steps = section(
  "Steps",
  "The figures are of the process's main loop. All but `count` cover the steps after warm-up, or all steps if it never ended.",
  {
    ...LOOP,
    other_series: optional(
      list({ ...fields(LOOP), isListed: false }, "The process's other loops, with the fields above"),
    ),
    others_p50_ms: optional(number("The other ranks' typical step, if this one stands out")),
    ...MISSES,
  },
);

const Requests = section("Requests", "The figures cover all requests, those in warm-up too.", {
  ...PROCESS,
  name: text("As it was given"),
  count: integer(),
  mean_ms: number(),
  p50_ms: number(),
  p99_ms: number(),
  worst_ms: number(),
  per_second: number(),
  budget: described(Budget, "As for steps"),
  slowest: list(
    fields({
      label: text("The range's own text, with any integer payload in brackets"),
      at_ms: number(),
      ms: number(),
      launches: integer(),
      budget: described(Budget, "Of this request"),
      causes: list(fields({ cause: text(), ms: number(), basis: Basis }), "The largest first. They add up to `ms`"),
      findings: list(text(), "The `key` of each finding that took 5% of it"),
      behind: optional(text("The label of the request that it waited for")),
      site: optional(described(Site, "Of its leading stall")),
    }),
    "The ten slowest, the slowest first",
  ),
  ...MISSES,
});

const Job = section("A job", "", {
  id: optional(text("The launcher's id, or a digest")),
  size: integer(),
  hosts: integer("Its number of ranks, and of the hosts that have a trace"),
  missing_ranks: list(integer(), "Those with no trace"),
  ranks: list(
    fields({ ...Peer.properties, clock_offset_ms: number(), clock_drift_ppm: number() }),
    "With what was added to each one's clock",
  ),
  clock_error_ms: optional(number("What is left after that. Absent if some host's clock could not be corrected")),
  collectives: list(
    fields({
      name: text(),
      bytes: integer(),
      matched: integer(),
      waiting_ms: number(),
      transfer_ms: optional(number()),
    }),
    "The costliest first: how many calls were matched, and a rank's mean times in one",
  ),
});

export const Report = section("A report", "`coldtrace report --json` prints this object.", {
  schema: integer("1"),
  trace: described(Trace, "What was read"),
  time: list(
    fields({
      ...PROCESS,
      wall_ms: number("From `exec` to its end"),
      parts: list(
        fields({ part: oneOf(["startup", "steps", "idle", "hung", "shutdown"]), ms: number() }),
        "They add up to `wall_ms`",
      ),
    }),
    "One for each process",
  ),
  startup: list(Startup, "One for each process"),
  steps: list(Steps, "One for each process with steps"),
  requests: list(Requests, "With `--request`, one for each process that has such ranges"),
  jobs: list(Job, "One for each job of several ranks"),
  findings: list(Finding, "Errors first, and then the largest `lost_ms`"),
});
