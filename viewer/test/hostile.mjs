import assert from "node:assert/strict";
import { browserTest, shows } from "./browser.mjs";
import { madeUp, profiled, recorded } from "./pages.mjs";

const MARKUP = `</script><img src=x onerror="window.ran=1"><script>window.ran=1</script><!-- @DATA@ $&`;

async function assertInert(page) {
  assert.equal(await page.evaluate(() => window.ran), undefined);
  assert.equal(await page.locator("img, #app script, a:not([href^='#'])").count(), 0);
}

browserTest("a kernel's name stays text on its way through coldtrace", async (open) => {
  const page = await open(`${profiled("hostile", [{ kernel: MARKUP, stall: 5000 }]).url}#kernels`);
  assert.equal(await page.locator("tbody th").evaluate((cell) => cell.title || cell.textContent), MARKUP);
  await assertInert(page);
});

browserTest("every string in the data stays text", async (open) => {
  const kept = ["kind", "severity", "layer"];
  const spoil = (key, value) => (typeof value === "string" && !kept.includes(key) ? MARKUP : value);
  const data = JSON.parse(JSON.stringify({ ...recorded("demo").data, caveats: [""] }), spoil);
  data.exhibits[0] = { ...data.exhibits[0], moment: undefined, window: "javascript:window.ran=1" };
  const page = await open(`${madeUp("spoilt", data).url}#finding-2`);
  const canvas = page.locator(".normal canvas[data-arrows]");
  await canvas.click({ position: { x: 150, y: 36 } });
  await canvas.hover({ position: { x: 151, y: 36 } });
  for (const part of ["h1", ".caveats", ".card h2", ".fix", ".bars .label", ".tooltip", ".selection"]) {
    await shows(page, part, /<img src=x onerror/);
  }
  assert.ok((await page.title()).startsWith(MARKUP));
  await assertInert(page);
});

browserTest("the page's policy stops any other script, and its notices are kept", async (open) => {
  const { url, html } = recorded("demo");
  assert.match(html, /Jason Miller.*Leon Sorokin/s);
  const page = await open(url, { expectedError: /Content Security Policy/ });
  await page.evaluate(() => document.body.append(Object.assign(document.createElement("script"), { text: "ran=1" })));
  await assertInert(page);
});
