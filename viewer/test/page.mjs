import assert from "node:assert/strict";
import { browserTest, eventually, patchesOf, shows } from "./browser.mjs";
import { inNotebook, recorded, RUNS } from "./pages.mjs";

const isDark = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);

browserTest("keys, links and the back button choose findings", async (open) => {
  const page = await open(recorded("demo").url);
  assert.equal(await page.locator(".timeline").count(), 0);
  await page.keyboard.press("j");
  await shows(page, ".chosen:focus h2", /^Periodic spike/);
  await page.keyboard.press("j");
  await shows(page, ".chosen:focus h2", /^First call/);
  await page.locator("#finding-3 .open").press("Enter");
  await page.waitForSelector("#finding-3 .moment canvas:focus");
  assert.match(page.url(), /#finding-3$/);
  await page.evaluate(() => history.back());
  await page.waitForSelector("#finding-1 .timeline");
  await page.keyboard.press("Escape");
  await page.waitForSelector(".timeline", { state: "detached" });
  await page.keyboard.press("?");
  await page.waitForSelector("dialog[open]");
  await page.goto(`${recorded("demo").url}#finding-99`);
  await shows(page, "main [role=status]", /not on this page/);
});

browserTest("Tab reaches every view with a visible focus, and the keys open a step from a chart", async (open) => {
  const page = await open(RUNS.hung().url);
  const reached = new Set();
  while (!reached.has("Findings")) {
    await page.keyboard.press("Tab");
    const [outline, section] = await page.evaluate(() => [
      getComputedStyle(document.activeElement).outlineStyle,
      document.activeElement.closest("section")?.ariaLabel,
    ]);
    assert.equal(outline, "solid");
    reached.add(section);
  }
  for (const section of ["Where the time went", "Who waits for whom", "Ranks over time", "Steps over time", "Start-up"])
    assert.ok(reached.has(section), section);

  const chart = page.locator(".job .chart");
  for (const key of ["ArrowRight", "ArrowDown", "ArrowDown", "End"]) await chart.press(key);
  await shows(page, ".tooltip", /^rank 2 at/);
  await chart.press("Enter");
  await shows(page, ".account option:checked", /rank 2/);
  await page.waitForSelector(".moment canvas:focus");
});

browserTest("the theme can be switched, canvases too", async (open) => {
  const page = await open(`${recorded("demo").url}#finding-2`);
  for (const dark of [true, false]) {
    await page.keyboard.press("t");
    await eventually(async () => assert.equal(await isDark(page), dark));
    await eventually(async () => assert.equal(await patchesOf(page.locator(".moment canvas"), "tone-blocked"), 1));
    await eventually(async () => assert.equal(await patchesOf(page.locator(".panel.steps canvas"), "tone-blocked"), 9));
  }
});

browserTest(
  "the theme follows the system",
  async (open) => {
    const page = await open(recorded("demo").url);
    await page.emulateMedia({ colorScheme: "dark" });
    await eventually(async () => assert.ok(await isDark(page)));
  },
  ["chromium"],
);

browserTest("nothing reaches past a window of 400 pixels", async (open) => {
  for (const [run, anchor, sign] of [
    [recorded("F8"), "finding-4", "#finding-4 canvas[data-arrows]"],
    [recorded("F8"), "kernels", "table"],
    [recorded("S4"), "finding-1", "#finding-1 .usual canvas"],
    [RUNS.server(), "findings", ".requests"],
    [RUNS.hung(), "findings", ".job canvas"],
    [RUNS.loader(), "timeline", ".budgets"],
  ]) {
    const page = await open(`${run.url}#${anchor}`, { width: 400 });
    await page.waitForSelector(sign);
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 400, anchor);
  }
});

browserTest("the page works in a notebook's frame", async (open) => {
  const page = await open(inNotebook("recordings/demo.ctrace"));
  const frame = page.frameLocator("iframe");
  await frame.getByRole("link", { name: "Kernels" }).click();
  await frame.locator("tbody a").first().click();
  await frame.locator(".moment canvas[data-arrows]").waitFor();
});
