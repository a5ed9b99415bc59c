import { useEffect, useRef } from "preact/hooks";
import { findingAnchor } from "../page/route";
import { largest } from "../util/numbers";
import { costOf, type Entry, SEVERITY_NAMES } from "./entry";

/** The index beside the cards. */
export function Ranking({ entries, chosen }: { entries: Entry[]; chosen?: number }) {
  const rail = useRef<HTMLElement>(null);
  const most = largest(entries.map((entry) => entry.finding.lost_ms)) || 1;

  // scrollIntoView would move the page too.
  useEffect(() => {
    const list = rail.current!;
    const link = list.querySelector<HTMLElement>("[aria-current]");
    if (!link) return;
    const least = link.offsetTop + link.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, least), link.offsetTop);
  }, [chosen]);

  return (
    <nav class="ranking" aria-label="Findings by time lost" ref={rail}>
      <h2>By time lost</h2>
      {entries.map(({ rank, finding, exhibit }) => (
        <a
          key={exhibit.id}
          class={finding.severity}
          href={`#${findingAnchor(exhibit.id)}`}
          aria-current={exhibit.id === chosen ? "true" : undefined}
        >
          <span class="rank" title={SEVERITY_NAMES[finding.severity]}>
            {rank}
          </span>
          <span class="title">{finding.title}</span>
          <span class="meter" style={{ "--share": `${(finding.lost_ms / most) * 100}%` }} />
          <span class="cost">{costOf(finding)}</span>
        </a>
      ))}
    </nav>
  );
}
