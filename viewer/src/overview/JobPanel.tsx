import { useMemo } from "preact/hooks";
import { type Rank, RanksChart, ranksOf } from "../charts/RanksChart";
import { usePage } from "../page/context";
import { counted } from "../util/format";

const MOST_NAMED = 12;

function Note({ what, ranks }: { what: string; ranks: Rank[] }) {
  if (ranks.length === 0) return null;
  const rest = ranks.length > MOST_NAMED ? ` and ${ranks.length - MOST_NAMED} more` : "";
  return (
    <b class="far">
      {what}:{" "}
      {ranks
        .slice(0, MOST_NAMED)
        .map(({ name }) => name)
        .join(", ") + rest}
    </b>
  );
}

export function JobPanel({ job }: { job: number }) {
  const { data } = usePage();
  const ranks = useMemo(() => ranksOf(data, job), [data, job]);
  return (
    <section class="panel job" aria-label="Ranks over time">
      <header>
        <h2>{counted(ranks.length, "rank")} over time</h2>
        <span class="legend">
          <span class="key" data-tone="launch">
            own work
          </span>
          <span class="key late">more than the others', or hung</span>
          <span class="key waiting">in collectives, or waiting</span>
        </span>
        <Note what="The others wait for" ranks={ranks.filter(({ isCulprit }) => isCulprit)} />
        <Note what="No steps on the GPU" ranks={ranks.filter(({ process, steps }) => process && steps.length === 0)} />
        <Note what="No trace" ranks={ranks.filter(({ process }) => !process)} />
      </header>
      <RanksChart ranks={ranks} />
    </section>
  );
}
