import assert from "node:assert/strict";
import { browserTest, eventually, patchesOf, shows, textsOf } from "./browser.mjs";
import { madeUp, profiled, recorded, withRequests } from "./pages.mjs";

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
const linkTo = ({ url, data }, wanted) => `${url}#finding-${data.exhibits[data.findings.findIndex(wanted)].id}`;

browserTest("the page opens on the ranked findings, each with its proof", async (open) => {
  const { url, data } = recorded("demo");
  const page = await open(url);
  const titles = data.findings.map((finding) => finding.title);
  assert.deepEqual(await textsOf(page, ".card h2"), titles);
  assert.deepEqual(await textsOf(page, ".ranking .title"), titles);
  await shows(page, "#finding-1", /Warning.*demo\.cu:59.*301 ms lost.*Fix: .*call cudaFree.*context creation measured/);

  const [driver, context] = await barsOf(page, "waterfall");
  assert.ok(Math.abs(driver.right - context.left) < 1, "each item starts where the last ends");
  assert.ok(Math.abs(context.width / driver.width - 165 / 120) < 0.02);
  const [misaligned, aligned] = await barsOf(page, "alignments");
  assert.ok(Math.abs(misaligned.width / aligned.width - 2.59) < 0.02);

  assert.deepEqual([await spikesIn(page, "steps"), await spikesIn(page, "fold")], [9, 9]);
  assert.equal(await patchesOf(page.locator(`${picture("steps")} canvas`), "spike"), 9);
  assert.equal(await patchesOf(page.locator(`${picture("fold")} canvas`), "spike"), 1, "folded, they coincide");

  const { x, y, width } = await page.locator(`${picture("steps")} .u-over`).boundingBox();
  await page.mouse.move(x + 2, y + 50);
  await page.mouse.down();
  await page.mouse.move(x + width / 2, y + 50, { steps: 3 });
  await page.mouse.up();
  await eventually(async () => assert.equal(await spikesIn(page, "steps"), 4));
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

browserTest("a finding has a bar for each rank that shares it, or shows the one that stands out", async (open) => {
  const stalled = { stall: 5000 };
  const shared = await open(profiled("shared", [stalled, stalled, stalled]).url);
  await shows(shared, `#finding-1 ${picture("ranks")} .label`, /^rank 0\nrank 1\nrank 2$/);

  const odd = await open(profiled("odd", [{}, stalled, {}]).url);
  await shows(odd, `#finding-1 ${picture("ranks")} .label`, /^rank 1\nthe others$/);
  const [own, others] = await barsOf(odd, "ranks");
  assert.ok(own.width > 10 * others.width);
});

browserTest("no findings is not called clean when evidence is lacking", async (open) => {
  const { data: whole } = profiled("steady", [{}]);
  const data = { ...whole, findings: whole.findings.filter(({ kind }) => kind !== "bottleneck") };
  const page = await open(madeUp("steady-without-bottleneck", data).url);
  assert.deepEqual(await textsOf(page, ".caveats li"), data.caveats);
  await shows(page, ".verdict h2", /^No findings in what this trace could show$/);
  await page.waitForSelector(`${picture("steps")} canvas`);

  const none = { rows: [], left_out: 0 };
  const empty = await open(madeUp("empty", { ...data, processes: [], calls: none, kernels: none }).url);
  await shows(empty, ".verdict h2", /^Nothing to check$/);
});

browserTest("of 150 findings only those in view are drawn, and none of 65,000 spikes is lost", async (open) => {
  const { data } = recorded("demo");
  const step = Array.from({ length: 65_000 }, (_, index) => index);
  const spikes = { step, at_ms: step.map((index) => 400 + index / 30), ms: step.map((index) => 1 + (index % 13)) };
  const findings = Array(150).fill(data.findings[1]);
  const exhibits = findings.map((_, index) => ({ ...data.exhibits[1], id: index + 1, ...(index === 0 && { spikes }) }));
  const page = await open(madeUp("large", { ...data, findings, exhibits }).url);
  assert.equal(await spikesIn(page, "steps"), 65_000);
  assert.ok((await page.locator("canvas").count()) < 30);
  // The cards above fill in after the jump, and not every browser makes up for that.
  await page.evaluate(() => (document.body.style.overflowAnchor = "none"));
  await page.locator(".ranking a").nth(119).click();
  await page.waitForSelector(`#finding-119 ${picture("steps")} canvas`, { state: "attached" });
  await page.waitForSelector(`#finding-120 ${picture("steps")} canvas`);
  await eventually(async () => assert.ok(Math.abs((await page.locator("#finding-120").boundingBox()).y - 58) < 20));
});

browserTest("the slowest requests are listed with their causes", async (open) => {
  const page = await open(withRequests().url);
  const rows = await textsOf(page, ".requests tbody tr");
  assert.equal(rows.length, 10);
  assert.match(rows[0], /^request 81.*python-gc/s);
  assert.match(rows[3], /^request 118.*behind request 117/s);
});
