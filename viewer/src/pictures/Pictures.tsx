import type { Entry } from "../findings/entry";
import { Alignment } from "./Alignment";
import { Ranks, StepShare, Wakes, Waterfall } from "./Costs";
import { FoldChart } from "./FoldChart";
import { StepChart } from "./StepChart";

function Proof({ entry: { finding, exhibit, process, warmAtMs } }: { entry: Entry }) {
  switch (finding.kind) {
    case "first-call":
    case "hang":
      return <Waterfall finding={finding} />;
    case "misaligned":
      return <Alignment finding={finding} />;
    case "idle-wake":
      return <Wakes finding={finding} />;
    case "hidden-sync":
    case "bottleneck":
      return <StepShare finding={finding} />;
    case "spike": {
      const { spikes } = exhibit;
      const series = process?.series;
      if (!series && !spikes) return <Waterfall finding={finding} />;
      return (
        <>
          <StepChart caption="Step time over the run" {...{ series, spikes, finding, warmAtMs }} />
          {spikes && finding.period && <FoldChart {...{ series, spikes, finding }} />}
        </>
      );
    }
  }
}

export function Pictures({ entry }: { entry: Entry }) {
  return (
    <div class="pictures">
      <Proof entry={entry} />
      <Ranks finding={entry.finding} />
    </div>
  );
}
