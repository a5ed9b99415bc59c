import assert from "node:assert/strict";
import {
  assertTimes,
  browserTest,
  columnsOf,
  dragOver,
  eventually,
  patchesOf,
  pointIn,
  shows,
  textsOf,
  timesIn,
  wordsOf,
} from "./browser.mjs";
import { coldtrace, madeUp, profiled, reportOf, RUNS, view } from "./pages.mjs";

const sum = (values) => values.reduce((a, b) => a + b, 0);

async function assertParts(page, picture, parts, key) {
  const items = await page
    .locator(`[data-picture="${picture}"] [data-part]`)
    .evaluateAll((all) => all.map((one) => [one.dataset.part, one.textContent]));
  for (const [id, text] of items) assertTimes(text, [parts.find((part) => part[key] === id).ms]);
  assert.ok(sum(items.flatMap(([, text]) => timesIn(text))) > 0.97 * sum(parts.map(({ ms }) => ms)));
}

for (const [name, answer] of [
  ["healthy", /the GPU is busy for 99%/],
  ["loader", /waits 12.8 ms for the DataLoader/],
  ["cold", /the GPU waits/],
  ["server", /18 launches a step/],
  ["hung", /^Hang: no progress/],
]) {
  browserTest(`the account of a ${name} run has the report's figures`, async (open) => {
    const report = reportOf(RUNS[name]());
    const page = await open(RUNS[name]().url);
    await shows(page, ".answer", answer);
    const pid = Number(/pid (\d+)/.exec((await textsOf(page, ".account h2, .account option:checked"))[0])[1]);
    const [time, steps, startup] = [report.time, report.steps, report.startup].map((list) =>
      list.find((one) => one.pid === pid),
    );

    assertTimes((await wordsOf(page, '[data-picture="run"] figcaption'))[0], [time.wall_ms]);
    await assertParts(page, "run", time.parts, "part");
    const caption = await wordsOf(page, '[data-picture="budget"] figcaption :is(b, .legend > *)');
    assertTimes(caption.join(" "), [steps.mean_ms, steps.p50_ms, steps.p99_ms, steps.worst_ms]);
    await assertParts(page, "budget", steps.budget, "category");
    await shows(page, '[data-picture="load"] figcaption b', new RegExp(`^${Math.round(steps.gpu_busy * 100)}%$`));
    await eventually(async () =>
      assert.ok((await patchesOf(page.locator('[data-picture="load"] canvas'), "tone-gpu")) > 0),
    );

    assertTimes((await wordsOf(page, ".startup header")).join(" "), [startup.ms, startup.first_step_ms]);
    for (const { part, ms } of startup.parts.filter(({ ms }) => ms > 0.01 * startup.ms)) {
      assertTimes((await textsOf(page, `.startup [data-part="${part}"] b`))[0], [ms]);
    }
    assert.deepEqual((await textsOf(page, ".card h2")).sort(), report.findings.map(({ title }) => title).sort());
  });
}

browserTest("start-up is a waterfall from exec, with what fix could remove", async (open) => {
  const run = view("fixes/recordings/ptx.ctrace");
  const page = await open(run.url);
  const expected = /coldtrace fix can remove\s+about\s+(\S+ \w+)/.exec(coldtrace("report", ...run.inputs))[1];
  await shows(page, ".removable b", new RegExp(`^−${expected}$`));

  const cold = await open(RUNS.healthy().url);
  const order = await cold.locator(".waterfall [data-part]").evaluateAll((rows) => rows.map((row) => row.dataset.part));
  assert.deepEqual(order.slice(0, 4), ["unknown", "cuda-init", "imports", "code-load"]);
  await cold.locator('[data-part="imports"] a').click();
  await shows(cold, ".moment h4", /This moment 4\.\d+ s/);
});

browserTest("steps are stacked by category, and a click opens one beside a usual step", async (open) => {
  const { url, data } = RUNS.loader();
  const page = await open(url);
  const chart = page.locator(".panel.steps .chart");
  await chart.locator("canvas").waitFor();
  const [input, gpu] = await Promise.all(
    ["input", "gpu"].map(async (tone) => sum(await columnsOf(chart.locator("canvas"), `tone-${tone}`))),
  );
  assert.ok(gpu > 0 && input > 2 * gpu);

  const { start_ms, end_ms, worst_ms, number } = data.processes[0].single_steps;
  const row = worst_ms.indexOf(data.report.steps[0].worst_ms);
  await page.mouse.click(...(await pointIn(chart, (start_ms[row] + end_ms[row]) / 2)));
  await shows(page, ".moment h4", new RegExp(`^Step ${number[row]} 35.3 ms`));
  await shows(page, ".usual .ruler", /same scale/);
  await shows(page, ".budgets", /This step's budget.*waiting for input.*The usual step's/);
  await page.evaluate(() => history.back());
  await page.getByRole("link", { name: "worst 35.3 ms" }).click();
  await shows(page, ".moment h4", new RegExp(`^Step ${number[row]} `));
});

browserTest("nothing is drawn where no step ran", async (open) => {
  const { url, data } = RUNS.server();
  const page = await open(url);
  const chart = page.locator(".panel.steps .chart");
  const { start_ms, end_ms, warm_from } = data.processes[0].single_steps;
  const pauses = start_ms
    .slice(1)
    .map((start, row) => [end_ms[row], start])
    .slice(warm_from);
  const [from, to] = pauses.reduce((a, b) => (b[1] - b[0] > a[1] - a[0] ? b : a));
  await dragOver(page, chart, 2 * from - to, 2 * to - from);
  await page.getByRole("button", { name: "Zoom in" }).click();
  await page.getByRole("button", { name: "Show all" }).waitFor();
  await eventually(async () => {
    const canvas = chart.locator("canvas");
    const left = (await canvas.boundingBox()).x;
    const [first, last] = [(await pointIn(chart, from))[0] - left, (await pointIn(chart, to))[0] - left];
    const tones = await Promise.all(
      ["gpu", "launch", "host", "blocked"].map((tone) => columnsOf(canvas, `tone-${tone}`)),
    );
    const paintedIn = (start, end) => sum(tones.map((columns) => sum(columns.slice(start, end))));
    assert.ok(last - first > 100 && paintedIn(0, first) > 0 && paintedIn(last, Infinity) > 0);
    assert.equal(paintedIn(first + 3, last - 3), 0);
  });
});

browserTest(
  "the slowest requests have the report's figures, follow the range, and open their timeline",
  async (open) => {
    const { slowest } = reportOf(RUNS.server()).requests[0];
    const page = await open(RUNS.server().url);
    assert.deepEqual(
      await textsOf(page, ".requests tbody th"),
      slowest.map(({ label }) => label),
    );
    assertTimes(
      (await textsOf(page, ".requests tbody td:nth-child(3)")).join(" "),
      slowest.map(({ ms }) => ms),
    );
    await shows(page, ".requests tbody", /request 81.*python-gc.*request 118.*behind request 117/s);

    await dragOver(page, page.locator(".panel.steps .chart"), 1500, 1720);
    await shows(page, ".requests tbody th", /^request 81$/);
    await page.locator(".requests tbody td").first().click();
    await shows(page, ".moment h4", /163 ms at 1.605 s/);
    await page.locator(".moment canvas").press("ArrowRight");
    await shows(page, ".selection", /^python-gc/);
  },
);

browserTest("no findings is not called clean when evidence is lacking", async (open) => {
  const { data: whole } = profiled("steady", [{}]);
  const data = { ...whole, report: { ...whole.report, findings: [] }, exhibits: [], leading: [] };
  const page = await open(madeUp("steady-without-bottleneck", data).url);
  assert.deepEqual(await textsOf(page, ".caveats li"), data.caveats);
  await shows(page, ".verdict h2", /^No trouble in what this trace could show$/);
  await page.waitForSelector(".panel.steps canvas");

  const empty = await open(profiled("empty", [{ steps: 0 }]).url);
  await shows(empty, ".verdict h2", /^Nothing to check$/);
});

browserTest("a comparison has both budgets and distributions, and the verdict", async (open) => {
  const pair = ["fixes/recordings/few-workers.ctrace", "fixes/recordings/few-workers.fixed.ctrace"];
  const { verdict, changes, budget } = JSON.parse(coldtrace("compare", "--json", ...pair));
  const page = await open(view("--compare", ...pair).url, { width: 400 });
  await shows(page, ".answer", new RegExp(`^${verdict}`, "i"));
  const mean = changes.find(({ what }) => what === "mean");
  assertTimes((await wordsOf(page, ".measures tbody tr"))[0], [mean.before, mean.after]);
  for (const side of ["before", "after"]) {
    await assertParts(
      page,
      side,
      budget.map((part) => ({ ...part, ms: part[`${side}_ms`] })),
      "category",
    );
  }
  const lastColumn = async (colour) => (await columnsOf(page.locator("canvas"), colour)).findLastIndex(Boolean);
  await eventually(async () =>
    assert.ok((await lastColumn("accent")) > 0 && (await lastColumn("arrow")) > 1.5 * (await lastColumn("accent"))),
  );
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), true);
});
