// No browser: the schema against what coldtrace writes, and the pages' data against their findings.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { faultIn, schema } from "../schema/load.mjs";
import { coldtrace, reportOf, root, RUNS, view } from "./pages.mjs";

const tracesIn = (folder, wanted) =>
  readdirSync(join(root, "tests", folder))
    .filter((name) => name.endsWith(".ctrace") && wanted.test(name))
    .map((name) => `${folder}/${name}`);

// Between them, these have every kind of finding at both levels.
const TRACES = [
  ...tracesIn(
    "recordings",
    /^(A[1346][^.]*|C4|F(3|4|6|9)[^.]*|H1-copy|S[1-9]|W1|checkpoint|demo|opencl-rival)\.ctrace|^(A1|S6)\.light/,
  ),
  ...tracesIn("jobs/recordings", /late|endless|skip|size|two_locks/),
  ...tracesIn("real/recordings", /^stream_pipeline\.(2007|7002)/),
];

test("docs/reference/json.md is what the schema gives; if not, run scripts/reference", () => {
  assert.equal(readFileSync(join(root, "docs/reference/json.md"), "utf8"), schema.manual());
});

test("the schema allows no other field, and no missing one", () => {
  const report = reportOf(RUNS.server());
  assert.equal(faultIn("Report", report), undefined);
  assert.match(faultIn("Report", { ...report, steps: [{ ...report.steps[0], extra: 1 }] }), /^\/steps\/0\/extra/);
  assert.match(faultIn("Report", { ...report, time: undefined }), /^\/time/);
});

test("a comparison fits the schema", () => {
  const pair = ["fixes/recordings/few-workers.ctrace", "fixes/recordings/few-workers.fixed.ctrace"];
  assert.equal(faultIn("Comparison", JSON.parse(coldtrace("compare", "--json", ...pair))), undefined);
  assert.equal(faultIn("ComparisonPage", view("--compare", ...pair).data), undefined);
});

for (const trace of TRACES) {
  test(`${trace}: the report and the page fit the schema, and no picture contradicts its finding`, () => {
    const page = view(trace);
    const { data, timelines } = page;
    assert.deepEqual(
      [faultIn("Report", reportOf(page)), faultIn("TracePage", data), faultIn("Timelines", timelines)],
      Array(3).fill(undefined),
    );
    data.report.findings.forEach(({ kind, title, pid, worst_ms, first_at_ms, shift }, index) => {
      const { focus, moment, usual, spikes, process } = data.exhibits[index];
      assert.ok(!usual || usual.ms < focus.ms, title);
      if (kind !== "spike" || shift || !spikes?.step.every((step) => step !== null)) return;
      assert.equal(focus.kind, "step", title);
      assert.ok(focus.start_ms <= moment.end_ms && moment.start_ms <= focus.end_ms, title);
      const steps = data.report.steps.find((one) => one.pid === pid);
      const isWarm = first_at_ms >= data.report.trace.processes[process].warm_at_ms;
      const isInMainLoop = data.processes[process].single_steps.end_ms.includes(focus.end_ms);
      assert.ok(
        !isWarm || !isInMainLoop || worst_ms <= steps.worst_ms,
        `${title}, but the worst step took ${steps.worst_ms}`,
      );
    });
  });
}
