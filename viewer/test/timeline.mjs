import assert from "node:assert/strict";
import { browserTest, columnsOf, eventually, patchesOf, shows, textsOf } from "./browser.mjs";
import { madeUp, profiled, recorded, RUNS, view } from "./pages.mjs";

const spikeUrl = () => `${recorded("demo").url}#finding-2`;

async function viewOf(page, pane = "moment") {
  const canvas = page.locator(`.${pane} canvas[data-arrows]`);
  const [start, span, arrows] = await canvas.evaluate(({ dataset }) => [dataset.start, dataset.span, dataset.arrows]);
  return { canvas, start: Number(start), span: Number(span), arrows: Number(arrows), ...(await canvas.boundingBox()) };
}

/** The heights of the row with that name. */
async function rowOf(page, name) {
  const index = (await textsOf(page, ".moment .lanes li span")).findIndex((text) => text.startsWith(name));
  assert.ok(index >= 0, name);
  return [24 + 22 * index, 46 + 22 * index];
}

browserTest(
  "a spike shows its whole step, with the critical path, beside a usual step on the same scale",
  async (open) => {
    const page = await open(spikeUrl());
    await shows(page, ".moment .lanes", /steps.*critical path.*Thread 2041 causes.*calls.*scheduler.*GPU 0 stream 7/);
    await shows(page, ".pane h4", /^Step 4,306 13.3 ms.*\nA usual step 0.222 ms/);
    const [moment, usual] = [await viewOf(page), await viewOf(page, "usual")];
    assert.ok(moment.arrows > 0 && usual.arrows > 0);
    assert.ok(usual.y === moment.y && usual.x > moment.x);
    assert.ok(Math.abs(usual.span / usual.width / (moment.span / moment.width) - 1) < 0.01);
    const path = await rowOf(page, "critical path");
    const blocked = (await columnsOf(moment.canvas, "tone-blocked", path)).filter(Boolean).length;
    assert.ok(Math.abs((blocked * moment.span) / moment.width - 13.05) < 0.2, "the sleep, less the kernel beside it");
    assert.equal(await patchesOf(usual.canvas, "tone-blocked", path), 0);
    assert.ok((await patchesOf(usual.canvas, "tone-gpu", path)) > 0);

    await page.getByRole("button", { name: "Same scale" }).click();
    await shows(page, ".usual .ruler", /magnified \d+×/);
  },
);

browserTest("buttons, keys, the wheel and a drag change the range", async (open) => {
  const page = await open(spikeUrl());
  const whole = await viewOf(page);
  async function changes(action, expected) {
    const before = await viewOf(page);
    await action();
    await eventually(async () => assert.ok(expected(await viewOf(page), before), String(action)));
  }
  const narrower = (now, before) => now.span < before.span;
  const later = (now, before) => now.start > before.start && now.span === before.span;

  await changes(() => page.locator(".moment").getByLabel("Zoom in").click(), narrower);
  await changes(() => whole.canvas.press("w"), narrower);
  await changes(() => whole.canvas.press("d"), later);
  await whole.canvas.hover({ position: { x: 400, y: 40 } });
  const box = await whole.canvas.boundingBox();
  const [x, y] = [Math.round(box.x + 400), Math.round(box.y + 40)];
  await changes(() => page.mouse.wheel(0, -100), narrower);
  await page.mouse.down();
  await changes(() => page.mouse.move(x - 60, y), later);
  await page.mouse.up();

  await changes(
    () => whole.canvas.press("0"),
    (now) => now.span === whole.span && now.start === whole.start,
  );
});

browserTest(
  "a pinch zooms",
  async (open) => {
    const page = await open(spikeUrl());
    const whole = await viewOf(page);
    const session = await page.context().newCDPSession(page);
    for (const [type, gaps] of [
      ["touchStart", [-20, 20]],
      ["touchMove", [-80, 80]],
      ["touchEnd", []],
    ]) {
      const touchPoints = gaps.map((by) => ({ x: whole.x + whole.width / 2 + by, y: whole.y + 40 }));
      await session.send("Input.dispatchTouchEvent", { type, touchPoints });
    }
    await eventually(async () => assert.ok((await viewOf(page)).span < whole.span / 2));
  },
  ["chromium"],
);

browserTest("edges lead from a wait to the kernel that ended it, to its launch, and back", async (open) => {
  const page = await open(`${recorded("demo").url}#timeline`);
  const { canvas, width } = await viewOf(page);
  const position = { x: width / 2, y: (await rowOf(page, "calls"))[0] + 10 };
  await canvas.hover({ position });
  await shows(page, ".tooltip", /cudaDeviceSynchronize · 0\.2\d+ ms.*Thread 2041 calls.*waited for filter/);
  await canvas.click({ position });
  await shows(page, ".selection", /^cudaDeviceSynchronize/);
  await canvas.press("Enter");
  await shows(page, ".selection", /^filter\(float\*\).*stream 7.*submitted by/);
  await page.locator("button.edge").click();
  await shows(page, ".selection", /^cu\w*LaunchKernel.*its work began/);
  await canvas.press("Enter");
  await shows(page, ".selection", /^filter/);
});

browserTest("a stream's wait leads to the record of its event", async (open) => {
  const { url, data } = view("real/recordings/stream_pipeline.0.full.ctrace");
  const { worst_at_ms: start, worst_ms: length } = data.calls.rows.find(({ kind }) => kind === "stream-wait");
  const page = await open(`${url}#timeline/0/${start}/${start + length}`);
  const { canvas, width } = await viewOf(page);
  await canvas.click({ position: { x: width / 2, y: (await rowOf(page, "calls"))[0] + 10 } });
  await shows(page, ".selection", /StreamWaitEvent.*waits for the work up to cu\w*EventRecord/);
});

browserTest("a launch leads to its kernel, however far the GPU lags", async (open) => {
  const page = await open(`${profiled("lagging", [{ lag: 5e6 }]).url}#timeline/0/30/30.01`);
  const { canvas } = await viewOf(page);
  await canvas.press("ArrowRight");
  await shows(page, ".selection", /^cudaLaunchKernel.*its work began 5 s later/);
  await canvas.press("Enter");
  await shows(page, ".selection", /^scale.*5 s earlier/);
  assert.ok(Math.abs((await viewOf(page)).start - 5030) < 1);
  await shows(page, ".moment .lanes", /stream 7/);
});

browserTest("zoomed out, a GPU looks as busy as it was", async (open) => {
  const { url, data } = RUNS.server();
  const page = await open(`${url}#timeline/0/1300/1450`);
  const { canvas, width } = await viewOf(page);
  const [top, bottom] = await rowOf(page, "stream");
  const painted = (await columnsOf(canvas, "tone-gpu", [top, bottom])).reduce((a, b) => a + b) / ((17 * width) / 1.2);
  const { start_ms, bin_ms, busy } = data.processes[0].gpu_load;
  const bins = busy.slice((1300 - start_ms) / bin_ms, (1450 - start_ms) / bin_ms);
  const share = bins.reduce((a, b) => a + b) / bins.length / 1000;
  assert.ok(share < 0.15 && Math.abs(painted - share) < 0.06, `${painted} painted, ${share} busy`);
});

browserTest("overlapping slices get rows of their own", async (open) => {
  const { data } = recorded("F1-launch");
  const texts = ["", "first", "second", "third"];
  const lanes = [[{ layer: "range", owner: 1, device: 0, slices: [0, 1, 2].flatMap((style) => [1e5, 5e5, style, 0]) }]];
  const page = await open(
    `${madeUp("overlap", data, { texts, styles: [1, 2, 3].map((label) => [label, 0, 0]), lanes }).url}#timeline/0/0.1/0.8`,
  );
  const { canvas, width } = await viewOf(page);
  for (const row of [0, 1, 2]) {
    await canvas.click({ position: { x: width / 2, y: 36 + 22 * row } });
    await shows(page, ".selection", new RegExp(`^${texts[row + 1]}`));
  }
});
