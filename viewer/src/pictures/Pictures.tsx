import { StepsChart } from "../charts/StepsChart";
import type { Entry } from "../findings/entry";
import { stepsOf } from "../model/steps";
import { counted } from "../util/format";
import { Alignment } from "./Alignment";
import { Ranks, Saving, StepShare, Wakes, Waterfall } from "./Costs";
import { FoldChart } from "./FoldChart";

function Spikes({ entry }: { entry: Entry }) {
  const { finding, exhibit, process } = entry;
  const { spikes } = exhibit;
  const isInSteps = finding.shift || spikes?.step.some((step) => step !== null);
  const hasSteps = process && isInSteps && stepsOf(process).charted.length > 0;
  return (
    <>
      {hasSteps ? (
        <figure data-picture={finding.shift ? "shift" : "steps"}>
          <figcaption>
            Step time over the run
            <span class="legend">{spikes && <span class="key dot">{counted(spikes.ms.length, "spike")}</span>}</span>
          </figcaption>
          <StepsChart index={exhibit.process!} height={180} marked={entry} />
        </figure>
      ) : (
        <Waterfall finding={finding} />
      )}
      {spikes && finding.period && <FoldChart {...{ spikes, finding }} />}
    </>
  );
}

function Proof({ entry }: { entry: Entry }) {
  const { finding } = entry;
  switch (finding.kind) {
    case "first-call":
      return <Waterfall finding={finding} />;
    case "misaligned":
      return <Alignment finding={finding} />;
    case "idle-wake":
      return <Wakes finding={finding} />;
    case "hidden-sync":
      return <StepShare finding={finding} />;
    case "bottleneck":
      return <Saving finding={finding} />;
    case "spike":
      return <Spikes entry={entry} />;
    case "hang":
      return null;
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
