// The pictures that split a cost: by cause, by the pause before it, within a step, and by rank.
import type { Finding } from "../data";
import { counted, formatMs, formatRatio, formatShare, nameOfProcess } from "../util/format";
import { toneOf } from "../util/tones";
import { type Bar, Bars } from "./Bars";

// Causes come as sums, without times, so they are laid out in the order in which a cold call meets them.
const USUAL_ORDER = [
  ...["driver-init", "context-create", "library-init", "host-compile", "ptx-jit", "module-load", "function-load"],
  ...["stack-growth", "device-runtime", "graph-setup", "autotune"],
];
const placeInOrder = (cause: string) => (USUAL_ORDER.includes(cause) ? USUAL_ORDER.indexOf(cause) : USUAL_ORDER.length);

export function Waterfall({ finding }: { finding: Finding }) {
  const causes = [...finding.causes].sort((a, b) => placeInOrder(a.cause) - placeInOrder(b.cause));
  let end = 0;
  const bars = causes.map(({ cause, ms, basis }): Bar => {
    const from = end;
    end += ms;
    const figures = { value: formatMs(ms), aside: formatShare(ms / (finding.lost_ms || 1)) };
    return { label: cause, from, size: ms, tone: toneOf(cause), inferred: basis === "inferred", ...figures };
  });
  return <Bars name="waterfall" caption={`Where the ${formatMs(finding.lost_ms)} went`} bars={bars} />;
}

export function Wakes({ finding }: { finding: Finding }) {
  const onHost = finding.causes.some(({ cause }) => cause === "host-cold");
  const wakes = (finding.wakes ?? []).flatMap((wake) => {
    const ms = onHost ? wake.host_ms : wake.device_ms;
    return ms === undefined ? [] : [{ ...wake, ms }];
  });
  const warm = wakes[0]?.ms;
  const bars = wakes.map(({ idle_ms, ms, count }, index): Bar => ({
    label: idle_ms > 0 ? `after ${formatMs(idle_ms)}` : "no pause",
    size: ms,
    tone: index > 0 && idle_ms >= (finding.idle_ms ?? 0) ? "stall" : "gpu",
    value: formatMs(ms),
    aside: `${warm ? `${formatRatio(ms / warm)} · ` : ""}${counted(count, "step")}`,
  }));
  const what = onHost ? "The launch's time on the host" : "The work's time on the GPU";
  return <Bars name="wakes" caption={`${what}, by the pause before it`} bars={bars} />;
}

export function StepShare({ finding }: { finding: Finding }) {
  const share = Math.min(finding.share ?? 1, 1);
  const held = finding.typical_ms ?? finding.worst_ms;
  const rest = share > 0 ? held / share - held : 0;
  const bars: Bar[] = [
    { label: finding.api ?? "the call", size: held, tone: "stall", value: formatMs(held), aside: formatShare(share) },
    {
      label: "all the rest",
      from: held,
      size: rest,
      tone: "gpu",
      value: formatMs(rest),
      aside: formatShare(1 - share),
    },
  ];
  return <Bars name="step-share" caption="Share of a typical step" bars={bars} />;
}

export function Saving({ finding: { step_ms = 0, predicted_step_ms = 0, upper_bound, causes } }: { finding: Finding }) {
  const bars: Bar[] = [
    { label: "untraced", size: step_ms, tone: toneOf(causes[0]?.cause ?? ""), value: formatMs(step_ms) },
    {
      label: upper_bound ? "with the fix, at best" : "with the fix",
      size: predicted_step_ms,
      tone: "gpu",
      inferred: true,
      value: formatMs(predicted_step_ms),
    },
  ];
  return <Bars name="saving" caption="The usual step" bars={bars} />;
}

const MOST_RANKS = 16;

export function Ranks({ finding }: { finding: Finding }) {
  const { ranks = [], stands_out, others_lost_ms } = finding;
  if (ranks.length < (stands_out ? 1 : 2)) return null;
  const worst = [...ranks].sort((a, b) => b.lost_ms - a.lost_ms).slice(0, MOST_RANKS);
  const bars = worst.map(({ rank, pid, lost_ms, count }, index): Bar => ({
    label: nameOfProcess({ rank, pid }),
    size: lost_ms,
    tone: stands_out && (index === 0 || others_lost_ms === undefined) ? "stall" : "launch",
    value: formatMs(lost_ms),
    aside: counted(count, "time"),
  }));
  if (stands_out && (others_lost_ms === undefined || ranks.length === 1)) {
    const size = others_lost_ms ?? 0;
    bars.push({ label: "the others", size, tone: "launch", value: size ? formatMs(size) : "none" });
  }
  const cut = ranks.length > worst.length ? `: the worst ${worst.length} of ${ranks.length}` : "";
  return <Bars name="ranks" caption={`Time lost by each process${cut}`} bars={bars} />;
}
