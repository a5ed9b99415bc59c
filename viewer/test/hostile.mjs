import assert from "node:assert/strict";
import { browserTest, shows } from "./browser.mjs";
import { madeUp, profiled, recorded, RUNS } from "./pages.mjs";

const MARKUP = `</script><img src=x onerror="window.ran=1"><script>window.ran=1</script><!-- @DATA@ @TIMELINES@ $&`;

async function assertInert(page) {
  assert.equal(await page.evaluate(() => window.ran), undefined);
  assert.equal(await page.locator("img, #app script, a[href]:not([href^='#'])").count(), 0);
}

function spoilt(value) {
  const kept = ["kind", "severity", "layer", "part", "category", "began"];
  return JSON.parse(JSON.stringify(value), (key, one) =>
    typeof one === "string" && !kept.includes(key) ? MARKUP : one,
  );
}

browserTest("a kernel's name stays text on its way through coldtrace", async (open) => {
  const page = await open(`${profiled("hostile", [{ kernel: MARKUP, stall: 5000 }]).url}#kernels`);
  assert.equal(await page.locator("tbody th").evaluate((cell) => cell.title || cell.textContent), MARKUP);
  await page.locator("tbody a").click();
  await page.locator(".moment canvas").press("ArrowRight");
  await shows(page, ".selection", /^<.*>window.ran=1</);
  await assertInert(page);
});

browserTest("every string in the data stays text", async (open) => {
  const { data: real, timelines } = RUNS.hung();
  const data = spoilt(real);
  data.exhibits[1] = {
    ...data.exhibits[1],
    focus: undefined,
    live: { program: MARKUP, earlier_ids: [], window: "javascript:window.ran=1" },
  };
  const page = await open(`${madeUp("spoilt", data, spoilt(timelines)).url}#finding-1`);
  for (const part of [
    "h1",
    "option",
    ".answer",
    ".caveats",
    ".party",
    ".frames",
    ".waterfall",
    ".card h2",
    ".program",
    ".fix",
    ".selection",
  ]) {
    await shows(page, part, /<img src=x onerror/);
  }
  assert.ok((await page.title()).startsWith(MARKUP));
  await assertInert(page);
});

browserTest("the page's policy stops any other script, and its notices are kept", async (open) => {
  const { url, html } = recorded("demo");
  assert.match(html, /Jason Miller.*Leon Sorokin/s);
  const page = await open(url, { expectedError: /Content.Security.Policy/ });
  await page.evaluate(() => document.body.append(Object.assign(document.createElement("script"), { text: "ran=1" })));
  await assertInert(page);
});
