import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, PROGRAMS } from "./launch.mjs";

const tabs = new Map();
after(() => Promise.all([...tabs.values()].map((page) => page.context().browser().close())));

// One tab serves every test, since starting a renderer takes longer than most tests do.
async function openInTab(engine, faults, address, { expectedError, width = 1440 } = {}) {
  if (!tabs.has(engine)) tabs.set(engine, await (await launch(engine)).newPage({ hasTouch: engine === "chromium" }));
  const page = tabs.get(engine);
  page.setDefaultTimeout(15_000);
  if (page.url().startsWith("file:")) await page.evaluate(() => localStorage.clear());
  await page.goto("about:blank");
  await page.setViewportSize({ width, height: 1200 });
  await page.emulateMedia({ colorScheme: "light" });

  const isOwn = (url) => /^(file|data):/.test(url) || new URL(url).origin === new URL(address).origin;
  for (const event of ["request", "pageerror", "console"]) page.removeAllListeners(event);
  page.on("request", (request) => isOwn(request.url()) || faults.push(`request: ${request.url()}`));
  page.on("pageerror", (error) => expectedError?.test(error.stack) || faults.push(error.stack));
  page.on("console", (message) => {
    if (message.type() === "error" && !expectedError?.test(message.text())) faults.push(message.text());
  });
  await page.goto(address);
  await page.waitForSelector("main");
  return page;
}

/** `body` gets `open(address, options)`. Any error on a page fails the test, as does a request to anywhere else. */
export function browserTest(name, body, engines = Object.keys(PROGRAMS)) {
  for (const engine of engines) {
    test(`${engine}: ${name}`, { skip: !PROGRAMS[engine] && `there is no ${engine} on PATH` }, async (context) => {
      const faults = [];
      await body((address, options) => openInTab(engine, faults, address, options), context);
      assert.deepEqual(faults, []);
    });
  }
}

/** Retries until `check` stops throwing, as the page renders a moment after each input. */
export async function eventually(check) {
  for (let tries = 300; ; --tries) {
    try {
      return await check();
    } catch (error) {
      if (tries === 0) throw error;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
}

export const textsOf = (page, selector) => page.locator(selector).allTextContents();

export const shows = (page, selector, pattern) =>
  eventually(async () => assert.match((await textsOf(page, selector)).join("\n"), pattern));

/** Every time in a text, in milliseconds. */
export const timesIn = (text) =>
  [...text.matchAll(/(\d[\d.]*) (µs|ms|s)(?![a-z])/g)].map(
    ([, number, unit]) => number * { µs: 1e-3, ms: 1, s: 1e3 }[unit],
  );

/** The page shows three digits. */
export function assertTimes(text, expected) {
  const shown = timesIn(text);
  const fits =
    shown.length === expected.length && shown.every((ms, index) => Math.abs(ms - expected[index]) <= 0.0051 * ms);
  assert.ok(fits, `"${text}" should show ${expected}`);
}

/** All the text of each element, with a space between its parts. */
export const wordsOf = (page, selector) =>
  page.locator(selector).evaluateAll((elements) =>
    elements.map((element) =>
      [...element.childNodes]
        .map((child) => child.textContent)
        .join(" ")
        .replace(/\s+/g, " ")
        .trim(),
    ),
  );

/** Where a time lies in a chart, in the window. */
export async function pointIn(chart, ms, height = 0.8) {
  await chart.locator(".u-over").scrollIntoViewIfNeeded();
  const [start, end] = await chart.evaluate(({ dataset }) => [Number(dataset.start), Number(dataset.end)]);
  const box = await chart.locator(".u-over").boundingBox();
  return [Math.round(box.x + (box.width * (ms - start)) / (end - start)), Math.round(box.y + box.height * height)];
}

export async function dragOver(page, chart, fromMs, toMs) {
  await page.mouse.move(...(await pointIn(chart, fromMs)));
  await page.mouse.down();
  await page.mouse.move(...(await pointIn(chart, toMs)), { steps: 3 });
  await page.mouse.up();
}

/** For each column of a canvas, how many of its pixels between those heights hold a colour of the theme. */
export const columnsOf = (canvas, colour, [top, bottom] = [0, Infinity]) =>
  canvas.evaluate(
    (element, [name, from, to]) => {
      const wanted = parseInt(getComputedStyle(element).getPropertyValue(`--${name}`).trim().slice(1), 16);
      const { data, width } = element
        .getContext("2d")
        .getImageData(0, from, element.width, Math.min(to, element.height) - from);
      const columns = Array(width).fill(0);
      for (let at = 0; at < data.length; at += 4) {
        const rgb = (data[at] << 16) | (data[at + 1] << 8) | data[at + 2];
        if (rgb === wanted && data[at + 3] === 255) ++columns[(at / 4) % width];
      }
      return columns;
    },
    [colour, top, Math.min(bottom, 1e6)],
  );

/** How many separate runs of a canvas's columns hold it. */
export const patchesOf = async (canvas, colour, heights) =>
  (await columnsOf(canvas, colour, heights)).filter((count, column, all) => count > 0 && !all[column - 1]).length;
