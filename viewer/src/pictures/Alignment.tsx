import type { Finding } from "../data";
import { counted, formatMs, formatRatio, formatShare } from "../util/format";
import { type Bar, Bars } from "./Bars";

const BEST_ALIGNMENT = 256;
// The widest load; what libraries' fast kernels ask for.
const VECTOR_BYTES = 16;
const MOST_ROWS = 8;

const bytes = (count: number) => counted(count, "byte");

function TimeByAlignment({ finding }: { finding: Finding }) {
  const bars = (finding.alignments ?? []).map(({ alignment, launches, median_ms, slowdown }): Bar => ({
    label: bytes(alignment),
    size: median_ms,
    tone: (slowdown === undefined ? alignment < BEST_ALIGNMENT : slowdown >= 1.05) ? "stall" : "gpu",
    inferred: finding.slowdown === undefined,
    value: formatMs(median_ms),
    aside: `${slowdown ? `${formatRatio(slowdown)} · ` : ""}${counted(launches, "launch", "launches")}`,
  }));
  const caveat = finding.slowdown === undefined && bars.length > 1 ? " (the work may differ)" : "";
  const caption = `Median ${finding.whole_graph ? "graph" : "kernel"} time by pointer alignment${caveat}`;
  return <Bars name="alignments" caption={caption} bars={bars} />;
}

/** Each doubling of the alignment is as long as the last, or 2 and 4 bytes would look alike. */
const alignmentBar = (label: string, alignment: number, tone: Bar["tone"]): Bar => ({
  label,
  size: Math.log2(alignment) + 1,
  tone,
  value: bytes(alignment),
});

function Pointers({ finding }: { finding: Finding }) {
  const bars = (finding.pointers ?? [])
    .slice(0, MOST_ROWS)
    .map(({ argument, byte, alignment }) =>
      alignmentBar(`argument ${argument}${byte ? `, byte ${byte}` : ""}`, alignment, "stall"),
    );
  const needs = finding.fault ? finding.fault.needs : finding.fallback ? VECTOR_BYTES : BEST_ALIGNMENT;
  if (needs) bars.push(alignmentBar(`${finding.fault?.type ?? "full speed"} needs`, needs, "gpu"));
  return <Bars name="pointers" caption="Pointer alignment (log scale)" bars={bars} />;
}

function Suspects({ launches }: NonNullable<Finding["fault"]>) {
  const bars = [...launches]
    .sort((a, b) => a.alignment - b.alignment)
    .slice(0, MOST_ROWS)
    .map(({ kernel, alignment, count }) => ({
      ...alignmentBar(kernel, alignment, alignment < VECTOR_BYTES ? "blocked" : "gpu"),
      aside: counted(count, "launch", "launches"),
    }));
  return <Bars name="suspects" caption="Lowest alignment of each kernel since the last good wait" bars={bars} />;
}

function DeviceShare({ share }: { share: number }) {
  const bars: Bar[] = [
    { label: "this kernel", size: share, tone: "stall", value: formatShare(share) },
    { label: "all the rest", from: share, size: 1 - share, tone: "gpu", value: formatShare(1 - share) },
  ];
  return <Bars name="device-share" caption="Share of the device time" bars={bars} />;
}

export function Alignment({ finding }: { finding: Finding }) {
  const { alignments = [], pointers = [], fault, share } = finding;
  if (alignments.length > 1) return <TimeByAlignment finding={finding} />;
  return (
    <>
      {pointers.length > 0 && <Pointers finding={finding} />}
      {fault && fault.launches.length > 0 && <Suspects {...fault} />}
      {share !== undefined && <DeviceShare share={share} />}
    </>
  );
}
