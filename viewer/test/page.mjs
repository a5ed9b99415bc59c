import assert from "node:assert/strict";
import { browserTest, eventually, patchesOf, shows, textsOf } from "./browser.mjs";
import { recorded } from "./pages.mjs";

const lists = (page, names) => eventually(async () => assert.deepEqual(await textsOf(page, "tbody th"), names));

browserTest("tables sort and search", async (open) => {
  const { url, data } = recorded("demo");
  const page = await open(`${url}#calls`);
  const namesBy = (column) => data.calls.rows.toSorted((a, b) => b[column] - a[column]).map((row) => row.name);
  await lists(page, namesBy("total_ms"));
  await page.getByRole("button", { name: "Worst" }).click();
  await lists(page, namesBy("worst_ms"));
  await page.keyboard.press("Enter");
  await lists(page, namesBy("worst_ms").reverse());

  await page.keyboard.press("3");
  await shows(page, "tbody", /gather/);
  await page.keyboard.press("/");
  await page.keyboard.type("FILT 1");
  await lists(page, []);
  await page.keyboard.press("Backspace");
  await lists(page, ["filter(float*)"]);
});

browserTest("keys, links and the back button choose findings", async (open) => {
  const page = await open(recorded("demo").url);
  assert.equal(await page.locator(".timeline").count(), 0);
  await page.keyboard.press("Tab");
  assert.equal(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), "solid");
  await page.keyboard.press("j");
  await shows(page, ".chosen:focus h2", /^First call/);
  await page.keyboard.press("j");
  await shows(page, ".chosen:focus h2", /^Periodic spike/);
  await page.locator("#finding-3 .open").press("Enter");
  await page.waitForSelector("#finding-3 .moment canvas:focus");
  assert.match(page.url(), /#finding-3$/);
  await page.goBack();
  await page.waitForSelector("#finding-2 .timeline");
  await page.keyboard.press("Escape");
  await page.waitForSelector(".timeline", { state: "detached" });
  await page.keyboard.press("?");
  await page.waitForSelector("dialog[open]");
  await page.goto(`${recorded("demo").url}#finding-99`);
  await shows(page, "main [role=status]", /not on this page/);
});

browserTest("the theme follows the system until it is switched, canvases too", async (open) => {
  const page = await open(`${recorded("demo").url}#finding-2`, { colorScheme: "dark" });
  const isDark = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
  async function becomes(dark) {
    await eventually(async () => assert.equal(await isDark(), dark));
    await eventually(async () => assert.equal(await patchesOf(page.locator(".moment canvas"), "tone-stall"), 1));
    await eventually(async () => assert.equal(await patchesOf(page.locator(".chart canvas").first(), "spike"), 9));
  }
  await becomes(true);
  await page.emulateMedia({ colorScheme: "light" });
  await becomes(false);
  await page.getByLabel("Dark theme").click();
  await becomes(true);
});

browserTest("nothing reaches past a narrow window", async (open) => {
  for (const [name, anchor, sign] of [
    ["F8", "finding-4", "#finding-4 canvas[data-arrows]"],
    ["F8", "kernels", "table"],
    ["S4", "finding-1", "#finding-1 .chart canvas"],
  ]) {
    const { url } = recorded(name);
    const page = await open(url, { width: 375 });
    await page.goto(`${url}#${anchor}`);
    await page.waitForSelector(sign);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375, anchor);
  }
});
