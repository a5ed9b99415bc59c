import type { PageData } from "../data";
import { counted, formatMs, grouped } from "../util/format";

const MOST_OPEN_CAVEATS = 3;

function factsOf({ trace, processes }: PageData): [name: string, value: string][] {
  const devices = new Set(processes.flatMap((process) => process.device ?? []));
  const steps = processes.length === 1 ? processes[0]?.steps : undefined;
  const facts: [string, string | undefined][] = [
    ["GPU", [...devices].join(", ")],
    ["Length", formatMs(trace.duration_ms)],
    ["Events", grouped(trace.events)],
    ["Dropped", trace.dropped ? grouped(trace.dropped) : undefined],
    ["Steps", steps && grouped(steps.count)],
    ["Typical step", steps && formatMs(steps.p50_ms)],
    ["p99", steps && formatMs(steps.p99_ms)],
    ["Worst", steps && formatMs(steps.worst_ms)],
  ];
  return facts.filter((fact): fact is [string, string] => Boolean(fact[1]));
}

export function Summary({ data }: { data: PageData }) {
  const { processes } = data;
  return (
    <section class="summary" aria-label="The trace">
      <dl>
        <div class="program">
          <dt>Program</dt>
          <dd>{processes.length === 1 ? processes[0]?.label : counted(processes.length, "process", "processes")}</dd>
        </div>
        {factsOf(data).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {processes.length > 1 && (
        <details>
          <summary>Each process</summary>
          <ul>
            {processes.map((process, index) => (
              <li key={index}>{process.headline}</li>
            ))}
          </ul>
        </details>
      )}
    </section>
  );
}

export function Caveats({ caveats }: { caveats: string[] }) {
  if (caveats.length === 0) return null;
  const list = (some: string[]) => (
    <ul>
      {some.map((caveat, index) => (
        <li key={index}>{caveat}</li>
      ))}
    </ul>
  );
  const rest = caveats.slice(MOST_OPEN_CAVEATS);
  return (
    <section class="caveats" aria-label="Caveats">
      <b>Bear in mind</b>
      <div>
        {list(caveats.slice(0, MOST_OPEN_CAVEATS))}
        {rest.length > 0 && (
          <details>
            <summary>{rest.length} more</summary>
            {list(rest)}
          </details>
        )}
      </div>
    </section>
  );
}
