// What collector/view writes into a page. Every string may come from a traced program.
// Times are on the axis of their process: they count from the first GPU call of the processes that ran with it.
import { Type } from "@sinclair/typebox";
import { Comparison } from "./comparison";
import { byName, described, fields, integer, list, number, oneOf, optional, text } from "./fields";
import { Thread } from "./finding";
import { Report } from "./report";

const SPAN = { start_ms: number(), end_ms: number() };
export const Span = fields(SPAN);

export const Focus = fields({
  ...SPAN,
  kind: oneOf(["step", "kernel", "moment"]),
  ms: number("Its time, which for a step leaves out idle time"),
  number: optional(integer("Of the step")),
});

export const StepColumns = fields(
  {
    start_ms: list(number()),
    end_ms: list(number()),
    worst_ms: list(number()),
    budget: byName(list(integer()), "The mean in nanoseconds, by category"),
    warm_from: integer("The first row after warm-up"),
    count: optional(list(integer(), "Absent if each row is one step")),
    worst_at_ms: optional(list(number())),
    number: optional(list(integer())),
  },
  "Each row is a step or a group of steps, in order",
);

export const GpuLoad = fields({
  start_ms: number(),
  bin_ms: number(),
  basis: oneOf(["measured", "sampled"]),
  busy: list(integer(), "In thousandths, or -1 where it is not known"),
});

export const Process = fields({
  label: text(),
  device: optional(text()),
  run: integer("Equal for processes that share an axis"),
  origin_ms: number("Of that axis, since the start of the trace"),
  began: text("In UTC"),
  life: described(Span, "From its exec to its end"),
  hung: optional(Span),
  startup: fields({
    parts: list(
      fields({ words: text(), when: optional(list(integer(), "Its share of each equal bin, up to 99")) }),
      "In the report's order",
    ),
    fixes: list(fields({ text: text(), ms: number() })),
  }),
  steps: optional(integer("An index into the report's list, as is the next")),
  requests: optional(integer()),
  no_steps: optional(text("Why")),
  single_steps: optional(described(StepColumns, "Every step, if there are no groups")),
  step_groups: optional(StepColumns),
  usual: optional(Focus),
  gpu_load: optional(GpuLoad),
  omissions: optional(list(fields({ ...SPAN, longest_ms: number() }), "Where the timeline lacks slices, in order")),
});

export const Exhibit = fields({
  id: integer("For links. On the live page it stays the same while the order changes"),
  process: optional(integer("Absent for a finding from before a restart")),
  place: text(),
  notes: list(text()),
  spikes: optional(
    fields({ at_ms: list(number()), ms: list(number()), step: list(Type.Union([integer(), Type.Null()])) }),
  ),
  victim_stacks: optional(list(fields({ victim: integer(), thread: Thread }))),
  focus: optional(described(Focus, "What its timeline opens on")),
  moment: optional(described(Span, "The trouble itself, within that")),
  usual: optional(described(Focus, "What that is compared with")),
  live: optional(
    fields({
      program: text(),
      last_seen_at: text(),
      earlier_ids: list(integer(), "Under which the same trouble was logged"),
      window: optional(text("The relative address of the page of its saved seconds")),
    }),
  ),
});

export const Row = fields({
  name: text(),
  full_name: optional(text()),
  kind: text(),
  count: integer(),
  first_ms: number(),
  median_ms: number(),
  p99_ms: number(),
  worst_ms: number(),
  total_ms: number(),
  worst_at_ms: number(),
  worst_process: integer(),
  bins: optional(
    list(
      Type.Tuple([integer(), integer(), number(), number(), number(), integer()]),
      "Each is a bin's index, count and total, and its worst slice's time, start and process",
    ),
  ),
});

export const Table = fields({
  rows: list(Row, "The largest total first"),
  left_out: integer(),
  start_ms: number(),
  bin_ms: number(),
});

export const TracePage = fields({
  title: text(),
  caveats: list(text()),
  report: described(
    Report,
    "Without its start-up items. It lists kernels only if they were sampled, and by their labels",
  ),
  processes: list(Process, "In the report's order, as are the exhibits"),
  exhibits: list(Exhibit),
  leading: list(integer(), "The findings that the text report shows, in its order"),
  findings_left_out: integer(),
  jobs: list(fields({ processes: list(integer()), missing_ranks: list(integer()) }), "Those of several ranks"),
  command: optional(text("That makes this page")),
  range: optional(described(Span, "From --from and --to")),
  opens_on: optional(fields({ finding: optional(integer()), moment: optional(Span) })),
  calls: optional(Table),
  kernels: optional(Table),
  live: optional(
    fields({ processes: integer(), watched: integer("The first so many processes still run"), dropped: integer() }),
  ),
});

export const Lane = fields({
  layer: oneOf(["cause", "range", "call", "nested", "activity", "scheduler", "stream"]),
  owner: integer("The thread or the stream. Thread 0 is the whole process"),
  device: integer(),
  slices: list(
    integer(),
    "Four numbers for each, by start: nanoseconds since the start of the one before; its length; its style; and the slice that it points back to, counted from 1 through the process's lanes, or 0",
  ),
});

export const Timelines = fields({
  texts: list(text()),
  styles: list(Type.Tuple([integer(), integer(), integer()]), "The texts of a label, a kind and a detail"),
  lanes: list(list(Lane), "For each process"),
});

const Side = fields({ name: text(), caveats: list(text()), percentiles_ms: list(number(), "A hundred for each run") });

export const ComparisonPage = fields({
  title: text(),
  comparison: Comparison,
  findings_left_out: integer(),
  verdict: text(),
  unit: text(),
  before: Side,
  after: Side,
});
