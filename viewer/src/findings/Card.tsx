import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { findingAnchor } from "../page/route";
import { Pictures } from "../pictures/Pictures";
import { Timeline } from "../timeline/Timeline";
import { formatAge, formatDate, formatMs } from "../util/format";
import { useSeen } from "../util/hooks";
import { holdInView } from "../util/scroll";
import { toneOf } from "../util/tones";
import { costOf, type Entry, SEVERITY_NAMES } from "./entry";

// These are in view, or nearly, when the page opens.
const EAGER_CARDS = 4;

// Only a page beside this one: nothing with a scheme or a host.
const isSiblingPage = (address: string) => /^[\w-]+(\?[\w=&-]*)?$/.test(address);

function LastSeen({ utc }: { utc: string }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return (
    <time dateTime={utc} title={formatDate(utc)}>
      last seen {formatAge(utc, now)}
    </time>
  );
}

function Heading({ entry: { rank, finding, exhibit }, isNew }: { entry: Entry; isNew: boolean }) {
  const { live } = exhibit;
  return (
    <header>
      <span class="rank">{rank}</span>
      <div>
        <h2>
          <a href={`#${findingAnchor(exhibit.id)}`}>{finding.title}</a>
        </h2>
        <p class="facts">
          <span class="severity">{SEVERITY_NAMES[finding.severity]}</span>
          {isNew && <span class="new">New</span>}
          {live && <b class="program">{live.program}</b>}
          {exhibit.place && <code title={finding.site?.file}>{exhibit.place}</code>}
          <span>{finding.after_warmup ? "after warm-up" : "at start-up"}</span>
          {live?.last_seen_at && <LastSeen utc={live.last_seen_at} />}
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

function Moment({ entry: { exhibit }, chosen }: { entry: Entry; chosen: boolean }) {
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

  const { process, focus, moment, usual, live } = exhibit;
  if (focus && chosen) return <Timeline index={process!} {...{ focus, moment, usual }} />;
  const saved = live?.window && isSiblingPage(live.window) ? live.window : undefined;
  const address = focus ? `#${findingAnchor(exhibit.id)}` : saved;
  if (address) {
    return (
      <a class="open" href={address} onClick={() => (asked.current = true)}>
        Open the timeline
      </a>
    );
  }
  return chosen ? <p class="open muted">No trace was kept for this finding.</p> : null;
}

function Body({ entry, chosen, shown }: { entry: Entry; chosen: boolean; shown: boolean }) {
  const { remedy, fixes } = entry.finding;
  // The same element lets Preact skip the pictures when only the choice has changed.
  const evidence = useMemo(() => <Evidence entry={entry} />, [entry]);
  return (
    <>
      {remedy && (
        <p class="fix">
          <b>Fix:</b> <span>{remedy}</span>
        </p>
      )}
      {fixes?.slice(1).map((fix) => (
        <p class="fix" key={fix.id}>
          <b>Or:</b> <span>{fix.text}</span>
        </p>
      ))}
      <div class={shown ? "evidence" : "evidence pending"}>{shown && evidence}</div>
      <Moment entry={entry} chosen={chosen} />
    </>
  );
}

export function Card({ entry, chosen, isNew }: { entry: Entry; chosen: boolean; isNew: boolean }) {
  const card = useRef<HTMLElement>(null);
  const shown = useSeen(card) || chosen || entry.rank <= EAGER_CARDS;
  const isOpen = entry.isLeading || chosen;
  return (
    <article
      ref={card}
      id={findingAnchor(entry.exhibit.id)}
      class={`card ${entry.finding.severity}${chosen ? " chosen" : ""}${isOpen ? "" : " folded"}`}
      tabIndex={-1}
    >
      <Heading entry={entry} isNew={isNew} />
      {isOpen && <Body {...{ entry, chosen, shown }} />}
    </article>
  );
}
