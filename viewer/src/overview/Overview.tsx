import type { Entry } from "../findings/entry";
import { Findings } from "../findings/Findings";
import { Caveats } from "../page/Caveats";
import { usePage } from "../page/context";
import { SlowestRequests } from "../tables/SlowestRequests";
import { HangPanel } from "./HangPanel";
import { JobPanel } from "./JobPanel";
import { StartupPanel } from "./StartupPanel";
import { StepsPanel } from "./StepsPanel";

const MOST_HANGS = 3;

export function Overview({ index, entries, chosen }: { index: number; entries: Entry[]; chosen?: number }) {
  const { data } = usePage();
  const job = data.jobs.findIndex(({ processes }) => processes.includes(index));
  const requests = data.report.requests[data.processes[index]?.requests ?? -1];
  const hangs = entries.filter(({ finding }) => finding.kind === "hang").slice(0, MOST_HANGS);
  return (
    <>
      {hangs.map((entry) => (
        <HangPanel key={entry.exhibit.id} entry={entry} />
      ))}
      <Caveats caveats={data.caveats} />
      {job >= 0 && <JobPanel job={job} />}
      {index >= 0 && (
        <div class="panels">
          <StepsPanel key={index} index={index} height={230} />
          {requests && <SlowestRequests index={index} requests={requests} />}
          <StartupPanel index={index} />
        </div>
      )}
      <Findings entries={entries} chosen={chosen} />
    </>
  );
}
