import { useRef, useState } from "preact/hooks";
import type { Row, Table } from "../data";
import { formatMs, formatRatio, grouped } from "../util/format";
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

const isText = (column: Column): column is "name" | "kind" => column === "name" || column === "kind";

const compare = (a: Row, b: Row, column: Column) =>
  isText(column) ? a[column].localeCompare(b[column]) : a[column] - b[column];

function matching(rows: Row[], query: string): Row[] {
  const words = query.toLowerCase().split(/\s+/);
  return rows.filter((row) => {
    const text = `${row.name} ${row.full_name ?? ""} ${row.kind}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

function TimeCell({ ms, median }: { ms: number; median: number }) {
  const far = median > 0 && ms >= 10 * median && ms >= 0.1;
  return (
    <td class={far ? "far" : undefined} title={far ? `${formatRatio(ms / median)} the median` : undefined}>
      {formatMs(ms)}
    </td>
  );
}

function TableRow({ row, mostMs }: { row: Row; mostMs: number }) {
  return (
    <tr>
      <th scope="row" class="text" title={row.full_name}>
        {row.name}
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

export function TimeTable({ table, noun }: { table: Table; noun: string }) {
  const [query, setQuery] = useState("");
  const [order, setOrder] = useState({ column: "total_ms" as Column, rising: false });
  const [limit, setLimit] = useState(FIRST_ROWS);
  const search = useRef<HTMLInputElement>(null);
  usePageKeys({ "/": () => search.current?.focus() });
  if (table.rows.length === 0) return <p class="verdict muted">This trace holds no times of {noun}.</p>;

  const rows = matching(table.rows, query).sort((a, b) => compare(a, b, order.column) * (order.rising ? 1 : -1));
  const mostMs = largest(table.rows.map((row) => row.total_ms)) || 1;
  const sortBy = (column: Column) =>
    setOrder({ column, rising: column === order.column ? !order.rising : isText(column) });
  return (
    <section class="times">
      <header>
        <input
          ref={search}
          type="search"
          placeholder={`Search ${noun}`}
          aria-label={`Search ${noun}`}
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
        <span class="muted" role="status">
          {grouped(rows.length)} of {grouped(table.rows.length)}
          {table.left_out > 0 && `; ${grouped(table.left_out)} with the least total time are left out`}
        </span>
        <span class="far">10× the median or more</span>
      </header>
      <div class="scroller" tabIndex={0} role="region" aria-label={`Times of ${noun}`}>
        <table>
          <thead>
            <tr>
              {(Object.keys(COLUMNS) as Column[]).map((column) => (
                <th
                  key={column}
                  scope="col"
                  class={isText(column) ? "text" : undefined}
                  aria-sort={column !== order.column ? undefined : order.rising ? "ascending" : "descending"}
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
