import { useMemo, useRef, useState } from "preact/hooks";
import { type RangeRow, tableIn, type TableName } from "../model/rows";
import { usePage } from "../page/context";
import { FullRange } from "../page/FullRange";
import { go, timelineAnchor } from "../page/route";
import { formatMs, formatRatio, formatSpan, grouped } from "../util/format";
import { usePageKeys } from "../util/hooks";
import { largest } from "../util/numbers";

const COLUMNS = {
  name: "Name",
  kind: "Kind",
  first_ms: "First",
  median_ms: "Median",
  p99_ms: "p99",
  worst_ms: "Worst",
  count: "Count",
  total_ms: "Total",
};
type Column = keyof typeof COLUMNS;

const FIRST_ROWS = 200;

/** It outlives the table, so that it is still there after a visit to another tab. */
export interface TableView {
  query: string;
  column: Column;
  rising: boolean;
}

export const FIRST_TABLE_VIEW: TableView = { query: "", column: "total_ms", rising: false };

const isText = (column: Column): column is "name" | "kind" => column === "name" || column === "kind";

const compare = (a: RangeRow, b: RangeRow, column: Column) =>
  isText(column) ? a[column].localeCompare(b[column]) : (a[column] ?? 0) - (b[column] ?? 0);

function matching(rows: RangeRow[], query: string): RangeRow[] {
  const words = query.toLowerCase().split(/\s+/);
  return rows.filter((row) => {
    const text = `${row.name} ${row.full_name ?? ""} ${row.kind}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

function TimeCell({ ms, median = 0 }: { ms?: number; median?: number }) {
  if (ms === undefined) return <td class="muted">–</td>;
  const far = median > 0 && ms >= 10 * median && ms >= 0.1;
  return (
    <td class={far ? "far" : undefined} title={far ? `${formatRatio(ms / median)} the median` : undefined}>
      {formatMs(ms)}
    </td>
  );
}

function TableRow({ row, mostMs }: { row: RangeRow; mostMs: number }) {
  const anchor = timelineAnchor(row.worst_process, {
    start_ms: row.worst_at_ms,
    end_ms: row.worst_at_ms + row.worst_ms,
  });
  return (
    <tr class="opens" onClick={() => getSelection()?.isCollapsed && go(anchor)}>
      <th scope="row" class="text" title={row.full_name}>
        <a href={`#${anchor}`}>{row.name}</a>
      </th>
      <td class="text muted">{row.kind}</td>
      {[row.first_ms, row.median_ms, row.p99_ms, row.worst_ms].map((ms, index) => (
        <TimeCell key={index} ms={ms} median={row.median_ms} />
      ))}
      <td>{grouped(row.count)}</td>
      <td class="total" style={{ "--share": `${(row.total_ms / mostMs) * 100}%` }}>
        {formatMs(row.total_ms)}
      </td>
    </tr>
  );
}

export function TimeTable({
  name,
  view,
  setView,
}: {
  name: TableName;
  view: TableView;
  setView: (view: TableView) => void;
}) {
  const { data, range } = usePage();
  const [limit, setLimit] = useState(FIRST_ROWS);
  const search = useRef<HTMLInputElement>(null);
  const { rows: all, roundedTo } = useMemo(() => tableIn(data, name, range), [data, name, range]);
  usePageKeys({ "/": () => search.current?.focus() });
  const table = data[name]!;

  const rows = matching(all, view.query).sort((a, b) => compare(a, b, view.column) * (view.rising ? 1 : -1));
  const mostMs = largest(all.map((row) => row.total_ms)) || 1;
  const sortBy = (column: Column) =>
    setView({ ...view, column, rising: column === view.column ? !view.rising : isText(column) });
  const binned = table.rows.filter((row) => row.bins).length;
  return (
    <section class="panel times">
      <header>
        <input
          ref={search}
          type="search"
          placeholder={`Search ${name}`}
          aria-label={`Search ${name}`}
          value={view.query}
          onInput={(event) => setView({ ...view, query: event.currentTarget.value })}
        />
        <span class="muted" role="status">
          {grouped(rows.length)} of {grouped(all.length)},{" "}
          {range ? `begun in ${formatSpan(roundedTo ?? range)}` : "over the whole run"}
          {data.processes.length > 1 && ", in all processes"}
          {table.left_out > 0 && `; ${grouped(table.left_out)} with the least total time are left out`}
        </span>
        <span class="hint">
          A row opens its worst case. <span class="far">10× the median or more</span>
        </span>
      </header>
      {roundedTo && (
        <p class="left-out">
          For this range the page has only totals
          {binned < table.rows.length && `, and only for the ${binned} costliest rows`}. For all figures:{" "}
          <FullRange span={range!} />
        </p>
      )}
      <div class="scroller" tabIndex={0} role="region" aria-label={`Times of ${name}`}>
        <table>
          <thead>
            <tr>
              {(Object.keys(COLUMNS) as Column[]).map((column) => (
                <th
                  key={column}
                  scope="col"
                  class={isText(column) ? "text" : undefined}
                  aria-sort={column !== view.column ? undefined : view.rising ? "ascending" : "descending"}
                >
                  <button onClick={() => sortBy(column)}>{COLUMNS[column]}</button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, limit).map((row, index) => (
              <TableRow key={index} row={row} mostMs={mostMs} />
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > limit && <button onClick={() => setLimit(Infinity)}>Show all {grouped(rows.length)}</button>}
    </section>
  );
}
