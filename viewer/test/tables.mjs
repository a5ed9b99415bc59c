import assert from "node:assert/strict";
import { assertTimes, browserTest, dragOver, eventually, shows, textsOf, wordsOf } from "./browser.mjs";
import { largeJob, query, recorded, reportOf, RUNS, view } from "./pages.mjs";

const SOURCES = {
  calls: "(SELECT api AS name, * FROM calls WHERE NOT is_nested)",
  kernels: "(SELECT coalesce(name, kind) AS name, start_ns, duration_ns FROM device_ops)",
};

const lists = (page, names) => eventually(async () => assert.deepEqual(await textsOf(page, "tbody th"), names));

/** By the SQLite export: each name's first, median, p99, worst and total time, and its count. */
function expectedRows(run, table, [from, to] = [-1e9, 1e9]) {
  const rows = query(
    run,
    `SELECT name, json_group_array(duration_ns / 1e6) FROM (SELECT * FROM ${SOURCES[table]}
    WHERE start_ns >= ${from * 1e6} AND start_ns < ${to * 1e6} ORDER BY start_ns) GROUP BY name ORDER BY sum(duration_ns) DESC`,
  );
  return rows.map(([, list]) => {
    const times = JSON.parse(list);
    const at = (share) => times.toSorted((a, b) => a - b)[Math.ceil(share * times.length) - 1];
    return { times: [times[0], at(0.5), at(0.99), at(1), times.reduce((a, b) => a + b)], count: times.length };
  });
}

const assertRows = (page, expected) =>
  eventually(async () => {
    assert.deepEqual(
      await textsOf(page, "tbody td:nth-last-child(2)"),
      expected.map(({ count }) => count.toLocaleString("en-US")),
    );
    const cells = await page.locator("tbody tr").evaluateAll((rows) =>
      rows.map((row) =>
        [...row.cells]
          .slice(2)
          .map((cell) => cell.textContent)
          .join(" | "),
      ),
    );
    cells.forEach((text, row) => assertTimes(text, expected[row].times));
  });

for (const table of ["calls", "kernels"]) {
  browserTest(`the table of ${table} equals the SQLite export, for the whole run and for a range`, async (open) => {
    const run = RUNS.loader();
    const page = await open(`${run.url}#${table}`);
    await assertRows(page, expectedRows(run, table));
    const names = await textsOf(page, "tbody th");
    assert.equal(new Set(names).size, names.length);

    // Three steps, chosen with the keys.
    const { start_ms, end_ms, warm_from } = run.data.processes[0].single_steps;
    const chart = page.locator(".panel.steps .chart");
    for (const key of ["Home", "Shift+ArrowRight", "Shift+ArrowRight"]) await chart.press(key);
    await shows(page, ".selected", /3 steps of/);
    await assertRows(page, expectedRows(run, table, [start_ms[warm_from], end_ms[warm_from + 2]]));
    await chart.press("Escape");
    await shows(page, ".times [role=status]", /over the whole run/);
  });
}

browserTest("where slices are left out, a range has exact totals for the times that it names", async (open) => {
  const run = largeJob();
  const page = await open(`${run.url}#calls`);
  const { bin_ms } = run.data.calls;
  await dragOver(page, page.locator(".panel.steps .chart"), 20.5 * bin_ms, 59.5 * bin_ms);
  await shows(page, ".times .left-out", /only totals.*--from/);
  const rows = query(
    run,
    `SELECT count(*) FROM calls WHERE start_ns >= ${20e6 * bin_ms} AND start_ns < ${60e6 * bin_ms} GROUP BY api ORDER BY sum(duration_ns) DESC`,
  );
  assert.deepEqual(
    await textsOf(page, "tbody td:nth-last-child(2)"),
    rows.map(([count]) => count.toLocaleString("en-US")),
  );
});

browserTest("search and sort outlast a visit to another tab, and a row opens its worst case", async (open) => {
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
  await page.getByRole("link", { name: "Calls" }).click();
  await lists(page, namesBy("worst_ms").reverse());
  await page.getByRole("link", { name: "Kernels" }).click();
  await lists(page, ["filter(float*)"]);

  await page.locator("tbody td").first().click();
  await page.locator(".moment canvas:focus").press("ArrowRight");
  await shows(page, ".selection", /^filter/);
  assertTimes((await wordsOf(page, ".selection b"))[0], [
    data.kernels.rows.find(({ name }) => name === "filter(float*)").worst_ms,
  ]);
});

browserTest("at level light, the kernels are the report's sampled ones", async (open) => {
  const run = view("real/recordings/cupy_spectra.0.light.ctrace");
  const page = await open(`${run.url}#kernels`);
  assertTimes(
    (await textsOf(page, ".sampled tbody td:nth-child(3)")).join(" "),
    reportOf(run).steps[0].kernels.map(({ ms }) => ms),
  );
});
