import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { browserTest, shows, textsOf } from "./browser.mjs";
import { htmlWith, recorded } from "./pages.mjs";

/** The demo's findings in the given order, as `coldtrace serve` would give them. */
function liveView(order, processes, dropped = 0) {
  const { data } = recorded("demo");
  const last_seen_at = new Date(Date.now() - 130_000).toISOString();
  const exhibitOf = ({ id, process, place, notes, spikes }) => {
    const live = { program: "demo (pid 7)", last_seen_at, earlier_ids: [id + 100], window: `window?finding=${id}` };
    return { id, process, place, notes, spikes, live };
  };
  const report = { ...data.report, findings: order.map((index) => data.report.findings[index]) };
  const exhibits = order.map((index) => exhibitOf(data.exhibits[index]));
  const live = { processes, watched: processes, dropped };
  return { ...data, live, report, exhibits, leading: [...order.keys()], calls: undefined, kernels: undefined };
}

browserTest("the live page follows the service, and says when it falls silent", async (open, context) => {
  let view = liveView([0, 1], 1);
  const server = createServer((request, response) => {
    if (!view) return response.writeHead(503).end();
    if (request.url === "/view.json") return response.end(JSON.stringify(view));
    return response.setHeader("Content-Type", "text/html").end(htmlWith(view));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.after(() => server.close());

  const page = await open(`http://127.0.0.1:${server.address().port}/#finding-102`, { expectedError: /503/ });
  await shows(page, ".live", /watching 1 process$/);
  await shows(page, ".chosen .facts", /demo \(pid 7\).*last seen 2 minutes ago$/);
  await page.waitForSelector(".panel.steps canvas");
  assert.deepEqual(await textsOf(page, ".top nav a, .new"), []);

  view = liveView([1, 2, 0], 3, 1200);
  await shows(page, ".live", /watching 3 processes · 1,200 events dropped/);
  await shows(page, ".card:has(.new) h2", /^Misaligned[^\n]*$/);
  assert.match(await page.title(), /^\(1 new\)/);
  await shows(page, ".chosen header", /^1Periodic spike/);
  assert.equal(await page.locator(".chosen a.open").getAttribute("href"), "window?finding=2");

  view = undefined;
  await shows(page, ".live", /not answering/);
  assert.equal(await page.locator(".card").count(), 3);

  view = liveView([], 0);
  await shows(page, ".live", /watching 0 processes/);
  await shows(page, "main", /no longer listed.*No process is being watched/);
});

browserTest("the live page follows the service with the token in its address", async (open, context) => {
  const server = createServer((request, response) => {
    if (request.headers.authorization !== `Basic ${btoa("me:token")}`)
      return response.writeHead(401, { "WWW-Authenticate": 'Basic realm="coldtrace"' }).end();
    if (request.url === "/view.json") return response.end(JSON.stringify(liveView([0], 2)));
    return response.setHeader("Content-Type", "text/html").end(htmlWith(liveView([0], 1)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.after(() => server.close());

  const page = await open(`http://me:token@127.0.0.1:${server.address().port}/`);
  await shows(page, ".live", /watching 2 processes/);
});
