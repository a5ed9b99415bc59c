// Prints a row for each browser: node bench.mjs PAGE.html. Each figure is the median of five loads.
import { pathToFileURL } from "node:url";
import { launch, PROGRAMS } from "./launch.mjs";

const LOADS = 5;
const ZOOM_STEPS = 30;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Runs in the page before its own script. It notes when the first frame with all its charts is done. */
function watchFirstPaint() {
  const check = () => {
    const charts = document.querySelectorAll(".panel .chart");
    if (charts.length === 0 || [...charts].some((chart) => !chart.querySelector("canvas")))
      requestAnimationFrame(check);
    else requestAnimationFrame(() => (window.paintedAt = performance.now()));
  };
  requestAnimationFrame(check);
}

/** Opens the usual step, and zooms out to the whole run and back in, one step in each frame. */
async function openAndZoom(steps) {
  const frame = () => new Promise(requestAnimationFrame);
  const start = performance.now();
  location.hash = "timeline";
  while (!document.querySelector("canvas[data-arrows]")) await frame();
  await frame();
  const opened = performance.now() - start;
  const frames = [];
  for (const key of [...Array(steps).fill("s"), ...Array(steps).fill("w")]) {
    const before = performance.now();
    document
      .querySelector(".moment canvas")
      .dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
    await frame();
    frames.push(performance.now() - before);
  }
  return { opened, frames };
}

for (const engine of Object.keys(PROGRAMS).filter((name) => PROGRAMS[name])) {
  const browser = await launch(engine);
  const loads = [];
  for (let load = 0; load < LOADS; ++load) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 1000 } });
    await page.addInitScript(watchFirstPaint);
    await page.goto(pathToFileURL(process.argv[2]).href);
    await page.waitForFunction(() => window.paintedAt);
    const painted = await page.evaluate(() => window.paintedAt);
    const { opened, frames } = await page.evaluate(openAndZoom, ZOOM_STEPS);
    loads.push([painted / 1000, opened / 1000, median(frames), Math.max(...frames)]);
    await page.close();
  }
  await browser.close();
  console.log(
    [engine, ...[2, 2, 0, 0].map((digits, column) => median(loads.map((load) => load[column])).toFixed(digits))].join(
      " | ",
    ),
  );
}
