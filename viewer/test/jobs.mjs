import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { browserTest, columnsOf, eventually, pointIn, shows, textsOf } from "./browser.mjs";
import { constructedJob, largeJob, profiled, reportOf, RUNS, view } from "./pages.mjs";

/** How many pixels of each rank's row are marked as late. */
async function lateByRow(page, ranks) {
  const canvas = page.locator(".job canvas");
  const [plot, whole] = [await page.locator(".job .u-over").boundingBox(), await canvas.boundingBox()];
  const topOf = (row) => Math.round(plot.y - whole.y + (row * plot.height) / ranks);
  const rows = Array.from({ length: ranks }, (_, row) => columnsOf(canvas, "spike", [topOf(row), topOf(row + 1)]));
  return (await Promise.all(rows)).map((columns) => columns.filter(Boolean).length / plot.width);
}

browserTest("the straggler of a real job stands out, and a click opens its step", async (open) => {
  const run = view("jobs/recordings/ddp_classifier.late-host.gloo.2.light.ctrace");
  const { rank } = reportOf(run).findings.find((finding) => finding.late);
  const page = await open(run.url);
  await shows(page, ".job header", new RegExp(`The others wait for: rank ${rank}$`));
  await eventually(async () => {
    const late = await lateByRow(page, 2);
    assert.ok(late[rank] > 0.8 && late[1 - rank] < 0.1, String(late));
  });
  const { start_ms } = run.data.processes[0].single_steps;
  await page.mouse.click(...(await pointIn(page.locator(".job .chart"), start_ms[60], rank === 0 ? 0.75 : 0.25)));
  await shows(page, ".account option:checked", new RegExp(`rank ${1 - rank},`));
  await shows(page, ".moment h4", /^Step/);
});

browserTest("a hang shows who waits for whom, with stacks", async (open) => {
  const [{ rank, victims, threads }] = reportOf(RUNS.hung()).findings;
  const page = await open(RUNS.hung().url);
  assert.deepEqual(await textsOf(page, ".party h3"), [
    victims.map((one) => `rank ${one.rank}`).join(", "),
    `rank ${rank}, thread ${threads[0].thread}`,
  ]);
  await shows(
    page,
    ".waiter",
    /cudaStreamSynchronize for 5 s.*ncclAllReduce number 86.*train ddp_classifier.py:181.*main ddp/,
  );
  assert.equal(await page.locator(".culprit > .frames li").count(), threads[0].python_stack.length);
  await shows(page, ".culprit > .frames .own", /^train ddp_classifier.py:171$/);

  await page.locator(".answer a").click();
  await shows(page, ".selection", /^no progress · 5.02 s/);

  const locks = await open(view("jobs/recordings/two_locks.plain.none.1.light.ctrace").url);
  await shows(locks, ".hang header", /deadlock/);
  const kernel = await open(view("jobs/recordings/endless_kernel.plain.nccl.2.full.ctrace").url);
  await shows(kernel, ".culprit h3", /^The GPU$/);
});

browserTest("a rank with no GPU events is shown, and so is one with no trace", async (open) => {
  const page = await open(profiled("gaps", [{}, { steps: 0 }, {}]).url);
  await shows(page, ".job header", /3 ranks.*No steps on the GPU: rank 1$/);
  const option = (await textsOf(page, ".account option")).find((text) => /rank 1.*no GPU work/.test(text));
  await page.getByLabel("Process").selectOption({ label: option });
  await shows(page, ".no-steps", /launched no kernel/);

  const folder = constructedJob("short", 4, 50);
  rmSync(join(folder, readdirSync(folder).sort()[2]));
  await shows(await open(view(folder).url), ".job header", /4 ranks.*No trace: rank 2$/);
});

browserTest("traces from different days each have their own axis", async (open) => {
  const page = await open(view("recordings/demo.ctrace", "real/recordings/numba_heat.0.full.ctrace").url);
  for (const index of [0, 1]) {
    await page.getByLabel("Process").selectOption({ index });
    await shows(page, ".account option:checked", index === 0 ? /demo/ : /numba/);
    const end = await page.locator(".panel.steps .chart").getAttribute("data-end");
    assert.ok(end > 1000 && end < 20_000, end);
  }
});

browserTest("a page that leaves detail out says so, and its command shows that range in full", async (open) => {
  const { url, data, html } = largeJob();
  assert.ok(html.length < 10e6);
  const { start_ms, end_ms } = data.processes[0].omissions.reduce((a, b) =>
    b.end_ms - b.start_ms > a.end_ms - a.start_ms ? b : a,
  );
  const middle = Math.round((start_ms + end_ms) / 2);
  const page = await open(`${url}#timeline/0/${middle}/${middle + 40}`);
  await shows(page, ".left-out", /left out/);
  const [command] = await textsOf(page, ".left-out .command");

  const full = await open(largeJob(...command.split(" ").slice(-4)).url);
  await shows(full, ".moment .lanes", /steps.*critical path.*calls.*stream/);
  await shows(full, ".selected", /\d steps of/);
  await full.keyboard.press("w");
  await full.locator(".left-out").waitFor({ state: "detached" });

  await full.goto(`${url}#findings`);
  await eventually(async () =>
    assert.deepEqual(
      (await lateByRow(full, 8)).map((share) => share > 0.8),
      [0, 1, 2, 3, 4, 5, 6, 7].map((row) => row === 5),
    ),
  );
});
