import assert from "node:assert/strict";
import { assertTimes, browserTest, eventually, patchesOf, shows, textsOf } from "./browser.mjs";
import { coldtrace, linkTo, madeUp, profiled, recorded } from "./pages.mjs";

const picture = (name) => `[data-picture="${name}"]`;
const barsOf = (page, name) =>
  page.locator(`${picture(name)} .bar`).evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().toJSON()));
const spikesIn = async (page, name) =>
  Number(
    await page
      .locator(`${picture(name)} [data-spikes]`)
      .first()
      .getAttribute("data-spikes"),
  );

browserTest("the findings come in the text report's order, each with its proof", async (open) => {
  const { url, inputs } = recorded("demo");
  const page = await open(url);
  const numbered = coldtrace("report", ...inputs).match(/^\d\. .*/gm);
  const titles = await textsOf(page, ".card:not(.folded) h2");
  assert.ok(numbered.length === titles.length && titles.every((title, index) => numbered[index].includes(title)));
  await shows(page, "#finding-1", /Warning.*demo\.cu:59.*301 ms lost.*Fix: .*call cudaFree.*context creation measured/);

  await page.locator(picture("alignments")).scrollIntoViewIfNeeded();
  const [driver, context] = await barsOf(page, "waterfall");
  assert.ok(Math.abs(driver.right - context.left) < 1, "each item starts where the last ends");
  assert.ok(Math.abs(context.width / driver.width - 165 / 120) < 0.02);
  const [misaligned, aligned] = await barsOf(page, "alignments");
  assert.ok(Math.abs(misaligned.width / aligned.width - 2.59) < 0.02);

  assert.deepEqual([await spikesIn(page, "steps"), await spikesIn(page, "fold")], [9, 9]);
  assert.equal(await patchesOf(page.locator(`${picture("steps")} canvas`).first(), "spike", [17, 30]), 9);
  assert.equal(await patchesOf(page.locator(`${picture("fold")} canvas`).first(), "spike"), 1, "folded, they coincide");
});

for (const [recording, wanted, name, pattern] of [
  ["S4", (finding) => finding.period?.steps, "fold", /Folded on \d+ steps/],
  ["S4", (finding) => finding.shift, "shift", /Step time over the run/],
  ["W1", (finding) => finding.wakes, "wakes", /no pause6.76 µs.*after 100 ms0.133 ms20×/],
  ["H1-copy", (finding) => finding.kind === "hidden-sync", "step-share", /cudaMemcpyAsync18 ms99%/],
  ["A4-view", (finding) => finding.fallback, "pointers", /argument 0, byte 2802 bytes.*needs16 bytes/],
  ["A6", (finding) => finding.fault, "pointers", /argument 24 bytes.*float4 needs16 bytes/],
]) {
  browserTest(`${recording} has its ${name} picture`, async (open) => {
    const page = await open(linkTo(recorded(recording), wanted));
    await shows(page, `.chosen ${picture(name)}`, pattern);
    await page
      .locator(`.chosen ${picture(name)} :is(canvas, .bar)`)
      .first()
      .waitFor();
  });
}

browserTest("a misaligned launch lies beside an aligned one of the same kernel", async (open) => {
  const run = recorded("demo");
  const isMisaligned = ({ kind }) => kind === "misaligned";
  const { alignments } = run.data.report.findings.find(isMisaligned);
  const page = await open(linkTo(run, isMisaligned));
  await shows(page, ".usual h4", /^The same kernel, aligned/);
  const times = (await textsOf(page, ".pane h4 b")).join(" ");
  assertTimes(times, [alignments[0].median_ms, alignments.at(-1).median_ms]);
  await shows(page, ".selection", /^gather/);
  await page.locator(".usual canvas").press("ArrowRight");
  await shows(page, ".selection", new RegExp(`^gather.* · ${times.split(" ").slice(2).join(" ")}`));
});

browserTest("a finding has a bar for each rank that shares it, or shows the one that stands out", async (open) => {
  const stalled = { stall: 5000 };
  const shared = await open(`${profiled("shared", [stalled, stalled, stalled]).url}#finding-1`);
  await shows(shared, `#finding-1 ${picture("ranks")} .label`, /^rank 0\nrank 1\nrank 2$/);

  const odd = await open(`${profiled("odd", [{}, stalled, {}]).url}#finding-1`);
  await shows(odd, `#finding-1 ${picture("ranks")} .label`, /^rank 1\nthe others$/);
  const [own, others] = await barsOf(odd, "ranks");
  assert.ok(own.width > 10 * others.width);
});

browserTest("of 150 findings only those in view are drawn, and none of 65,000 spikes is lost", async (open) => {
  const { data, timelines } = recorded("demo");
  const step = Array.from({ length: 65_000 }, (_, index) => index);
  const spikes = { step, at_ms: step.map((index) => 400 + index / 30), ms: step.map((index) => 1 + (index % 13)) };
  const findings = Array(150).fill(data.report.findings[1]);
  const exhibits = findings.map((_, index) => ({ ...data.exhibits[1], id: index + 1, ...(index === 0 && { spikes }) }));
  const page = await open(
    madeUp(
      "large",
      { ...data, report: { ...data.report, findings }, exhibits, leading: [...findings.keys()] },
      timelines,
    ).url,
  );
  assert.equal(await spikesIn(page, "steps"), 65_000);
  assert.ok((await page.locator("canvas").count()) < 30);
  // The cards above fill in after the jump, and not every browser makes up for that.
  await page.evaluate(() => {
    document.body.style.overflowAnchor = "none";
    location.hash = "finding-120";
  });
  await page.waitForSelector(`#finding-119 ${picture("steps")} canvas`, { state: "attached" });
  await page.waitForSelector(`#finding-120 ${picture("steps")} canvas`);
  await eventually(async () => assert.ok(Math.abs((await page.locator("#finding-120").boundingBox()).y - 58) < 20));
});
