import assert from "node:assert/strict";
import { browserTest, eventually, patchesOf, shows, textsOf } from "./browser.mjs";
import { madeUp, recorded } from "./pages.mjs";

const spikeUrl = () => `${recorded("demo").url}#finding-2`;

async function viewOf(page, pane = "moment") {
  const canvas = page.locator(`.${pane} canvas[data-arrows]`);
  const [start, span, arrows] = await canvas.evaluate(({ dataset }) => [dataset.start, dataset.span, dataset.arrows]);
  return { canvas, start: Number(start), span: Number(span), arrows: Number(arrows), ...(await canvas.boundingBox()) };
}

browserTest("a moment has lanes, slices and arrows, beside a normal step", async (open) => {
  const page = await open(spikeUrl());
  await shows(page, ".moment .lanes", /Thread 2041 calls.*scheduler.*GPU 0 stream 7/);
  const [moment, normal] = [await viewOf(page), await viewOf(page, "normal")];
  assert.ok(moment.arrows > 0 && normal.arrows > 0);
  assert.equal(await patchesOf(moment.canvas, "tone-stall"), 1, "the thread's sleep");
  assert.ok((await patchesOf(normal.canvas, "tone-kernel")) > 0);
  assert.ok(normal.y === moment.y && normal.x > moment.x);

  await shows(page, ".normal .ruler", /0\.33 ms across magnified \d+×/);
  await page.getByRole("button", { name: "Same scale" }).click();
  await shows(page, ".normal .ruler", /same scale/);
  const matched = await viewOf(page, "normal");
  assert.ok(Math.abs(matched.span / matched.width / (moment.span / moment.width) - 1) < 0.01);
});

browserTest("buttons, keys, the wheel, a drag and a pinch change the range", async (open) => {
  const page = await open(spikeUrl());
  const whole = await viewOf(page);
  async function changes(action, expected) {
    const before = await viewOf(page);
    await action();
    await eventually(async () => assert.ok(expected(await viewOf(page), before), String(action)));
  }
  const narrower = (now, before) => now.span < before.span;
  const later = (now, before) => now.start > before.start && now.span === before.span;
  const [x, y] = [whole.x + whole.width / 2, whole.y + 40];

  await changes(() => page.locator(".moment").getByLabel("Zoom in").click(), narrower);
  await changes(() => whole.canvas.press("w"), narrower);
  await changes(() => whole.canvas.press("d"), later);
  await page.mouse.move(x, y);
  await changes(() => page.mouse.wheel(0, -100), narrower);
  await page.mouse.down();
  await changes(() => page.mouse.move(x - 60, y), later);
  await page.mouse.up();

  const session = await page.context().newCDPSession(page);
  const touch = (type, gap) =>
    session.send("Input.dispatchTouchEvent", {
      type,
      touchPoints: gap ? [-gap, gap].map((by) => ({ x: x + by, y })) : [],
    });
  await touch("touchStart", 20);
  await changes(() => touch("touchMove", 80), narrower);
  await touch("touchEnd");
  await changes(
    () => whole.canvas.press("0"),
    (now) => now.span === whole.span && now.start === whole.start,
  );
});

browserTest("the pointer and the keys give a slice's details", async (open) => {
  const page = await open(spikeUrl());
  const { canvas, width } = await viewOf(page, "normal");
  await canvas.hover({ position: { x: width / 2, y: 36 } });
  await shows(page, ".tooltip", /cudaDeviceSynchronize · 0\.2\d+ ms.*Thread 2041 calls/);

  await page.locator(".moment canvas").press("ArrowRight");
  await shows(page, ".selection", /^blocked · 13\.\d ms/);
  await canvas.click({ position: { x: width / 2, y: 36 } });
  await shows(page, ".selection", /^cudaDeviceSynchronize/);
  await canvas.press("ArrowLeft");
  await shows(page, ".selection", /^cu\w*LaunchKernel.*its work began/);
  await canvas.press("Enter");
  await shows(page, ".selection", /^filter\(float\*\).*stream 7.*submitted by/);
});

browserTest("overlapping slices get rows of their own", async (open) => {
  const { data } = recorded("demo");
  const slices = [0, 1, 2].map((index) => [index * 100, 500, index + 1, 0, 0, 0]);
  const lanes = [{ layer: "range", owner: 1, slices }];
  data.texts = ["", "first", "second", "third"];
  data.exhibits[0].moment = { at_ms: 0, length_ns: 700, focus_ns: [0, 700], left_out: 0, lanes };
  delete data.exhibits[0].normal;
  const page = await open(`${madeUp("overlap", data).url}#finding-1`);
  const { canvas, width } = await viewOf(page);
  for (const row of [0, 1, 2]) {
    await canvas.click({ position: { x: width / 2, y: 36 + 20 * row } });
    await shows(page, ".selection", new RegExp(`^${data.texts[row + 1]}`));
  }
  assert.deepEqual(await textsOf(page, ".normal"), []);
});
