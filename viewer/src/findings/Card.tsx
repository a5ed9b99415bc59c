import { useEffect, useMemo, useRef } from "preact/hooks";
import type { Exhibit } from "../data";
import { findingAnchor } from "../page/route";
import { Pictures } from "../pictures/Pictures";
import { Timeline } from "../timeline/Timeline";
import { formatMs } from "../util/format";
import { useSeen } from "../util/hooks";
import { holdInView } from "../util/scroll";
import { toneOf } from "../util/tones";
import { costOf, type Entry, SEVERITY_NAMES } from "./entry";

// These are in view, or nearly, when the page opens.
const EAGER_CARDS = 4;

// Only a page beside this one: nothing with a scheme or a host.
const isSiblingPage = (address: string) => /^[\w-]+(\?[\w=&-]*)?$/.test(address);

function Heading({ entry: { rank, finding, exhibit } }: { entry: Entry }) {
  return (
    <header>
      <span class="rank">{rank}</span>
      <div>
        <h2>
          <a href={`#${findingAnchor(exhibit.id)}`}>{finding.title}</a>
        </h2>
        <p class="facts">
          <span class="severity">{SEVERITY_NAMES[finding.severity]}</span>
          {exhibit.place && <code title={finding.site?.file}>{exhibit.place}</code>}
          <span>{finding.after_warmup ? "after warm-up" : "at start-up"}</span>
          {exhibit.last_seen_at && <span>last seen {exhibit.last_seen_at}</span>}
        </p>
      </div>
      <p class="cost">
        {finding.lost_ms > 0 && <b>{costOf(finding)}</b>} {finding.lost_ms > 0 ? "lost" : costOf(finding)}
      </p>
    </header>
  );
}

function Evidence({ entry }: { entry: Entry }) {
  return (
    <>
      <div class="causes">
        <h3>Causes</h3>
        <ul>
          {entry.finding.causes.map(({ cause, ms, basis, evidence }, index) => (
            <li key={index} data-tone={toneOf(cause)}>
              <b>{ms > 0 ? formatMs(ms) : "–"}</b>
              <span>
                {evidence} <span class={`basis ${basis}`}>{basis}</span>
              </span>
            </li>
          ))}
        </ul>
        {entry.exhibit.notes.map((note, index) => (
          <p key={index} class="note">
            {note}
          </p>
        ))}
      </div>
      <Pictures entry={entry} />
    </>
  );
}

function Moment({ exhibit, texts, chosen }: { exhibit: Exhibit; texts: string[]; chosen: boolean }) {
  // Choosing a finding shows the top of its card, which in a small window hides the timeline that was asked for.
  const asked = useRef(false);
  useEffect(() => {
    const timeline = document.querySelector(".timeline");
    const wasAsked = chosen && asked.current;
    asked.current = false;
    if (!wasAsked || !timeline) return undefined;
    timeline.querySelector("canvas")?.focus({ preventScroll: true });
    return holdInView(timeline, "nearest");
  }, [chosen]);

  if (exhibit.moment && chosen) return <Timeline moment={exhibit.moment} normal={exhibit.normal} texts={texts} />;
  const saved = exhibit.window && isSiblingPage(exhibit.window) ? exhibit.window : undefined;
  const address = exhibit.moment ? `#${findingAnchor(exhibit.id)}` : saved;
  if (address) {
    return (
      <a class="open" href={address} onClick={() => (asked.current = true)}>
        Open the timeline of this moment
      </a>
    );
  }
  return chosen ? <p class="open muted">No timeline was kept for this finding.</p> : null;
}

export function Card({ entry, texts, chosen }: { entry: Entry; texts: string[]; chosen: boolean }) {
  const { finding, exhibit } = entry;
  const card = useRef<HTMLElement>(null);
  const shown = useSeen(card) || chosen || entry.rank <= EAGER_CARDS;
  // The same element lets Preact skip the pictures when only the choice has changed.
  const evidence = useMemo(() => <Evidence entry={entry} />, [entry]);
  return (
    <article
      ref={card}
      id={findingAnchor(exhibit.id)}
      class={`card ${finding.severity}${chosen ? " chosen" : ""}`}
      tabIndex={-1}
    >
      <Heading entry={entry} />
      {finding.remedy && (
        <p class="fix">
          <b>Fix:</b> <span>{finding.remedy}</span>
        </p>
      )}
      {finding.fixes?.slice(1).map((fix) => (
        <p class="fix" key={fix.id}>
          <b>Or:</b> <span>{fix.text}</span>
        </p>
      ))}
      <div class={shown ? "evidence" : "evidence pending"}>{shown && evidence}</div>
      <Moment exhibit={exhibit} texts={texts} chosen={chosen} />
    </article>
  );
}
