import type { ComparisonData } from "../data";
import { costOf } from "../findings/entry";
import { Caveats } from "../page/Caveats";
import { Header } from "../page/Header";
import { inStackOrder, partsOf, Stack } from "../pictures/Stack";
import { capitalised, counted, formatMs, formatSite } from "../util/format";
import { sum } from "../util/numbers";
import { ThemeContext, useTheme } from "../util/theme";
import { Distributions } from "./Distributions";

type Comparison = ComparisonData["comparison"];

const MEASURES = { mean: "Mean", p50: "Median", p99: "p99", per_second: "A second", startup: "Start-up" };
const SEVERITIES = { faster: "good", slower: "error", same: "info", unclear: "warning" };

function Budgets({ data }: { data: ComparisonData }) {
  const sides = (["before", "after"] as const).map((side) => {
    const parts = inStackOrder(
      partsOf(data.comparison.budget.map((part) => ({ category: part.category, ms: part[`${side}_ms`] }))),
    );
    return { side, parts, ms: sum(parts.map(({ ms }) => ms)) };
  });
  if (data.comparison.budget.length === 0) return null;
  return (
    <section class="panel">
      <header>
        <h2>A {data.unit}'s budget</h2>
      </header>
      {sides.map(({ side, parts, ms }) => (
        <figure key={side} data-picture={side}>
          <figcaption>
            {capitalised(side)} <b>{formatMs(ms)}</b> <span class="legend">{data[side].name}</span>
          </figcaption>
          <Stack parts={parts} wholeMs={Math.max(...sides.map((one) => one.ms))} />
        </figure>
      ))}
    </section>
  );
}

function Table({ name, title, heads, rows }: { name: string; title: string; heads: string[]; rows: string[][] }) {
  if (rows.length === 0) return null;
  return (
    <section class={`panel changes ${name}`}>
      <header>
        <h2>{title}</h2>
      </header>
      <div class="scroller" tabIndex={0} role="region" aria-label={title}>
        <table>
          <thead>
            <tr>
              {heads.map((head, column) => (
                <th key={column}>{head}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, index) => (
              <tr key={index}>
                {row.map((cell, column) => (
                  <td key={column}>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}

function figureRow({ what, before, after, ratio, low, high, verdict }: Comparison["changes"][number]): string[] {
  const format = what === "per_second" ? (rate: number) => String(Number(rate.toPrecision(3))) : formatMs;
  return [
    MEASURES[what],
    format(before),
    format(after),
    `${ratio.toFixed(2)}× [${low.toFixed(2)}, ${high.toFixed(2)}]`,
    verdict,
  ];
}

function findingRow({ change, before, after }: Comparison["findings"][number]): string[] {
  const { title, site } = (before ?? after)!;
  return [
    title + (site ? `, at ${formatSite(site)}` : ""),
    change,
    before ? costOf(before) : "–",
    after ? costOf(after) : "–",
  ];
}

export function ComparisonApp({ data }: { data: ComparisonData }) {
  const [theme, toggleTheme] = useTheme();
  const { verdict, reason, changes, findings, surroundings } = data.comparison;
  const changed = findings.filter(
    ({ change, before, after }) => change !== "same" && [before, after].some((one) => one && one.severity !== "info"),
  );
  const caveats = (["before", "after"] as const).flatMap((side) =>
    data[side].caveats.map((caveat) => `${capitalised(side)}: ${caveat}`),
  );
  return (
    <ThemeContext.Provider value={theme}>
      <Header title={data.title} toggleTheme={toggleTheme} />
      <main>
        <p class={`answer large ${SEVERITIES[verdict]}`}>
          <b>{data.verdict}</b> {reason && !data.verdict.includes(reason) && <span>{reason}</span>}
        </p>
        <Caveats caveats={caveats} />
        <div class="panels">
          <Budgets data={data} />
          <Distributions data={data} />
          <Table
            name="measures"
            title="The figures"
            heads={["", "Before", "After", "Ratio, with its 95% interval", "Verdict"]}
            rows={changes.map(figureRow)}
          />
          <Table
            name="findings"
            title="Troubles that changed"
            heads={["", "Change", "Lost before", "Lost after"]}
            rows={changed.map(findingRow)}
          />
          <Table
            name="environment"
            title="What else differs"
            heads={["", "Before", "After"]}
            rows={surroundings.map(({ what, before = "–", after = "–" }) => [what, before, after])}
          />
        </div>
        {data.findings_left_out > 0 && (
          <p class="muted">
            This page leaves out {counted(data.findings_left_out, "finding")}. <code>coldtrace compare --json</code> has
            them all.
          </p>
        )}
      </main>
    </ThemeContext.Provider>
  );
}
