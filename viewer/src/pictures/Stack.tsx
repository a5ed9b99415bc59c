import type { Budget } from "../data";
import { formatMs, formatShare } from "../util/format";
import { sum } from "../util/numbers";
import { CATEGORIES, CATEGORY_NAMES } from "../util/tones";

export interface Part {
  id: string;
  name: string;
  tone: string;
  ms: number;
}

// Smaller parts of a budget are drawn, but not named.
const LEAST_NAMED = 0.005;

export const partsOf = (budget: Pick<Budget[number], "category" | "ms">[]): Part[] =>
  budget.map(({ category, ms }) => ({ id: category, name: CATEGORY_NAMES[category], tone: category, ms }));

export const inStackOrder = (parts: Part[]) =>
  parts.sort((a, b) => CATEGORIES.findIndex((one) => one === a.id) - CATEGORIES.findIndex((one) => one === b.id));

/** One bar, divided. `wholeMs` fills the width. */
export function StackBar({ parts, wholeMs = sum(parts.map(({ ms }) => ms)) }: { parts: Part[]; wholeMs?: number }) {
  return (
    <span class="stack">
      {parts
        .filter(({ ms }) => ms > 0)
        .map(({ id, name, tone, ms }) => (
          <span
            key={id}
            data-tone={tone}
            style={{ width: `${(ms / wholeMs) * 100}%` }}
            title={`${name}: ${formatMs(ms)}`}
          >
            {ms / wholeMs > 0.25 && name}
          </span>
        ))}
    </span>
  );
}

export function Stack({ parts, wholeMs, namesAll }: { parts: Part[]; wholeMs?: number; namesAll?: boolean }) {
  const total = sum(parts.map(({ ms }) => ms));
  return (
    <>
      <StackBar parts={parts} wholeMs={wholeMs} />
      <ul class="legend figures">
        {parts
          .filter(({ ms }) => ms > (namesAll ? 0 : LEAST_NAMED * total))
          .map(({ id, name, tone, ms }) => (
            <li key={id} class="key" data-tone={tone} data-part={id}>
              {name} <b>{formatMs(ms)}</b> {formatShare(ms / total)}
            </li>
          ))}
      </ul>
    </>
  );
}
