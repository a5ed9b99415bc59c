import { Basis, Category, Peer, PROCESS, Site } from "./common";
import { byName, described, fields, flag, integer, list, number, oneOf, optional, section, text } from "./fields";

export const Fix = section("A fix", "", {
  id: text("As in [fixes.md](fixes.md). `investigate`, `find-access` and `none` stand in where there is no fix"),
  text: text(),
  condition: optional(text()),
  trade_off: optional(
    text("For people. The condition is what the trace cannot settle. The text includes both, and the saving"),
  ),
  effect: oneOf(
    ["removes", "moves", "reduces", "investigates", "none"],
    "`moves` puts the cost into start-up, and `reduces` saves a part of it, or saves it in later runs",
  ),
  saving_ms: optional(number("Expected over the whole run")),
  upper_bound: optional(flag("True if that is the most that can be expected")),
  automatic: flag("True if it can be applied without editing code"),
  untried: optional(flag("True if it has not been seen to work")),
  parameters: optional(
    byName(
      text(),
      "What the text was filled in with, such as `bytes`, `elements`, `cpu`, `gpus`, `flag` and `variable`",
    ),
  ),
});

export const Thread = section("A thread", "A thread of a process that hangs.", {
  thread: integer(),
  wait: text(),
  api: optional(text()),
  site: optional(described(Site, "What it waits for, in words; the GPU call that it is in; and where")),
  inferred: optional(flag("True if the wait that led to this thread has no owner")),
  python_stack: optional(list(Site)),
  native_stack: optional(list(Site, "Innermost first")),
});

const COLLECTIVE = {
  name: optional(text()),
  bytes: optional(integer()),
  sequence: optional(integer()),
  site: optional(Site),
};

const FIRST_CALL = {
  binary: optional(text("`first-call`: whose GPU code was loaded")),
  library: optional(text("`first-call`: the compiler or GPU library at work, or else what was opened or imported")),
  compilations: optional(integer("`first-call`: how often `kernel` was compiled, if again and again")),
  jit_cache: optional(oneOf(["hit", "disabled", "unwritable", "too-small", "empty", "missed"], "`first-call`")),
  stack_bytes: optional(integer("`first-call`: the stack limit that a launch needed")),
  kernels: optional(
    list(text(), "`first-call`: the 32 costliest new kernels. `hang`: those not known to have finished"),
  ),
  victims: optional(
    list(
      fields({
        pid: optional(integer()),
        rank: optional(integer()),
        host: optional(text()),
        thread: integer(),
        waited_ms: number(),
        wait: optional(text()),
        api: optional(text()),
        kernel: optional(text()),
        site: optional(Site),
        inferred: optional(flag()),
        collective: optional(fields(COLLECTIVE)),
      }),
      "`first-call` and `hang`: who waited for it, and in which call, or with which kernel that could not start",
    ),
  ),
};

const SPIKE = {
  period: optional(
    fields({ ms: optional(number()), steps: optional(number()) }, "`spike`: absent for sporadic spikes"),
  ),
  shift: optional(
    fields({ step_ms: number(), lasted_ms: number() }, "`spike`, if it is a lasting shift from `first_at_ms` on"),
  ),
  read_back: optional(
    fields(
      { copies: integer(), bytes: integer() },
      "`spike`, if each stall is a checkpoint or other read-back: the largest",
    ),
  ),
  noise: optional(flag("`spike`: true for the one finding that sums up the small stalls with no cause or period")),
  cpu: optional(integer()),
  affinity: optional(text("`preempted`: the CPU, and the thread's mask")),
  rival: optional(fields({ pid: integer(), name: text(), basis: Basis }, "`preempted`: the task that took the CPU")),
  quota: optional(fields({ ms: number(), period_ms: number(), cgroup_version: integer() }, "`cpu-quota`")),
  child: optional(text("`child-process`: its name")),
  held_by: optional(
    fields({ thread: integer(), api: text(), site: optional(Site) }, "`other-thread` and `stream-wait`"),
  ),
  stalled_in: optional(described(Site, "Where the thread was seen during the stall")),
  late_pid: optional(integer("`peer-wait`: the process that was late")),
  idle_ms: optional(number("`idle-wake`: the shortest pause that hurts")),
  wakes: optional(
    list(
      fields({ idle_ms: number(), count: integer(), host_ms: number(), device_ms: optional(number()) }),
      "`idle-wake`: medians by the length of the pause",
    ),
  ),
};

const BOTTLENECK = {
  share: optional(
    number(
      "From 0 to 1. `misaligned`: of the device time. `hidden-sync` and `bottleneck`: of the step, and `typical_ms` and `worst_ms` are the cost in one step",
    ),
  ),
  step_ms: optional(number()),
  predicted_step_ms: optional(number()),
  upper_bound: optional(
    flag("`bottleneck`: the usual step without the tracer, and with the fix; true if the fix may gain less"),
  ),
  launches: optional(number()),
  waits: optional(number()),
  gpu_busy_ms: optional(number("`bottleneck`: in one step")),
  lines: optional(list(fields({ site: Site, share: number() }), "`bottleneck`: where the samples wait or work")),
  workers: optional(integer()),
  workers_busy: optional(number("`bottleneck`: a loader's processes, and the share of the wait in which they ran")),
  next: optional(
    fields({ cause: text(), ms: number() }, "`bottleneck`: the runner-up, and what its fix would save in a step"),
  ),
  late: optional(
    fields(
      {
        category: Category,
        own_ms: number(),
        others_ms: number(),
        waiting_ranks: integer(),
        arrives_after_ms: optional(number()),
        alike: optional(list(Peer)),
      },
      "`late-rank`: the category in which it differs from the others",
    ),
  ),
};

const HANG = {
  threads: optional(list(Thread)),
  other_threads: optional(list(Thread, "`hang`: the chain of waits in the culprit, and its other threads")),
  deadlock: optional(flag("`hang`: true for a cycle of waits")),
  alike: optional(list(Peer, "`hang`: other ranks that hang in the same way")),
  unseen_ranks: optional(list(integer(), "`hang`: those with no trace of that time")),
  mismatch: optional(oneOf(["differs", "skipped", "exited", "cycle"], "`collective-mismatch`")),
  culprit_known: optional(flag("`collective-mismatch`: false if either side may be at fault")),
  calls: optional(list(fields({ ...COLLECTIVE, ranks: list(Peer) }), "`collective-mismatch`: each side's call")),
};

const MISALIGNED = {
  pointers: optional(
    list(
      fields({ argument: integer(), byte: integer(), alignment: integer(), offset: optional(integer()) }),
      "`misaligned`: arguments count from 0, the byte is within the argument, and the offset is from the start of the allocation",
    ),
  ),
  slowdown: optional(number("`misaligned`: with those pointers, if measured")),
  estimated_slowdown: optional(number("`fallback-kernel`: what `lost_ms` goes by, if nothing could be measured")),
  alignments: optional(
    list(
      fields({ alignment: integer(), launches: integer(), median_ms: number(), slowdown: optional(number()) }),
      "`misaligned`: the best aligned comes last",
    ),
  ),
  compared_with: optional(text("`misaligned`: the kernel of that last row, if it is another")),
  times_basis: optional(oneOf(["sampled"], "`misaligned`: if only a sample of the launches was timed")),
  whole_graph: optional(
    flag("`misaligned`: true if the times, `slowdown` and `share` are of graphs that hold other work too"),
  ),
  fallback: optional(
    fields({
      forced_by: list(oneOf(["pointer", "dimension"]), "`fallback-kernel`: empty if it is not known"),
      multiple: optional(integer("Of elements, to pad or align to")),
      similar: optional(fields({ kernels: integer(), share: number() }, "Other kernels that this finding includes")),
    }),
  ),
  fault: optional(
    fields({
      noticed_by: text("`misaligned-access`: the first call that failed"),
      count: integer("Of launches since the last good wait"),
      launches: list(
        fields({ kernel: text(), count: integer(), alignment: integer() }),
        "The last 1,024, with each kernel's lowest alignment",
      ),
      type: optional(text()),
      needs: optional(integer("The type at fault, and the alignment that it needs")),
    }),
  ),
};

export const Finding = section(
  "A finding",
  "A description that begins with a kind or a cause applies only to those findings.",
  {
    kind: oneOf(["first-call", "spike", "misaligned", "idle-wake", "hidden-sync", "bottleneck", "hang"], "The kind"),
    key: text(
      "The same for one trouble in two runs or ranks of a program, and unique within a process. Treat it as opaque",
    ),
    severity: oneOf(["error", "warning", "info"], "How much it matters"),
    title: text(),
    remedy: text("For people; the wording may change. `remedy` is the first fix's text"),
    fixes: optional(list(Fix, "The best first")),
    ...PROCESS,
    device: optional(integer()),
    api: optional(text()),
    kernel: optional(text()),
    site: optional(described(Site, "Where. `api` is the runtime's call if that is known, or else the driver's")),
    phase: optional(text("The NVTX range")),
    count: integer(),
    lost_ms: number("How many calls, steps or launches, and what they lost in all"),
    worst_ms: number(),
    typical_ms: optional(number("The worst of them, and a usual one")),
    first_at_ms: number(),
    after_warmup: flag("When"),
    causes: list(
      fields({ cause: text(), ms: number(), basis: Basis, evidence: text() }),
      "The largest first. They add up to `lost_ms`",
    ),
    ranks: optional(
      list(
        fields({ pid: integer(), rank: optional(integer()), count: integer(), lost_ms: number(), worst_ms: number() }),
        "In a job, each process that has this finding. The other fields are the worst one's",
      ),
    ),
    job_size: optional(integer("The number of processes in that job")),
    stands_out: optional(flag()),
    others_lost_ms: optional(
      number("True if few have it, or one has it far worse; and what the others typically lost"),
    ),
    ...FIRST_CALL,
    ...SPIKE,
    ...BOTTLENECK,
    ...HANG,
    ...MISALIGNED,
  },
);
