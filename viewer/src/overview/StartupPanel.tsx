import type { PageData } from "../data";
import { usePage } from "../page/context";
import { timelineAnchor } from "../page/route";
import { formatMs, formatShare } from "../util/format";
import { sum } from "../util/numbers";
import type { Tone } from "../util/tones";

type Part = PageData["report"]["startup"][number]["parts"][number];

const LEAST_SHOWN = 0.005;
const TONES: Partial<Record<Part["part"], Tone>> = {
  interpreter: "host",
  imports: "host",
  host: "host",
  read: "input",
  upload: "copy",
  peers: "collective",
  gpu: "gpu",
  tracer: "tracer",
  unknown: "unknown",
};

/** The bin by which a tenth of a part's time has gone. */
function onsetOf(when: number[]): number {
  let left = sum(when) / 10;
  return when.findIndex((share) => (left -= share) <= 0);
}

/** Its height in each bin is the part's share of that bin. */
function When({ when }: { when: number[] }) {
  const outline = when.map((share) => `V${share > 0 ? 99 - Math.max(share, 8) : 99}h1`).join("");
  return (
    <svg viewBox={`0 0 ${when.length} 99`} preserveAspectRatio="none" aria-hidden="true">
      <path d={`M0 99${outline}V99z`} />
    </svg>
  );
}

export function StartupPanel({ index }: { index: number }) {
  const { data } = usePage();
  const {
    life,
    startup: { parts: drawn, fixes },
  } = data.processes[index]!;
  const { ms, first_step_ms, parts } = data.report.startup[index]!;
  if (ms <= 0) return null;
  const rows = parts
    .map((part, position) => ({ ...part, words: drawn[position]!.words, when: drawn[position]!.when ?? [] }))
    .filter((row) => row.ms >= LEAST_SHOWN * ms)
    .sort((a, b) => onsetOf(a.when) - onsetOf(b.when));
  const spanOf = (when: number[]) => {
    const at = (bin: number) => life.start_ms + (bin * ms) / (when.length || 1);
    return { start_ms: at(Math.max(when.findIndex(Boolean), 0)), end_ms: at(when.findLastIndex(Boolean) + 1 || 1) };
  };
  const removable = sum(fixes.map((fix) => fix.ms));
  return (
    <section class="panel startup" aria-label="Start-up">
      <header>
        <h2>
          Start-up <b>{formatMs(ms)}</b>
        </h2>
        {data.processes[index]!.steps !== undefined && (
          <span class="legend">the first step ended after {formatMs(first_step_ms)}</span>
        )}
      </header>
      <ul class="bars waterfall">
        {rows.map(({ part, words, when, detail, ms: own }) => (
          <li key={part} data-tone={TONES[part] ?? "init"} data-part={part}>
            <a class="label" title={detail} href={data.live ? undefined : `#${timelineAnchor(index, spanOf(when))}`}>
              {words}
            </a>
            <span class="track" title={detail}>
              <When when={when} />
            </span>
            <b>{formatMs(own)}</b>
            <span class="aside">{formatShare(own / ms)}</span>
            {detail && own >= 0.1 * ms && (
              <span class="detail" title={detail}>
                {detail}
              </span>
            )}
          </li>
        ))}
        {removable > 0 && (
          <li class="removable" data-tone="gpu">
            <code class="label">coldtrace fix</code>
            <span class="track">
              <span class="bar hatched" style={{ right: 0, width: `${(removable / ms) * 100}%` }} />
            </span>
            <b>−{formatMs(removable)}</b>
            <span class="aside">{formatShare(removable / ms)}</span>
          </li>
        )}
      </ul>
      {fixes.length > 0 && (
        <p class="hint">
          <code>coldtrace fix</code> would try to{" "}
          {fixes.map((fix) => `${fix.text} (about ${formatMs(fix.ms)})`).join("; ")}.
        </p>
      )}
    </section>
  );
}
