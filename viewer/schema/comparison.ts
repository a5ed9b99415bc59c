import { Category } from "./common";
import { byName, described, fields, flag, integer, list, number, oneOf, optional, section, text } from "./fields";
import { Finding } from "./finding";
import { Steps, Trace } from "./report";

const Verdict = oneOf(["faster", "slower", "same", "unclear"]);

export const Comparison = section("A comparison", "`coldtrace compare --json` prints this object.", {
  schema: integer("1"),
  verdict: described(Verdict, "Beyond the noise"),
  reason: optional(text("Why it is unclear")),
  changes: list(
    fields({
      what: oneOf(["mean", "p99", "per_second", "startup", "p50"], "`p50` appears where it stands in for the mean"),
      before: number(),
      after: number("In milliseconds, but for the rate"),
      ratio: number(),
      low: number(),
      high: number("After over before, and its interval"),
      verdict: described(Verdict, "On this figure alone"),
    }),
    "Empty if the runs cannot be compared",
  ),
  budget: list(
    fields({ category: Category, before_ms: number(), after_ms: number() }),
    "Of one step, the largest change first",
  ),
  runs: fields({ before: integer(), after: integer() }, "How many runs count as samples"),
  before: Trace,
  after: described(Trace, "What was read"),
  findings: list(
    fields({
      change: oneOf(["gone", "moved", "new", "changed", "same"]),
      before: optional(Finding),
      after: optional(Finding),
    }),
    "One that is `gone` has an `after` if other causes remain there. One that is `changed` has none if only its time remains. Empty if either run saw no GPU call",
  ),
  steps: list(fields({ before: optional(Steps), after: optional(Steps) }), "For each pair of processes"),
  surroundings: list(
    fields({ what: text(), before: optional(text()), after: optional(text()) }),
    "What else differs: a variable, a [fact](trace-format.md#facts), `level` or `gpus`",
  ),
});

export const FixResult = section("The result of `fix`", "`coldtrace fix --json` prints this object.", {
  schema: integer("1"),
  verdict: described(Verdict, "`faster` if any fix is kept; `unclear` if the runs were too noisy or failed"),
  summary: text("The same in a sentence"),
  failed: flag(),
  runs: integer(),
  folder: text("Whether the command failed, how often it ran, and where the results are"),
  before_ms: optional(number()),
  after_ms: optional(number("The measured time with no fix, and that less the gains that are kept")),
  fixes: list(
    fields({
      id: text(),
      text: text(),
      kept: flag(),
      expected_ms: number(),
      measured_ms: optional(number()),
      low: optional(number()),
      high: optional(number()),
      reason: optional(text()),
    }),
    "In the order in which they were applied. `low` and `high` bound the measured gain, and one that is not kept has a reason",
  ),
  edits: list(
    fields({ id: text(), text: text(), place: optional(text()), expected_ms: optional(number()) }),
    "The fixes that are left to the user",
  ),
  environment: byName(text(), "The variables that apply the kept fixes"),
  shell: optional(list(text())),
  dockerfile: optional(list(text())),
  systemd: optional(list(text(), "The same as lines")),
  note: optional(text("Where a cache's gain applies")),
});
